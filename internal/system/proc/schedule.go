package proc

import (
	"bytes"
	"strconv"
	"time"
)

// Schedule is /proc/TID/schedstat, which is far cheaper to read than a thread's state.
type Schedule struct {
	// Ran is the thread's time on a CPU. Delayed is its time in a run queue or throttled, which grows when a wait ends.
	Ran, Delayed time.Duration
	// Slices counts the times that it was given a CPU. It is 0 if the kernel keeps none of these.
	Slices uint64
}

// ParseSchedule reads the text of that file.
func ParseSchedule(text []byte) Schedule {
	var values [3]uint64
	Decimals(text, values[:])
	return Schedule{Ran: time.Duration(values[0]), Delayed: time.Duration(values[1]), Slices: values[2]}
}

// Decimals fills values from a list of numbers. What is no number counts as zero.
func Decimals(text []byte, values []uint64) {
	i := 0
	for _, c := range text {
		if c == ' ' {
			if i++; i == len(values) {
				return
			}
		} else if c-'0' < 10 {
			values[i] = 10*values[i] + uint64(c-'0')
		}
	}
}

// ParseSleep reads /proc/TID/syscall, which has the stack pointer and program counter of a thread that is off the CPU.
func ParseSleep(text []byte) (sp, pc uint64, asleep bool) {
	fields := bytes.Fields(text)
	if len(fields) < 3 {
		return 0, 0, false
	}
	sp, _ = strconv.ParseUint(string(fields[len(fields)-2]), 0, 64)
	pc, _ = strconv.ParseUint(string(fields[len(fields)-1]), 0, 64)
	return sp, pc, true
}
