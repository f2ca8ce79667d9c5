package logdir

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestFollowsALogThatHasNoName(t *testing.T) {
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	s, err := Create()
	if err != nil {
		t.Fatal(err)
	}
	if info, _ := os.Stat(s.logs); info.Mode().Perm() != 0o700 {
		t.Errorf("the folder has mode %v", info.Mode())
	}
	writer, err := os.Create(s.Path("log"))
	if err != nil {
		t.Fatal(err)
	}
	defer writer.Close()
	long := strings.Repeat("x", 3*chunkSize)
	var got []string
	for _, piece := range []string{"one\ntw", "o\r\n" + long, "\nhalf"} {
		_, _ = writer.WriteString(piece)
		s.Poll(func(_, _ string) Reader {
			return Reader{PID: os.Getpid(), Line: func(line []byte) bool { got = append(got, string(line)); return true }}
		})
		if _, err := os.Stat(writer.Name()); err == nil {
			t.Error("the log still has a name")
		}
	}
	if !slices.Equal(got, []string{"one", "two", long}) {
		t.Errorf("got %.20q", got)
	}

	// No process has an id this large.
	dead, live := filepath.Join(s.logs, "jsprof99999999_A-log"), filepath.Join(s.logs, strings.Split(s.token, "_")[0]+"_other-log")
	for _, path := range []string{dead, live, s.Path("unread")} {
		_ = os.WriteFile(path, nil, 0o600)
	}
	if err := s.Close(); err != nil {
		t.Fatal(err)
	}
	if left, _ := filepath.Glob(filepath.Join(s.logs, "*")); !slices.Equal(left, []string{live}) {
		t.Errorf("%q are left, want only the log of a recording that still runs", left)
	}
}

func TestWithoutACacheTheFolderIsTheUsersOwnAndStays(t *testing.T) {
	t.Setenv("XDG_CACHE_HOME", "/proc/none")
	t.Setenv("TMPDIR", t.TempDir())
	logs := func() string {
		s, err := Create()
		if err == nil {
			err = s.Close()
		}
		if err != nil {
			t.Fatal(err)
		}
		if _, err := os.Stat(s.logs); err != nil {
			t.Error(err)
		}
		return s.logs
	}
	first := logs()
	if second := logs(); second != first {
		t.Errorf("one run leaves %s, and the next %s", first, second)
	}
	if err := os.Chmod(filepath.Dir(first), 0o777); err != nil {
		t.Fatal(err)
	}
	if logs() == first {
		t.Error("a folder that anyone can write to is used")
	}
}
