package mozilla

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/jsprof/jsprof/internal/system/bulk"
	"github.com/jsprof/jsprof/internal/text/jsonscan"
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
	filled, rows := len(*column), im.Samples.Len()
	*column = bulk.Reserved(*column, rows-filled)[:rows]
	for i := filled; i < rows && absent != 0; i++ {
		(*column)[i] = absent
	}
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
	rows := first + n
	out.Time, out.Stack, out.Thread, out.Attrs, out.Values[0] = out.Time[:rows], out.Stack[:rows], out.Thread[:rows], out.Attrs[:rows], out.Values[0][:rows]
	var counts, cpu []int64
	if s.Count.Len() > 0 || s.counted(meta) && s.Weight.Len() > 0 {
		counts = im.column(profile.SampleCount, 1)[first:]
	}
	if s.CPU.Len() > 0 && meta.cpuUnit > 0 {
		cpu = im.column(profile.CPUTime, 0)[first:]
	}
	// The two halves of the columns are filled side by side.
	var others sync.WaitGroup
	var stacksErr error
	others.Go(func() {
		stacksErr = s.fillStacks(out.Stack[first:], stacks)
		for i := range out.Thread[first:] {
			out.Thread[first+i] = thread
		}
		s.fillCounts(counts, meta)
		s.CPU.CopyTo(cpu)
		for i, delta := range cpu {
			cpu[i] = max(0, delta) * meta.cpuUnit
		}
	})
	err := im.fillTimes(meta, s, out.Time[first:], out.Values[0][first:], offset)
	others.Wait()
	return cmp.Or(stacksErr, err)
}

func (s *Samples) fillStacks(column, stacks []profile.StackID) error {
	var buffer [jsonscan.BatchSize]int64
	for first := 0; first < len(column); first += jsonscan.BatchSize {
		for i, index := range s.Stack.Batch(first, &buffer) {
			if index >= int64(len(stacks)) {
				_, err := Lookup(stacks, index, "a sample's stack")
				return err
			}
			column[first+i] = Optional(stacks, index)
		}
	}
	return nil
}

func (s *Samples) fillCounts(counts []int64, meta *Meta) {
	if !s.counted(meta) {
		s.Count.CopyTo(counts)
		for i, count := range counts {
			counts[i] = max(0, count)
		}
		return
	}
	s.Weight.CopyTo(counts)
	for i, weight := range counts {
		counts[i] = max(weight, -weight, 0) / weightOfOne
	}
}

// counted reports whether the weights are numbers of intervals.
func (s *Samples) counted(meta *Meta) bool {
	return s.WeightType != weightInTime && s.WeightType != weightInBytes && meta.Own == nil
}

// fillTimes sets the time and weight of each sample.
func (im *Importer) fillTimes(meta *Meta, s *Samples, times []time.Duration, weights []int64, offset int64) error {
	// scale turns a weight into nanoseconds or bytes.
	scale, inTime, weighed := 1.0/weightOfOne, s.WeightType == weightInTime, s.Weight.Len() > 0
	if inTime || s.Nanoseconds {
		scale = 1
	} else if s.counted(meta) {
		scale, im.Meta.Period = float64(meta.interval())/weightOfOne, time.Duration(meta.interval())
	}
	var timeBuffer, weightBuffer [jsonscan.BatchSize]int64
	for i := range weightBuffer {
		weightBuffer[i] = weightOfOne
	}
	scaled := func(weight int64) int64 { return int64(math.Round(float64(weight) * scale)) }
	now, usual := int64(0), scaled(weightOfOne)
	heaviest := int64(min(1<<62/scale, 1<<62))
	earliest, latest, unsorted := time.Duration(math.MaxInt64), time.Duration(math.MinInt64), false
	for first := 0; first < len(times); first += jsonscan.BatchSize {
		if weighed {
			s.Weight.Batch(first, &weightBuffer)
		}
		for i, t := range s.Time.Batch(first, &timeBuffer) {
			weight := weightBuffer[i]
			if t == None || weight > heaviest || weight < -heaviest {
				return fmt.Errorf("sample %d lacks a time or a weight that can be used", first+i)
			}
			if now += t; !s.Deltas {
				now = t
			}
			if weight == weightOfOne {
				weight = usual
			} else if scale != 1 {
				weight = scaled(weight)
			}
			at := time.Duration(now + offset)
			if earliest = min(earliest, at); inTime {
				at += time.Duration(max(0, weight))
			}
			times[first+i], weights[first+i], unsorted, latest = at, weight, unsorted || at < latest, at
		}
	}
	if !inTime {
		earliest -= im.Meta.Period
	}
	im.origin, im.unsorted = min(im.origin, earliest), im.unsorted || unsorted
	return nil
}
