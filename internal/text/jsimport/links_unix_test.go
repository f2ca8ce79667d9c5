//go:build unix

package jsimport

import (
	"os"
	"path/filepath"
	"testing"
)

func TestResolveFollowsLinks(t *testing.T) {
	root, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	at := func(name string) string { return filepath.Join(root, name) }
	for _, err := range []error{
		os.MkdirAll(at("store/a/lib"), 0o700), os.Mkdir(at("node_modules"), 0o700),
		os.WriteFile(at("store/a/index.js"), nil, 0o600), os.WriteFile(at("store/a/lib/b.js"), nil, 0o600),
		os.Symlink("../store/a", at("node_modules/a")), os.Symlink("node_modules/a/lib/b.js", at("near.js")),
		os.Symlink("gone.js", at("broken.js")), os.Symlink("loop.js", at("loop.js")),
	} {
		if err != nil {
			t.Fatal(err)
		}
	}
	var disk Disk
	for specifier, want := range map[string]string{
		"a": at("store/a/index.js"), "a/lib/b": at("store/a/lib/b.js"), "./near": at("store/a/lib/b.js"), "./broken": "", "./loop": "",
	} {
		if got := disk.Resolve(at("main.js"), specifier, true); got != want {
			t.Errorf("%s: got %q, want %q", specifier, got, want)
		}
	}
}
