package filelock

import (
	"os"
	"path/filepath"
	"testing"
)

func TestALockKeepsWritersOutAndLetsReadersIn(t *testing.T) {
	path := filepath.Join(t.TempDir(), "file")
	open := func() *os.File {
		file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o600)
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { file.Close() })
		return file
	}
	first, second := open(), open()
	if _, err := first.WriteString("text"); err != nil || !Try(first) || Try(second) || TryShared(second) {
		t.Fatalf("%v, or the first does not hold the lock alone", err)
	}
	if text, err := os.ReadFile(path); string(text) != "text" {
		t.Errorf("read %q, %v", text, err)
	}
	first.Close()
	if !TryShared(second) || !TryShared(open()) || Try(open()) {
		t.Error("shared locks must admit each other and no writer")
	}
}
