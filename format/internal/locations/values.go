package locations

import (
	"slices"

	"github.com/jsprof/jsprof/profile"
)

// allocSpace is what pprof and Pyroscope call allocated bytes, and space what they call the period of such a profile.
var (
	allocSpace = profile.ValueType{Name: "alloc_space", Unit: profile.Bytes}
	space      = profile.ValueType{Name: "space", Unit: profile.Bytes}
)

// allocationPeriod is about how many bytes one sample stands for.
const allocationPeriod = 256 << 10

// SampleType returns the name that other tools know a value by.
func SampleType(t profile.ValueType) profile.ValueType {
	if t == profile.AllocBytes {
		return allocSpace
	}
	return t
}

// RestoreTypes undoes [SampleType] in a profile of time. One that is all about memory keeps its own names.
func RestoreTypes(types []profile.ValueType) {
	timed := slices.ContainsFunc(types, func(t profile.ValueType) bool { return t.Unit == profile.Nanoseconds })
	if at := slices.Index(types, allocSpace); at >= 0 && timed && !slices.Contains(types, profile.AllocBytes) {
		types[at] = profile.AllocBytes
	}
}

// Period returns the distance between the samples of a value, and what that measures.
func Period(meta *profile.Meta, value profile.ValueType) (profile.ValueType, uint64) {
	switch weight := meta.ValueTypes[0]; {
	case value == profile.AllocBytes:
		return space, allocationPeriod
	case value.Apart():
		return value, uint64(meta.Period)
	case weight.Unit == profile.Nanoseconds || meta.Period == 0:
		return weight, uint64(meta.Period)
	}
	return profile.CPUTime, uint64(meta.Period)
}

// Counts returns a column with one for each sample of the profile's weight.
func Counts(p *profile.Profile) []int64 {
	counts := slices.Repeat([]int64{1}, p.Samples.Len())
	for i, measured := range p.Measured(0) {
		if !measured {
			counts[i] = 0
		}
	}
	return counts
}
