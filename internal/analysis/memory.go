package analysis

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/jsprof/jsprof/profile"
)

// Memory is what the counters say of one thread's heap and of its process, in bytes.
type Memory struct {
	Thread profile.Thread
	// The levels are the last ones within a span.
	Heap, Young, Old, Large, Code, External, Resident Level
	// Majors counts the major collections that were seen.
	Majors int64
	// Growth is nil unless the heap or external memory keeps growing.
	Growth *Rise
}

// Level is a counter's last and highest values.
type Level struct{ Last, Peak int64 }

// Rise is memory that major collections did not give back.
type Rise struct {
	// External is set if it is not the heap that grows.
	External bool
	From, To Point
	// Majors counts the collections from the first of those to the last.
	Majors int64
}

// PerMinute returns the rate of the rise.
func (r *Rise) PerMinute() int64 {
	return int64(float64(r.To.Value-r.From.Value) / (r.To.Time - r.From.Time).Minutes())
}

// MemoryOf returns the memory of the thread that grows most or, if none does, whose heap was largest. It is nil without counters.
func MemoryOf(p *profile.Profile, span Span) *Memory {
	all, counters := Counters(p), map[counterKey]*Counter{}
	for i, c := range all {
		counters[counterKeyOf(p, &profile.Marker{Thread: c.Thread, Name: c.Name})] = &all[i]
	}
	var chosen *Memory
	for _, c := range all {
		thread := p.Threads[c.Thread]
		own := Span{From: max(span.From, c.Points[0].Time), To: min(span.To, cmp.Or(c.Until, span.To))}
		if c.Name != profile.CounterHeap || own.To < own.From {
			continue
		}
		m := memoryOf(own, func(name string) *Counter {
			key := counterKey{pid: thread.PID, tid: thread.TID, name: name}
			if name == profile.CounterResident {
				key.tid = thread.PID
			}
			return cmp.Or(counters[key], &Counter{})
		})
		if m.Thread = thread; chosen == nil || cmp.Or(cmp.Compare(m.grown(), chosen.grown()), cmp.Compare(m.Heap.Peak, chosen.Heap.Peak)) > 0 {
			chosen = m
		}
	}
	return chosen
}

func (m *Memory) grown() int64 {
	if m.Growth == nil {
		return 0
	}
	return m.Growth.To.Value - m.Growth.From.Value
}

func memoryOf(span Span, of func(name string) *Counter) *Memory {
	level := func(name string) Level {
		l := Level{Peak: of(name).at(span.From), Last: of(name).at(span.To)}
		for _, point := range of(name).within(span) {
			l.Peak = max(l.Peak, point.Value)
		}
		return l
	}
	majors, live, external := of(profile.CounterMajors), of(profile.CounterHeapLive), of(profile.CounterExternal)
	m := &Memory{
		Heap: level(profile.CounterHeap), Young: level(profile.CounterHeapYoung), Old: level(profile.CounterHeapOld),
		Large: level(profile.CounterHeapLarge), Code: level(profile.CounterHeapCode), External: level(profile.CounterExternal),
		Resident: level(profile.CounterResident), Majors: majors.at(span.To) - majors.at(span.From),
	}
	// What each collection has left. Of external memory, that is the least before the next one.
	var heap, outside []Point
	collections := slices.DeleteFunc(slices.Clone(majors.within(span)), func(p Point) bool { return p.Value == 0 })
	for i, collection := range collections {
		until := span.To
		if i+1 < len(collections) {
			until = collections[i+1].Time - 1
		}
		least := external.at(collection.Time)
		for _, point := range external.within(Span{From: collection.Time, To: until}) {
			least = min(least, point.Value)
		}
		heap, outside = append(heap, Point{Time: collection.Time, Value: live.at(collection.Time)}), append(outside, Point{Time: collection.Time, Value: least})
	}
	tenured := func(at time.Duration) int64 {
		return of(profile.CounterHeapOld).at(at) + of(profile.CounterHeapLarge).at(at)
	}
	m.Growth = findRise(heap, span, tenured)
	if rise := findRise(outside, span, external.at); rise != nil && rise.To.Value-rise.From.Value > m.grown() {
		m.Growth, rise.External = rise, true
	}
	if rise := m.Growth; rise != nil {
		rise.Majors = majors.at(rise.To.Time) - majors.at(rise.From.Time) + 1
	}
	return m
}

// after returns the index of the first point after a time.
func (c *Counter) after(t time.Duration) int {
	i, _ := slices.BinarySearchFunc(c.Points, t+1, func(p Point, t time.Duration) int { return cmp.Compare(p.Time, t) })
	return i
}

// at returns the value at a time, or zero before the first.
func (c *Counter) at(t time.Duration) int64 {
	if i := c.after(t); i > 0 {
		return c.Points[i-1].Value
	}
	return 0
}

func (c *Counter) within(span Span) []Point { return c.Points[c.after(span.From-1):c.after(span.To)] }

// findRise looks at the levels that collections have left. used gives the level at any time, with garbage.
func findRise(left []Point, span Span, used func(time.Duration) int64) *Rise {
	const shortest, fewest, smallest = 2 * time.Second, 3, 2 << 20
	if len(left) < fewest || span.To-span.From < shortest {
		return nil
	}
	// The first third may be a start, when every program grows.
	late := left[min(len(left)/3, len(left)-fewest):]
	var floors [3]Point
	for i := range floors {
		floors[i] = slices.MinFunc(late[i*len(late)/3:(i+1)*len(late)/3], func(a, b Point) int { return cmp.Compare(a.Value, b.Value) })
	}
	// Three levels rise by chance once in six times, so those must do it steeply.
	step := max(smallest/2, floors[0].Value/100)
	if len(left) == fewest {
		step = max(step, floors[0].Value/5)
	}
	rate := func(from, to Point) float64 { return float64(to.Value-from.Value) / float64(to.Time-from.Time) }
	const slowing = 4
	switch {
	case floors[0].Value == 0, floors[1].Value-floors[0].Value < step, floors[2].Value-floors[1].Value < step:
		return nil
	case slowing*rate(floors[1], floors[2]) < rate(floors[0], floors[1]), !risesBeyondChance(left, late):
		return nil
	}
	// With so few collections, only their freeing little tells a leak from a start that runs into churn.
	const several = 6
	for i := 1; i < len(late) && len(left) < several; i++ {
		if before := late[i-1].Value; 2*(late[i].Value-before) < used(late[i].Time-1)-before {
			return nil
		}
	}
	rise := &Rise{From: late[0], To: late[len(late)-1]}
	// The larger a heap, the rarer its collections. Since the last one it must have gone on as before.
	if from := span.To - (span.To-span.From)/3; rise.To.Time < from {
		if slowing*rate(Point{Time: from, Value: used(from)}, Point{Time: span.To, Value: used(span.To)}) < rate(rise.From, rise.To) {
			return nil
		}
	}
	if rise.To.Value-rise.From.Value < smallest {
		return nil
	}
	return rise
}

// risesBeyondChance wants a few levels to rise each time, and many to pass the test of Mann and Kendall in their late part.
func risesBeyondChance(all, late []Point) bool {
	const few, plenty, deviations = 10, 256, 3
	if len(all) < few {
		return slices.IsSortedFunc(all, func(a, b Point) int { return cmp.Compare(a.Value, b.Value) })
	}
	stride := 1 + len(late)/plenty
	var n, rising float64
	for i := 0; i < len(late); i += stride {
		n++
		for j := i + stride; j < len(late); j += stride {
			rising += float64(cmp.Compare(late[j].Value, late[i].Value))
		}
	}
	return rising > deviations*math.Sqrt(n*(n-1)*(2*n+5)/18)
}
