package mozilla

import (
	"cmp"

	"github.com/jsprof/jsprof/format/internal/interchange"
	"github.com/jsprof/jsprof/internal/text/jsonscan"
	"github.com/jsprof/jsprof/profile"
)

// Thread is a thread as it was read. Times are in nanoseconds.
type Thread struct {
	profile.Thread
	Samples Samples
	Markers []Marker
	Pauses  []Marker
}

// Samples has a column for each field; all but Stack and Time may be empty.
type Samples struct {
	Stack, Time, CPU, Count jsonscan.Packed
	// Weight is in millionths, so that milliseconds are nanoseconds.
	Weight jsonscan.Packed
	// Nanoseconds is set for the weights that jsprof adds to a raw profile.
	Nanoseconds bool
	// Deltas is set if each time counts from the one before it.
	Deltas     bool
	WeightType string
}

// ReadMember reads the members that describe a thread, and leaves others alone.
func (t *Thread) ReadMember(s *jsonscan.Scanner, key []byte) {
	switch string(key) {
	case "name":
		t.Name = s.Text()
	case "processName":
		t.Process = s.Text()
	case "processType":
		t.Process = cmp.Or(t.Process, s.Text())
	case "pid":
		t.PID, _ = interchange.ReadID(s)
	case "tid":
		t.TID, _ = interchange.ReadID(s)
	case "engine":
		t.Engine = profile.Engine(s.Text())
	case "pausedRanges":
		t.Pauses = ReadPauses(s)
	}
}

// ReadPauses reads the member "pausedRanges".
func ReadPauses(s *jsonscan.Scanner) (pauses []Marker) {
	for range s.Elements() {
		pause, reason := Marker{Start: None, End: None}, ""
		for key := range s.Members() {
			switch string(key) {
			case "startTime":
				pause.Start = readTime(s)
			case "endTime":
				pause.End = readTime(s)
			case "reason":
				reason = s.Text()
			}
		}
		if reason == "profiler-paused" && pause.Start != None && pause.End != None {
			pauses = append(pauses, pause)
		}
	}
	return pauses
}

func readTime(s *jsonscan.Scanner) int64 {
	if !isNumber(s.Peek()) {
		return None
	}
	return s.Scaled(jsonscan.Milliseconds)
}

func isNumber(first byte) bool { return first == '-' || first >= '0' && first <= '9' }
