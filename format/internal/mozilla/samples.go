package mozilla

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/jsprof/jsprof/profile"
)

const (
	weightOfOne = 1_000_000
	// Weights are counts of samples unless they are one of these.
	weightInTime  = "tracing-ms"
	weightInBytes = "bytes"
)

// column returns the values of a type, which it adds if need be, with absent for the samples so far.
func (im *Importer) column(t profile.ValueType, absent int64) []int64 {
	if !slices.Contains(im.Meta.ValueTypes, t) {
		im.Meta.ValueTypes, im.Samples.Values = append(im.Meta.ValueTypes, t), append(im.Samples.Values, nil)
	}
	column := &im.Samples.Values[slices.Index(im.Meta.ValueTypes, t)]
	*column = append(*column, slices.Repeat([]int64{absent}, im.Samples.Len()-len(*column))...)
	return *column
}

func (im *Importer) addSamples(meta *Meta, s *Samples, thread profile.ThreadID, stacks []profile.StackID, offset int64) error {
	n := s.Stack.Len()
	if n == 0 {
		return nil
	}
	if s.Time.Len() != n || s.Weight.Len() != 0 && s.Weight.Len() != n {
		return fmt.Errorf("%d samples have %d times and %d weights", n, s.Time.Len(), s.Weight.Len())
	}
	if im.weightType = cmp.Or(im.weightType, s.WeightType, "samples"); (s.WeightType == weightInBytes) != (im.weightType == weightInBytes) {
		im.Note("Threads that are weighed in another unit than the first were left out.")
		return nil
	}
	out := &im.Samples
	first := out.Len()
	out.Grow(n)
	if err := im.addRows(meta, s, stacks, offset); err != nil {
		return err
	}
	out.Thread, out.Attrs = out.Thread[:out.Len()], out.Attrs[:out.Len()]
	for i := first; i < out.Len(); i++ {
		out.Thread[i] = thread
	}
	im.unsorted = im.unsorted || !slices.IsSorted(out.Time[first:])
	if counted := s.counted(meta); s.Count.Len() > 0 || counted && s.Weight.Len() > 0 {
		counts := im.column(profile.SampleCount, 1)[first:]
		for i := range counts {
			if counts[i] = max(0, s.Count.At(i)); counted {
				counts[i] = max(s.Weight.At(i), -s.Weight.At(i)) / weightOfOne
			}
		}
	}
	if s.CPU.Len() > 0 && meta.cpuUnit > 0 {
		cpu := im.column(profile.CPUTime, 0)[first:]
		for i := range cpu {
			cpu[i] = max(0, s.CPU.At(i)) * meta.cpuUnit
		}
	}
	return nil
}

// counted reports whether the weights are numbers of intervals.
func (s *Samples) counted(meta *Meta) bool {
	return s.WeightType != weightInTime && s.WeightType != weightInBytes && meta.Own == nil
}

// addRows adds the time, stack and weight of each sample.
func (im *Importer) addRows(meta *Meta, s *Samples, stacks []profile.StackID, offset int64) error {
	// scale turns a weight into nanoseconds or bytes.
	scale, inTime, weighed := 1.0/weightOfOne, s.WeightType == weightInTime, s.Weight.Len() > 0
	if inTime || s.Nanoseconds {
		scale = 1
	} else if s.counted(meta) {
		scale, im.Meta.Period = float64(meta.interval())/weightOfOne, time.Duration(meta.interval())
	}
	out := &im.Samples
	var now int64
	for i := range s.Stack.Len() {
		index, t, weight := s.Stack.At(i), s.Time.At(i), int64(weightOfOne)
		if weighed {
			weight = s.Weight.At(i)
		}
		if index >= int64(len(stacks)) || t == None || weight == None || math.Abs(float64(weight)*scale) > 1<<62 {
			_, err := Lookup(stacks, index, "a sample's stack")
			return cmp.Or(err, fmt.Errorf("sample %d lacks a time or a weight that can be used", i))
		}
		if now += t; !s.Deltas {
			now = t
		}
		if scale != 1 {
			weight = int64(math.Round(float64(weight) * scale))
		}
		at := time.Duration(now + offset)
		if inTime {
			im.origin, at = min(im.origin, at), at+time.Duration(max(0, weight))
		} else {
			im.origin = min(im.origin, at-im.Meta.Period)
		}
		out.Time, out.Stack, out.Values[0] = append(out.Time, at), append(out.Stack, Optional(stacks, index)), append(out.Values[0], weight)
	}
	return nil
}
