//go:build !arm64

package capture_test

import (
	"bytes"
	"encoding/binary"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/jsprof/jsprof/internal/outside/capture"
	"github.com/jsprof/jsprof/profile"
)

// checkNothingWrong holds a disturbed replay against the calm one. A frame may have lost its name, or
// a detail that it is not known by, and a stack may be marked as cut. Nothing may have become something else.
func checkNothingWrong(t *rapid.T, calm, disturbed *profile.Profile) (intact int) {
	if calm.Samples.Len() != disturbed.Samples.Len() {
		t.Fatalf("%d samples became %d", calm.Samples.Len(), disturbed.Samples.Len())
	}
	for i := range calm.Samples.Len() {
		want, got := knownFrames(calm, i), knownFrames(disturbed, i)
		marked := len(got) < len(want) && isMarked(disturbed, i)
		if !isSubsequence(got, want) || len(got) < len(want) && !marked {
			t.Fatalf("sample %d is\n%v\nand should be\n%v", i, framesOf(disturbed, disturbed.Samples.Stack[i]), framesOf(calm, calm.Samples.Stack[i]))
		}
		if len(got) == len(want) {
			intact++
		}
	}
	for _, source := range disturbed.Sources {
		if !slices.Contains(calm.Sources, source) {
			t.Fatalf("there is a script %.40q with %d bytes of text", source.URL, len(source.Text))
		}
	}
	return intact
}

// knownFrames returns the frames of scripts, Wasm and regular expressions that have a name.
func knownFrames(p *profile.Profile, sample int) []frame {
	return slices.DeleteFunc(framesOf(p, p.Samples.Stack[sample]), func(f frame) bool { return f.function.Kind > profile.KindRegExp || isStandIn(f) })
}

func isStandIn(f frame) bool {
	name := f.function.Name
	return strings.HasSuffix(name, profile.NameUnknown) || name == profile.NameWasm || name == profile.NameTruncated
}

func isMarked(p *profile.Profile, sample int) bool {
	return slices.ContainsFunc(framesOf(p, p.Samples.Stack[sample]), isStandIn)
}

func isSubsequence(part, whole []frame) bool {
	for _, f := range whole {
		if len(part) > 0 && isSame(part[0], f) {
			part = part[1:]
		}
	}
	return len(part) == 0
}

// isSame lets a closure that has moved on go by its function's own name.
func isSame(got, want frame) bool {
	named := got.function.Name == want.function.Name || got.function.Name == "renamed" && want.function.Name == "naming_displayed"
	return named && got.file == want.file && got.function.Line == want.function.Line && got.Line == want.Line && got.Column == want.Column && got.Tier == want.Tier
}

// subject is a capture with its calm replay.
type subject struct {
	*capture.Replay
	calm  *profile.Profile
	reads int
	// pages are all that the capture has, and counter is the one that counts major collections, at offset.
	pages   [][]byte
	counter uint64
	offset  int
}

func newSubject(t testing.TB, c *capture.Capture) *subject {
	s := &subject{Replay: capture.NewReplay(c)}
	s.Fault = func(read capture.PageRead) []byte {
		// No other read is of eight bytes.
		if s.reads = read.Number; read.Size == 8 {
			s.counter, s.offset = read.Address, read.Offset
		}
		return read.Page
	}
	s.calm = replay(s.Replay)
	for _, p := range c.Processes {
		for _, address := range slices.Sorted(maps.Keys(p.Pages)) {
			s.pages = append(s.pages, p.Pages[address][0].Value)
		}
	}
	if s.counter == 0 {
		t.Fatal("the count of collections was never read")
	}
	return s
}

// counted returns the counter's page as it is after some more collections.
func (s *subject) counted(page []byte, collections int) []byte {
	page = bytes.Clone(page)
	binary.LittleEndian.PutUint32(page[s.offset:], binary.LittleEndian.Uint32(page[s.offset:])+uint32(collections))
	return page
}

func eachSubject(t *testing.T, property func(t *rapid.T, s *subject)) {
	eachCapture(t, func(t *testing.T, _ string, c *capture.Capture) {
		s := newSubject(t, c)
		rapid.Check(t, func(t *rapid.T) { property(t, s) })
	})
}

func TestFailedReadsCostNamesOnlyForAMoment(t *testing.T) {
	eachSubject(t, func(t *rapid.T, s *subject) {
		first, count := rapid.IntRange(1, s.reads).Draw(t, "first"), rapid.IntRange(1, 8).Draw(t, "count")
		s.Fault = func(read capture.PageRead) []byte {
			if read.Number >= first && read.Number < first+count {
				return nil
			}
			return read.Page
		}
		// A failure that was remembered would cost a whole phase, or a whole script.
		if intact := checkNothingWrong(t, s.calm, replay(s.Replay)); intact < s.calm.Samples.Len()-3*count {
			t.Fatalf("%d failed reads leave %d of %d samples intact", count, intact, s.calm.Samples.Len())
		}
	})
}

func TestProcessThatExitsInMidWalk(t *testing.T) {
	eachSubject(t, func(t *rapid.T, s *subject) {
		last := rapid.IntRange(1, s.reads).Draw(t, "last")
		s.Fault = func(read capture.PageRead) []byte {
			if read.Number > last {
				return nil
			}
			return read.Page
		}
		checkNothingWrong(t, s.calm, replay(s.Replay))
	})
}

// From some read on, a collection is under way while the reader is held up. Until the reader
// next looks at the count, each page may be stale, gone, or another page that has moved there.
func TestCollectionInMidWalk(t *testing.T) {
	eachSubject(t, func(t *rapid.T, s *subject) {
		first, collections := rapid.IntRange(2, s.reads).Draw(t, "first"), rapid.IntRange(1, 2).Draw(t, "collections")
		fates := rapid.SliceOfN(rapid.IntRange(-2*len(s.pages), len(s.pages)-1), 1, 8).Draw(t, "fates")
		noticed := false
		s.Fault = func(read capture.PageRead) []byte {
			fate := fates[read.Number%len(fates)]
			if read.Number == first {
				s.Delay += time.Millisecond
			}
			switch {
			case read.Number < first:
			case read.Address == s.counter && read.Size == 8:
				noticed = true
				return s.counted(read.Page, collections)
			case noticed, fate < -len(s.pages):
			case fate < 0:
				return read.Stale
			default:
				return s.pages[fate]
			}
			return read.Page
		}
		if intact := checkNothingWrong(t, s.calm, replay(s.Replay)); intact < s.calm.Samples.Len()-8 {
			t.Fatalf("a collection leaves %d of %d samples intact", intact, s.calm.Samples.Len())
		}
	})
}

// FuzzHeap replays a capture whose memory has bytes changed at random. The names may then be anything, but the walk must end.
func FuzzHeap(f *testing.F) {
	s := newSubject(f, load(f, "24"))
	f.Add([]byte{7, 0, 16, 1, 0xff})
	f.Fuzz(func(t *testing.T, edits []byte) {
		s.Fault = func(read capture.PageRead) []byte {
			page := bytes.Clone(read.Page)
			for edit := range slices.Chunk(edits[:len(edits)/5*5], 5) {
				if page != nil && uint64(binary.LittleEndian.Uint16(edit))%16 == read.Address/capture.PageSize%16 {
					page[binary.LittleEndian.Uint16(edit[2:])%capture.PageSize] = edit[4]
				}
			}
			return page
		}
		if p := replay(s.Replay); p.Samples.Len() != s.calm.Samples.Len() {
			t.Errorf("%d samples became %d", s.calm.Samples.Len(), p.Samples.Len())
		}
	})
}
