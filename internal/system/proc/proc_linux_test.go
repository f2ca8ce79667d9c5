package proc

import (
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"
)

const someMaps = `00400000-00452000 r--p 00000000 08:02 173521      /usr/bin/node
00452000-00500000 r-xp 00052000 08:02 173521      /opt/my app/node (deleted)
7f0000000000-7f0000040000 rwxp 00000000 00:00 0
7f0000040000-7f0000080000 rwxp 00000000 00:00 0                          [anon:v8]
7ffc00000000-7ffc00002000 r-xp 00000000 00:00 0                          [vdso]
`

func FuzzParseMappings(f *testing.F) {
	want := []Mapping{
		{Start: 0x452000, End: 0x500000, Offset: 0x52000, Device: 8<<32 | 2, Inode: 173521, Path: "/opt/my app/node"},
		{Start: 0x7f0000000000, End: 0x7f0000040000},
		{Start: 0x7f0000040000, End: 0x7f0000080000},
		{Start: 0x7ffc00000000, End: 0x7ffc00002000, Path: VDSO},
	}
	if got := ParseMappings([]byte(someMaps)); !slices.Equal(got, want) {
		f.Fatalf("got %+v", got)
	}
	f.Add([]byte(someMaps))
	f.Fuzz(func(t *testing.T, text []byte) {
		for _, m := range ParseMappings(text) {
			if m.Start >= m.End {
				t.Fatalf("%+v", m)
			}
		}
	})
}

func TestFilesAreOpenedWithTheProcesssRights(t *testing.T) {
	folder, err := os.MkdirTemp("", "files")
	if err != nil {
		t.Fatal(err)
	}
	defer os.RemoveAll(folder)
	at := func(name string) string { return filepath.Join(folder, name) }
	child := exec.Command("/bin/sleep", "60")
	if child.Dir = folder; os.Getuid() == 0 {
		child.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: 65534, Gid: 65534}}
	}
	if err := errors.Join(os.Chmod(folder, 0o755), os.WriteFile(at("open"), nil, 0o644), os.WriteFile(at("secret"), nil, 0),
		os.Symlink("secret", at("link")), unix.Mkfifo(at("fifo"), 0o666), child.Start()); err != nil {
		t.Fatal(err)
	}
	files, err := PID(child.Process.Pid).Files()
	_, _ = child.Process.Kill(), child.Wait()
	if err != nil {
		t.Fatal(err)
	}
	if file, err := files.Open("open"); err != nil {
		t.Error(err)
	} else {
		file.Close()
	}
	for _, name := range []string{"secret", "link"} {
		if _, err := files.Open(at(name)); !errors.Is(err, fs.ErrPermission) {
			t.Errorf("%s: %v", name, err)
		}
	}
	for _, path := range []string{at("fifo"), "/dev/zero", "/proc/self/environ", folder} {
		if _, err := files.Open(path); err == nil {
			t.Errorf("opened %s", path)
		}
	}
}
