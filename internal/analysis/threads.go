package analysis

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/jsprof/jsprof/profile"
)

// ThreadName returns what reports call a thread.
func ThreadName(t *profile.Thread) string {
	if name := cmp.Or(t.Name, t.Process); name != "" {
		return name
	}
	if t.TID != 0 {
		return "thread " + strconv.Itoa(t.TID)
	}
	return "main"
}

// latestRows maps each row of the thread table to the last one for the same thread,
// which has the name that it ended with.
func latestRows(p *profile.Profile) []profile.ThreadID {
	latest, byID := make([]profile.ThreadID, len(p.Threads)), map[[2]int]profile.ThreadID{}
	for i, t := range slices.Backward(p.Threads) {
		latest[i] = profile.ThreadID(i)
		if id := [2]int{t.PID, t.TID}; t.PID != 0 && t.TID != 0 {
			byID[id] = cmp.Or(byID[id], latest[i])
			latest[i] = byID[id]
		}
	}
	return latest
}

// threadTests are tried in turn, so that "Worker 1" does not also select "Worker 10".
var threadTests = []func(t *profile.Thread, want string) bool{
	func(t *profile.Thread, want string) bool {
		return want == ThreadName(t) || want == strconv.Itoa(t.TID) || want == fmt.Sprintf("%d/%d", t.PID, t.TID)
	},
	func(t *profile.Thread, want string) bool {
		return want == "main" && t.TID == t.PID || strings.TrimSuffix(want, "/") == strconv.Itoa(t.PID)
	},
	func(t *profile.Thread, want string) bool {
		return strings.Contains(strings.ToLower(ThreadName(t)), strings.ToLower(want))
	},
}

// MatchThreads says for each thread whether one of wanted names it: by name, TID or
// PID/TID; else as "main" or by "PID/"; else by a part of its name.
func MatchThreads(p *profile.Profile, wanted []string) ([]bool, error) {
	// Row 0 is no thread, unless the profile's samples name none.
	first := 1
	if slices.Contains(p.Samples.Thread, 0) {
		first = 0
	}
	set, latest := make([]bool, len(p.Threads)), latestRows(p)
	for _, want := range wanted {
		found := false
		for _, test := range threadTests {
			for i := first; i < len(set); i++ {
				if test(&p.Threads[latest[i]], want) {
					set[i], found = true, true
				}
			}
			if found {
				break
			}
		}
		if !found {
			var names []string
			for i := first; i < len(set); i++ {
				names = append(names, ThreadName(&p.Threads[latest[i]]))
			}
			slices.Sort(names)
			return nil, fmt.Errorf("no thread matches %q; %s", want, choices("threads", slices.Compact(names)))
		}
	}
	return set, nil
}

func threadRows(p *profile.Profile) []Row {
	var rows []Row
	all := sumSamples(p, p.Samples.Thread, len(p.Threads))
	for id, latest := range latestRows(p) {
		if sums := all[id]; int(latest) != id {
			all[latest].Add(&sums)
		} else if sums != (Sums{}) {
			thread := &p.Threads[id]
			rows = append(rows, Row{Place: Place{Name: ThreadName(thread)}, Thread: thread, Sums: sums})
		}
	}
	return rows
}

func processRows(p *profile.Profile) []Row {
	var rows []Row
	rowOf := map[int]int{}
	for _, thread := range threadRows(p) {
		t := thread.Thread
		at, known := rowOf[t.PID]
		if !known {
			at, rowOf[t.PID] = len(rows), len(rows)
			rows = append(rows, Row{Thread: &profile.Thread{PID: t.PID}})
		}
		row := &rows[at]
		if !known || t.TID == t.PID {
			row.Name, row.Thread.Process = cmp.Or(t.Process, thread.Name), t.Process
		}
		row.Add(&thread.Sums)
	}
	scripts := EntryScripts(p)
	for i := range rows {
		rows[i].File = scripts[rows[i].Thread.PID]
	}
	return rows
}

// EntryScripts returns, by process id, the script that tells a process from the others:
// the outermost one in most of its samples, and of the user's own code if it ran any.
func EntryScripts(p *profile.Profile) map[int]string {
	own := Own(nil).Sources(p)
	outermost := make([]profile.SourceID, len(p.Stacks))
	for s := profile.StackID(1); int(s) < len(outermost); s++ {
		outer, source := outermost[p.Stacks[s].Parent], p.FunctionOf(s).Source
		if url := p.Sources[source].URL; url != "" && !IsRuntime(url) && (outer == 0 || own[source] && !own[outer]) {
			outer = source
		}
		outermost[s] = outer
	}
	type key struct {
		pid    int
		source profile.SourceID
	}
	counts, best, scripts := map[key]int{}, map[int]key{}, map[int]string{}
	for i, s := range p.Samples.Stack {
		k := key{pid: p.Threads[p.Samples.Thread[i]].PID, source: outermost[s]}
		if k.source == 0 {
			continue
		}
		counts[k]++
		if b := best[k.pid]; own[k.source] && !own[b.source] || own[k.source] == own[b.source] && counts[k] > counts[b] {
			best[k.pid], scripts[k.pid] = k, p.Sources[k.source].URL
		}
	}
	return scripts
}

// ScriptThreads says for each row of the thread table whether a sample of that thread has JavaScript.
func ScriptThreads(p *profile.Profile) []bool {
	scripts := make(FunctionSet, len(p.Functions))
	for id := range scripts {
		scripts[id] = isScript(&p.Functions[id])
	}
	hasScript, latest, runs := stacksWith(p, scripts), latestRows(p), make([]bool, len(p.Threads))
	for i, s := range p.Samples.Stack {
		// After [Own.Fold], only its category shows that a package's label is JavaScript.
		if id := latest[p.Samples.Thread[i]]; !runs[id] {
			runs[id] = hasScript[s] || p.Frames[p.Stacks[s].Frame].Category == profile.CategoryJS
		}
	}
	some := slices.Contains(runs, true)
	for id := range runs {
		// The row for the kernel's unsampled time is that of all threads.
		runs[id] = runs[latest[id]] || some && ThreadName(&p.Threads[id]) == profile.NameKernel
	}
	return runs
}

// SplitThreads returns the samples of the threads in a set, and those of the others.
func SplitThreads(p *profile.Profile, set []bool) (in, out *profile.Profile) {
	others := make([]bool, len(set))
	for id := range set {
		others[id] = !set[id]
	}
	all := Span{To: math.MaxInt64}
	return Select(p, set, all), Select(p, others, all)
}

// sumSamples groups the samples by one of their columns, whose ids are below n.
func sumSamples[ID ~uint32](p *profile.Profile, column []ID, n int) []Sums {
	sums := make([]Sums, n)
	counts, calls, waits := p.Column(profile.SampleCount), p.Column(profile.Calls), attrSetsWith(p, profile.Waiting)
	for i, id := range column {
		s, weight := &sums[id], p.Samples.Values[0][i]
		s.Self += weight
		s.Total += weight
		s.Samples += valueOr(counts, i, 1)
		s.Calls += valueOr(calls, i, 0)
		if waits[p.Samples.Attrs[i]] {
			s.Waiting += weight
		}
	}
	return sums
}

// engines returns a look-up for the engine that ran a sampled stack.
func engines(p *profile.Profile) func(profile.StackID) profile.Engine {
	var only profile.Engine
	several := false
	for i := range p.Threads {
		engine := p.Threads[i].Engine
		only = cmp.Or(only, engine)
		several = several || engine != "" && engine != only
	}
	if !several {
		return func(profile.StackID) profile.Engine { return only }
	}
	threads := make([]profile.ThreadID, len(p.Stacks))
	for i, stack := range p.Samples.Stack {
		threads[stack] = p.Samples.Thread[i]
	}
	return func(s profile.StackID) profile.Engine { return p.Threads[threads[s]].Engine }
}

// CountThreads counts the threads and the processes that have samples.
func CountThreads(p *profile.Profile) (threads, processes int) {
	sampled, pids := make([]bool, len(p.Threads)), map[int]bool{}
	latest := latestRows(p)
	for _, id := range p.Samples.Thread {
		if id = latest[id]; !sampled[id] {
			sampled[id], pids[p.Threads[id].PID] = true, true
			threads++
		}
	}
	// Time that has no sample belongs to no process.
	if len(pids) > 1 {
		delete(pids, 0)
	}
	return threads, len(pids)
}

// OnThread returns the samples of one thread, which may have none.
func OnThread(p *profile.Profile, thread *profile.Thread) *profile.Profile {
	s := selection{span: Span{To: math.MaxInt64}, threads: make([]bool, len(p.Threads))}
	for i, t := range p.Threads {
		s.threads[i] = t.PID == thread.PID && t.TID == thread.TID
	}
	return s.of(p)
}
