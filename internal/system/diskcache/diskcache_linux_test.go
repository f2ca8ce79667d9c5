package diskcache

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"testing"
)

func TestOnlyWholePrivateEntriesAreUsed(t *testing.T) {
	f, data := Folder(filepath.Join(t.TempDir(), "cache", "jsprof")), []byte("an index")
	path := filepath.Join(string(f), "key")
	for name, spoil := range map[string]func() error{
		"cut":      func() error { return os.Truncate(path, 9) },
		"changed":  func() error { return os.WriteFile(path, []byte("no index...."), 0o600) },
		"shared":   func() error { return os.Chmod(path, 0o666) },
		"misnamed": func() error { f.Store("other", data); return os.Rename(filepath.Join(string(f), "other"), path) },
	} {
		if f.Store("key", data); !bytes.Equal(f.Load("key"), data) {
			t.Fatalf("read %q", f.Load("key"))
		}
		if err := spoil(); err != nil || f.Load("key") != nil {
			t.Errorf("an entry that is %s is used (%v)", name, err)
		}
	}
	if info, err := os.Stat(string(f)); err != nil || info.Mode().Perm() != 0o700 {
		t.Errorf("the folder is %v, %v", info, err)
	}
	for _, absent := range []Folder{"", "/proc/no/such/folder"} {
		if absent.Store("key", data); absent.Load("key") != nil {
			t.Errorf("%q holds something", absent)
		}
	}
}

func TestTheFolderIsBounded(t *testing.T) {
	f := Folder(filepath.Join(t.TempDir(), "jsprof"))
	for n := range 12 {
		f.Store(fmt.Sprint(n), make([]byte, mostBytes/8))
	}
	if entries, _ := os.ReadDir(string(f)); len(entries) != 7 {
		t.Errorf("%d entries of an eighth are left", len(entries))
	}
}
