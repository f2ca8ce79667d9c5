package proc

import (
	"bytes"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"
	"pgregory.net/rapid"

	"github.com/jsprof/jsprof/internal/testenv"
)

func TestWalkFindsWhatOpenat2Finds(t *testing.T) {
	testenv.Needs(t, "Linux 5.6")
	outside := t.TempDir()
	testenv.WriteFile(t, filepath.Join(outside, "file"), "not the container's")
	paths := rapid.Map(rapid.SliceOfN(rapid.SampledFrom([]string{"", ".", "..", "..", "a", "b", "file", "x", "y", outside}), 1, 5),
		func(names []string) string { return strings.Join(names, "/") })
	identify := func(handle int, err error) any {
		if err != nil {
			return err
		}
		defer unix.Close(handle)
		var stat unix.Stat_t
		return [2]any{unix.Fstat(handle, &stat), stat.Ino}
	}
	rapid.Check(t, func(t *rapid.T) {
		folder := filepath.Join(outside, "root")
		defer os.RemoveAll(folder)
		err := os.MkdirAll(filepath.Join(folder, "a", "b"), 0o700)
		for _, in := range []string{".", "a", "a/b"} {
			err = errors.Join(err, os.WriteFile(filepath.Join(folder, in, "file"), nil, 0o600))
			for _, link := range []string{"x", "y"} {
				if target := paths.Draw(t, "target"); target != "" {
					err = errors.Join(err, os.Symlink(target, filepath.Join(folder, in, link)))
				}
			}
		}
		root, openErr := unix.Open(folder, handleOnly, 0)
		if err := errors.Join(err, openErr); err != nil {
			t.Fatal(err)
		}
		defer unix.Close(root)
		for range 30 {
			path := "/" + paths.Draw(t, "path")
			// The kernel gives no answer if a mount or a rename happens anywhere meanwhile.
			if got, want := identify(walkInRoot(root, path)), identify(askKernelInRoot(root, path)); got != want && want != unix.EAGAIN {
				t.Fatalf("%s is %v, but to the kernel %v", path, got, want)
			}
		}
	})
}

func TestWalkFollowsNoLinkInProc(t *testing.T) {
	root, err := unix.Open("/", handleOnly, 0)
	if err != nil {
		t.Fatal(err)
	}
	defer unix.Close(root)
	if _, err := walkInRoot(root, Self().Path("exe")); !errors.Is(err, unix.ELOOP) {
		t.Errorf("got %v", err)
	}
}

func TestMemoryFileAnswersAsTheCallDoes(t *testing.T) {
	testenv.Needs(t, "the rights to read a process")
	text, got := []byte("some bytes"), make([]byte, 10)
	if n, err := Self().readByFile(got, uint64(uintptr(unsafe.Pointer(&text[0])))); err != nil || !bytes.Equal(got[:n], text) {
		t.Errorf("read %q, %v", got, err)
	}
	for _, unmapped := range []uint64{0, 1<<63 - 1, 1<<64 - 1} {
		if _, err := Self().readByFile(got, unmapped); !errors.Is(err, unix.EFAULT) {
			t.Errorf("at %#x: %v", unmapped, err)
		}
	}
	child := exec.Command("/bin/sleep", "60")
	if err := child.Start(); err != nil {
		t.Fatal(err)
	}
	pid := PID(child.Process.Pid)
	_, _ = pid.readByFile(got, 0)
	_, _ = child.Process.Kill(), child.Wait()
	if _, err := pid.readByFile(got, 0); !errors.Is(err, unix.ESRCH) {
		t.Errorf("after its end: %v", err)
	}
}
