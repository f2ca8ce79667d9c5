package proc

import (
	"os"
	"path/filepath"
	"slices"
	"testing"
)

func TestOnlyReadableFilesWithoutANameAreRead(t *testing.T) {
	for name, flag := range map[string]int{"unlinked": os.O_RDWR, "writable": os.O_WRONLY, "named...": os.O_RDWR} {
		path := filepath.Join(t.TempDir(), name)
		file, err := os.OpenFile(path, flag|os.O_CREATE, 0o600)
		if err != nil {
			t.Fatal(err)
		}
		defer file.Close()
		if _, err := file.WriteString("..." + name); err != nil {
			t.Fatal(err)
		}
		if name != "named..." {
			os.Remove(path)
		}
	}
	found := Self().ReadUnlinked(3, len("unlinked"))
	for text, want := range map[string]bool{"unlinked": true, "writable": false, "named...": false} {
		if got := slices.ContainsFunc(found, func(data []byte) bool { return string(data) == text }); got != want {
			t.Errorf("%s was read: %t", text, got)
		}
	}
}
