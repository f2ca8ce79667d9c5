package probe

import (
	"os"
	"path/filepath"
	"testing"
	"time"
)

func TestOnlyAbandonedFoldersAreRemoved(t *testing.T) {
	temporary := t.TempDir()
	t.Setenv("TMPDIR", temporary)
	old := time.Now().Add(-time.Hour)
	folders := []struct {
		name    string
		changed time.Time
		stays   bool
	}{{name: folderPrefix + "1", changed: old}, {name: folderPrefix + "2", changed: time.Now(), stays: true}, {name: "other", changed: old, stays: true}}
	for _, f := range folders {
		path := filepath.Join(temporary, f.name)
		if err := os.MkdirAll(filepath.Join(path, "inner"), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.Chtimes(path, f.changed, f.changed); err != nil {
			t.Fatal(err)
		}
	}
	removeAbandoned()
	for _, f := range folders {
		if _, err := os.Stat(filepath.Join(temporary, f.name)); (err == nil) != f.stays {
			t.Errorf("%s: %v", f.name, err)
		}
	}
}
