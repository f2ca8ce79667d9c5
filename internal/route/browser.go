package route

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/jsprof/jsprof/format"
	"github.com/jsprof/jsprof/internal/inside/switches"
	"github.com/jsprof/jsprof/internal/sourcemap"
	"github.com/jsprof/jsprof/internal/system/launch"
	"github.com/jsprof/jsprof/internal/text/jstext"
	"github.com/jsprof/jsprof/profile"
)

// writePatience is how long a browser may take to start on its profile, or to go on with it.
const writePatience = 2 * time.Minute

// firefox runs Gecko's profiler, which keeps its samples until Firefox quits or is asked for them.
func firefox(ctx context.Context, f *follower) error {
	folder, err := f.command.Firefox()
	if err != nil {
		return err
	}
	started := make(chan struct{})
	collect := sync.OnceValues(func() (*profile.Profile, error) {
		<-started
		if !f.exited() {
			if err := askFirefoxToWrite(f.process.PID); err != nil {
				return nil, err
			}
		}
		// Firefox first writes its main process alone, and then the file again with all the others.
		return f.awaitProfile(filepath.Join(folder, "*.json"), `"profileGatheringLogEnd`)
	})
	// A signal would end Firefox before it had written anything.
	f.command.BeforeSignal = func() { _, _ = collect() }
	if err := f.start(); err != nil {
		return err
	}
	close(started)
	f.awaitEnd(ctx)
	p, err := collect()
	if err != nil {
		return fmt.Errorf("no profile from Firefox: %w; it writes none if it crashes, or if it only opens a window in one that already runs (add --new-instance)", err)
	}
	return f.appendPages(p)
}

// launchChromium samples from outside if it can. ticks is the route for V8's own sampler, and started is set once a route has started the browser.
func launchChromium(args []string, opts Options, ticks Route, outsideOnly bool, started *bool) (Route, error) {
	own, sandboxed := ticks, switches.Sandboxed(args)
	if sandboxed {
		own = withSwitches(args, opts, sandboxedChromium)
	}
	// Without a sandbox V8 can write its log, which also has deoptimizations.
	if opts.Sampler == "engine" || !canSampleOutside || !sandboxed && !outsideOnly {
		return own, nil
	}
	if err := checkChromium(args[0], sandboxed); err != nil {
		if outsideOnly {
			return nil, fmt.Errorf("--sampler %s cannot name the JavaScript in this Chromium, since %w; leave the flag out", opts.Sampler, err)
		}
		return withNote(own, fmt.Sprintf("Chromium's own sampler was used, since %v.", err)), nil
	}
	outside := OutsideLaunch(launch.Command{Args: switches.WithExactPositions(args)}, opts)
	if outsideOnly {
		return outside, nil
	}
	return orElse(outside, own, started), nil
}

// sandboxedChromium has Chromium trace V8's profiler.
func sandboxedChromium(ctx context.Context, f *follower) error {
	path, err := f.command.ChromiumTrace(f.opts.Duration)
	started := make(chan struct{})
	// Only on SIGINT does Chromium take the time to write its trace.
	f.command.BeforeSignal = sync.OnceFunc(func() {
		<-started
		interruptGroup(f.process.PID)
		select {
		case <-f.process.Done():
		case <-time.After(writePatience):
		}
	})
	if err == nil {
		err = f.start()
	}
	if err != nil {
		return err
	}
	close(started)
	f.awaitEnd(ctx)
	p, err := f.awaitProfile(path, "")
	if err != nil {
		return fmt.Errorf("no profile from Chromium: %w; it writes none if it is killed, or if it only opens a window in one that already runs (add --user-data-dir=NEW)", err)
	}
	f.rec.Builder().Note("Chromium's sandbox lets V8 write no log, so this profile is from its tracing: " +
		"it has no tiers or deoptimizations, and Chromium chose the rate.")
	return f.appendPages(p)
}

func (f *follower) exited() bool {
	select {
	case <-f.process.Done():
		return true
	default:
		return false
	}
}

func (f *follower) awaitEnd(ctx context.Context) {
	defer f.pauses.set(f.rec.Builder(), false)
	for {
		select {
		case paused := <-f.opts.Pause:
			f.pauses.set(f.rec.Builder(), paused)
		case <-ctx.Done():
			return
		case <-f.process.Done():
			return
		}
	}
}

// awaitProfile reads the file that matches pattern once the browser has written all of it,
// which has lastWords near its end. When the browser exits or stalls, it takes what there is.
func (f *follower) awaitProfile(pattern, lastWords string) (*profile.Profile, error) {
	var size, tried int64
	for deadline := time.Now().Add(writePatience); ; time.Sleep(pollInterval) {
		final := f.exited() || time.Now().After(deadline)
		path, info := firstMatch(pattern)
		switch {
		case info == nil && final:
			return nil, errors.New("it wrote no file")
		case info == nil:
		case info.Size() != size && !final:
			size, deadline = info.Size(), time.Now().Add(writePatience)
		case final || size != tried && endsObject(path, size, lastWords):
			p, err := format.ReadFile(path)
			if err == nil || final {
				return p, err
			}
			// The file may have stopped at a brace by chance, but then not for long.
			tried, deadline = size, time.Now().Add(writePatience/8)
		}
	}
}

func firstMatch(pattern string) (string, os.FileInfo) {
	folder, name := filepath.Split(pattern)
	entries, _ := os.ReadDir(folder)
	for _, entry := range entries {
		if match, _ := filepath.Match(name, entry.Name()); match {
			info, _ := entry.Info()
			return folder + entry.Name(), info
		}
	}
	return "", nil
}

// endsObject spares reading a JSON file that is plainly unfinished.
func endsObject(path string, size int64, lastWords string) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	end := make([]byte, min(size, 256))
	_, err = file.ReadAt(end, size-int64(len(end)))
	return err == nil && bytes.HasSuffix(bytes.TrimSpace(end), []byte("}")) && bytes.Contains(end, []byte(lastWords))
}

// appendPages adds each thread from when it first ran a page's script. The rest, and
// the browser's own scripts, would bury the page's work.
func (f *follower) appendPages(p *profile.Profile) error {
	inPage, inScript := make([]bool, len(p.Stacks)), make([]bool, len(p.Stacks))
	for id := profile.StackID(1); int(id) < len(p.Stacks); id++ {
		function, parent := p.FunctionOf(id), p.Stacks[id].Parent
		isScript := function.Kind == profile.KindJS && p.File(function) != ""
		inScript[id] = inScript[parent] || isScript
		inPage[id] = inPage[parent] || isScript && !jstext.IsBrowsersOwn(p.File(function))
	}
	first := map[profile.ThreadID]time.Duration{}
	for i, stack := range slices.Backward(p.Samples.Stack) {
		if inPage[stack] {
			first[p.Samples.Thread[i]] = p.Samples.Time[i]
		}
	}
	options := appendOptions{start: p.Meta.Start, wall: f.opts.Wall, files: sourcemap.LocalFiles}
	if len(first) == 0 {
		f.rec.Builder().Note("The browser gave no samples of a page's JavaScript, so this profile shows its own work. " +
			"Firefox leaves out a process that is slow to answer, unless devtools.performance.recording.child.timeout_s is raised.")
	} else {
		options.keep = func(thread profile.ThreadID, at time.Duration, stack profile.StackID) bool {
			since, ranPage := first[thread]
			return ranPage && at >= since && (inPage[stack] || !inScript[stack])
		}
	}
	appendProfile(f.rec, p, options)
	f.pauses.drop(f.rec.Builder(), 0)
	return f.rec.Flush()
}
