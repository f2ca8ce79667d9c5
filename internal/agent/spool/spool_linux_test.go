package spool

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"
)

func open(t *testing.T, dir string, limits Limits) (s *Spool, dropped map[string]int64) {
	t.Helper()
	dropped = map[string]int64{}
	s, err := Open(dir, limits, func(reason string, samples int64) { dropped[reason] += samples })
	if err != nil {
		t.Fatal(err)
	}
	return s, dropped
}

func add(t *testing.T, s *Spool, bodies ...string) {
	t.Helper()
	for _, body := range bodies {
		if err := s.Add(Request{Start: time.Now(), Samples: 10, Body: []byte(body)}); err != nil {
			t.Fatal(err)
		}
	}
}

func wantDrained(t *testing.T, s *Spool, want ...string) {
	t.Helper()
	var got []string
	for r := s.Take(); r != nil; r = s.Take() {
		got = append(got, string(r.Body))
		s.Done(r)
	}
	if requests, bytes := s.Size(); !slices.Equal(got, want) || requests != 0 || bytes != 0 {
		t.Errorf("drained %q, want %q; %d requests of %d bytes are left", got, want, requests, bytes)
	}
}

var roomy = Limits{Bytes: 1 << 20, Age: time.Hour}

func TestRequestsOutlastARestartInOrder(t *testing.T) {
	dir := t.TempDir()
	first, _ := open(t, dir, roomy)
	add(t, first, "a", "b", "c")
	if err := os.WriteFile(filepath.Join(dir, "notes.request"), nil, 0o600); err != nil {
		t.Fatal(err)
	}
	second, dropped := open(t, dir, roomy)
	second.Keep(second.Take(), true)
	second.Keep(second.Take(), false)
	wantDrained(t, second, "b", "c", "a")
	if left, _ := os.ReadDir(dir); len(left) != 1 || len(dropped) > 0 {
		t.Errorf("left %v and dropped %v; want only the foreign file", left, dropped)
	}
}

func TestAgentsThatShareAFolderSendEachRequestOnce(t *testing.T) {
	dir := t.TempDir()
	first, dropped := open(t, dir, roomy)
	add(t, first, "a", "b")
	second, _ := open(t, dir, roomy)
	sending := first.Take()
	wantDrained(t, second, "b")
	first.Done(sending)
	if wantDrained(t, first); len(dropped) > 0 {
		t.Errorf("dropped %v", dropped)
	}
}

func TestWhatIsGivenUpIsCounted(t *testing.T) {
	s, dropped := open(t, t.TempDir(), Limits{Bytes: 3 * blockSize, Age: time.Hour})
	_ = s.Add(Request{Start: time.Now().Add(-2 * time.Hour), Samples: 1, Body: []byte("old")})
	add(t, s, "a", "b", "c", "", "e")
	wantDrained(t, s, "c", "e")
	if want := map[string]int64{TooOld: 1, Full: 20, Unreadable: 10}; !maps.Equal(dropped, want) {
		t.Errorf("dropped %v, want %v", dropped, want)
	}
}

func TestRequestsWaitInMemoryWhenTheDiskFails(t *testing.T) {
	dir := t.TempDir()
	s, dropped := open(t, dir, Limits{Bytes: 1 << 30, Age: time.Hour})
	os.Remove(dir)
	for _, body := range [][]byte{make([]byte, maxInMemory-blockSize), []byte("b")} {
		if err := s.Add(Request{Start: time.Now(), Samples: 1, Body: body}); err == nil {
			t.Error("no error")
		}
	}
	if wantDrained(t, s, "b"); dropped[Full] != 1 {
		t.Errorf("dropped %v", dropped)
	}
}
