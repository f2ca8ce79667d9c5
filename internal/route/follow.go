package route

import (
	"bytes"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/jsprof/jsprof/format"
	"github.com/jsprof/jsprof/internal/inside/logdir"
	"github.com/jsprof/jsprof/internal/inside/switches"
	"github.com/jsprof/jsprof/internal/jitlog/codelog"
	"github.com/jsprof/jsprof/internal/jitlog/jsc"
	"github.com/jsprof/jsprof/internal/sink"
	"github.com/jsprof/jsprof/internal/sourcemap"
	"github.com/jsprof/jsprof/internal/system/launch"
	"github.com/jsprof/jsprof/internal/text/jstext"
	"github.com/jsprof/jsprof/profile"
)

const (
	pollInterval  = 100 * time.Millisecond
	pollsPerFlush = 5
)

// follower launches a command with switches, and adds the logs that its engines write to a recording.
type follower struct {
	rec     *sink.Recording
	opts    Options
	command *switches.Command
	process *launch.Process
	// browser is set if some isolates run only the browser's own interface.
	browser bool
	// readsDeno is set if Deno is read from its memory, and so writes no log.
	readsDeno bool
	pauses    pauses
	// sharedPauses brings the times of pauses that the outside sampler was told of.
	sharedPauses chan time.Duration

	// isolates counts the V8 logs of each process.
	isolates    map[int]int
	shell       *jsc.Sampler
	systemCalls systemCalls
	samples     int
	// selfSampled holds the main thread's sampler of each Bun process.
	selfSampled map[int]*jsc.Sampler
	// readCode takes the logs of code, whose samples may come from outside.
	readCode func(pid int, log *codelog.Log) logdir.Reader
}

func newFollower(rec *sink.Recording, opts Options, command *switches.Command) *follower {
	f := &follower{rec: rec, opts: opts, command: command, isolates: map[int]int{}, systemCalls: systemCalls{}, selfSampled: map[int]*jsc.Sampler{}}
	f.readCode = f.readV8
	f.opts.Launched = func(process *launch.Process) {
		if f.process = process; opts.Launched != nil {
			opts.Launched(process)
		}
	}
	return f
}

func (f *follower) start() error {
	_, err := f.opts.Start(f.command.Command)
	return err
}

// follow reads the logs until the command or the recording ends.
func (f *follower) follow(ctx context.Context) error {
	ticker := time.NewTicker(pollInterval)
	defer ticker.Stop()
	for polls, ended := 1, false; !ended; polls++ {
		select {
		case paused := <-f.opts.Pause:
			f.pauses.set(f.rec.Builder(), paused)
		case <-ticker.C:
		case <-ctx.Done():
			ended = true
		case <-f.process.Done():
			ended = true
		}
		if f.poll(); polls%pollsPerFlush == 0 {
			if err := f.rec.Flush(); err != nil {
				return err
			}
		}
	}
	f.pauses.set(f.rec.Builder(), false)
	if f.awaitBun(); f.samples == 0 && len(f.selfSampled) == 0 {
		f.rec.Builder().Note("No engine gave any samples. The command may have run no JavaScript, or passed its work to a program that was already running.")
	}
	return f.rec.Flush()
}

// awaitBun waits for the samples that Bun has taken but not yet written: it does so only between tasks.
func (f *follower) awaitBun() {
	b := f.rec.Builder()
	end := time.Since(b.Meta.Start)
	behind := func(by time.Duration) bool {
		for _, sampler := range f.selfSampled {
			if sampler != nil && sampler.Written < end-by {
				return true
			}
		}
		return false
	}
	if len(f.pauses)%2 == 0 {
		f.pauses = append(f.pauses, end)
	}
	for exited := f.exited(); behind(0) && !exited; f.poll() {
		time.Sleep(pollInterval)
		exited = f.exited()
	}
	const noticeable = 500 * time.Millisecond
	if sampler := f.selfSampled[f.process.PID]; sampler != nil && sampler.Written < end-noticeable {
		b.Note(fmt.Sprintf("The last %.1f s are missing: Bun gives its samples only between tasks, and was ended in the middle of one. "+
			"On Linux, --sampler perf sees a program that is stuck.", (end - sampler.Written).Seconds()))
	}
}

// sharePauses returns the user's pauses for the outside sampler, and keeps their times for the logs.
func (f *follower) sharePauses(ctx context.Context) <-chan bool {
	const plenty = 1024
	passed, start := make(chan bool, plenty), f.rec.Builder().Meta.Start
	f.sharedPauses = make(chan time.Duration, plenty)
	go func() {
		for paused := false; len(f.sharedPauses) < plenty && len(passed) < plenty; {
			select {
			case now := <-f.opts.Pause:
				if now != paused {
					paused = now
					passed <- now
					f.sharedPauses <- time.Since(start)
				}
			case <-ctx.Done():
				return
			}
		}
	}()
	return passed
}

func (f *follower) poll() {
	b := f.rec.Builder()
	for len(f.sharedPauses) > 0 {
		f.pauses = append(f.pauses, <-f.sharedPauses)
	}
	before := b.Samples.Len()
	f.command.Spool.Poll(f.open)
	f.pauses.drop(b, before)
	f.samples += b.Samples.Len() - before
}

// close removes the logs. A command that runs on keeps writing them, so they are
// then thrown away as they come.
func (f *follower) close() {
	logs := f.command.Spool
	if f.process == nil || f.opts.Afterwards == nil {
		_ = logs.Close() // the next run removes what is left
		return
	}
	logs.Discard()
	closed := make(chan struct{})
	go func() {
		defer close(closed)
		for {
			select {
			case <-time.After(time.Second):
				logs.Poll(nil)
			case <-f.process.Done():
				return
			}
		}
	}()
	f.opts.Afterwards(func() {
		<-closed
		_ = logs.Close()
	})
}

// numbers returns the decimal fields of a name such as 12-0-345.
func numbers(name string) (values [3]int64) {
	for i, field := range strings.SplitN(name, "-", len(values)) {
		values[i], _ = strconv.ParseInt(field, 10, 64)
	}
	return values
}

// open returns the reader for a new file in the spool.
func (f *follower) open(prefix, name string) logdir.Reader {
	if started, ok := strings.CutPrefix(name, switches.V8Log); ok {
		pid := int(numbers(strings.TrimSuffix(prefix, "-"))[2])
		return f.readCode(pid, f.newV8Log(pid, time.UnixMilli(numbers(started)[0])))
	}
	if rest, ok := strings.CutPrefix(name, switches.BunLog); ok {
		id := numbers(rest)
		pid, sampler := int(id[0]), f.newJSC(threadOf("bun", int(id[0]), int(id[1])))
		sampler.Written = time.UnixMilli(id[2]).Sub(f.rec.Builder().Meta.Start)
		reader := f.readJSC(sampler)
		if id[1] == 0 {
			f.selfSampled[pid] = sampler
			reader.Closed = func() { f.selfSampled[pid] = nil }
		}
		return reader
	}
	if strings.HasPrefix(name, switches.ShellLog) {
		if f.shell == nil {
			f.shell = f.newJSC(threadOf("jsc", f.process.PID, 0))
		}
		reader := f.readJSC(f.shell)
		return logdir.Reader{PID: reader.PID, Line: func(line []byte) bool { return !reader.Line(line) }}
	}
	if rest, ok := strings.CutPrefix(name, switches.NodeProfile); ok && filepath.Ext(name) == ".cpuprofile" {
		id := numbers(strings.TrimSuffix(rest, ".cpuprofile"))
		return f.readNodeProfile(int(id[0]), time.UnixMilli(id[1]))
	}
	if name == switches.V8Traces {
		return logdir.Reader{Line: func([]byte) bool { return false }}
	}
	return logdir.Reader{}
}

// threadOf names a process's main thread, or its nth worker. The engines do not tell the system's ids.
func threadOf(process string, pid, n int) profile.Thread {
	if n == 0 {
		return profile.Thread{PID: pid, TID: pid, Name: "main", Process: process}
	}
	return profile.Thread{PID: pid, TID: n, Name: fmt.Sprint("worker ", n), Process: process}
}

func (f *follower) newV8Log(pid int, started time.Time) *codelog.Log {
	options := codelog.Options{
		Thread:       threadOf(filepath.Base(f.command.Args[0]), pid, f.isolates[pid]),
		Start:        max(started.Sub(f.rec.Builder().Meta.Start), 0),
		IsSystemCall: f.systemCalls.at,
		DropWaiting:  !f.opts.Wall,
		DropLogging:  true,
	}
	f.isolates[pid]++
	if f.browser {
		options.IsHosts = jstext.IsBrowsersOwn
	}
	log := codelog.New(options)
	log.AddSource = f.addSource
	addLibraries(log, pid)
	return log
}

func (f *follower) addSource(source profile.Source) profile.SourceID {
	return f.rec.AddSource(source, sourcemap.LocalFiles)
}

func (f *follower) readV8(pid int, log *codelog.Log) logdir.Reader {
	return logdir.Reader{PID: pid, Line: func(line []byte) bool {
		f.applyV8(log, line)
		return string(line) != "profiler,end"
	}}
}

func (f *follower) applyV8(log *codelog.Log, line []byte) {
	if log.Apply(f.rec.Builder(), line) != nil {
		f.rec.Builder().Note("Some records of V8's log could not be read; this version of V8 may be newer than jsprof.")
	}
}

func (f *follower) newJSC(thread profile.Thread) *jsc.Sampler {
	return jsc.New(jsc.Options{
		Thread: thread, Period: f.command.Period, Helper: f.command.Helper,
		Load: func(url string) profile.Source { return loadEmbedded(f.command.Executable, url) },
		AddSource: func(source profile.Source) profile.SourceID {
			// A file that an executable holds is the user's own, whatever is on this machine.
			if _, embedded := f.command.Executable.Text(source.URL); embedded {
				source.Origin = profile.OriginStatic
				return f.rec.AddSource(source, nil)
			}
			return f.addSource(source)
		},
	})
}

func (f *follower) readJSC(sampler *jsc.Sampler) logdir.Reader {
	return logdir.Reader{PID: sampler.Thread.PID, Line: func(line []byte) bool {
		if err := sampler.Apply(f.rec.Builder(), line); err != nil {
			f.rec.Builder().Note("Some samples of JavaScriptCore could not be read; this version may be newer than jsprof.")
		}
		return true
	}}
}

// readNodeProfile takes what a Node.js process that got no flags wrote at its exit.
func (f *follower) readNodeProfile(pid int, started time.Time) logdir.Reader {
	return logdir.Reader{PID: pid, Line: func(line []byte) bool {
		if p, err := format.Read(bytes.NewReader(line)); err == nil {
			thread := threadOf("node", pid, 0)
			thread.Engine = profile.V8
			p.Threads = slices.Repeat([]profile.Thread{thread}, len(p.Threads))
			reconcile(f.rec, p)
			appendProfile(f.rec, p, appendOptions{start: started, wall: f.opts.Wall, files: sourcemap.LocalFiles})
			f.rec.Builder().Note("A Node.js process was started by its full path from a shell, so V8's flags did not reach it. " +
				"Its main thread was sampled through the inspector, which has no tiers and may charge inlined functions to their callers.")
		}
		return false
	}}
}
