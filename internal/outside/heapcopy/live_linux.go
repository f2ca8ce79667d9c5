package heapcopy

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"

	"github.com/jsprof/jsprof/internal/heap/graph"
	"github.com/jsprof/jsprof/internal/heap/originals"
	"github.com/jsprof/jsprof/internal/heap/scratch"
	"github.com/jsprof/jsprof/internal/outside/image"
	"github.com/jsprof/jsprof/internal/outside/sampler/ptrace"
	"github.com/jsprof/jsprof/internal/outside/target"
	"github.com/jsprof/jsprof/internal/outside/v8/reach"
	"github.com/jsprof/jsprof/internal/outside/v8/spaces"
	"github.com/jsprof/jsprof/internal/sourcemap"
	"github.com/jsprof/jsprof/internal/system/proc"
)

// Copy is a process's heaps in a private file.
type Copy struct {
	heaps *reach.Heaps
	plan  scratch.Plan
	// stopped is the sum of all stops, of which all but the last are very short.
	stopped time.Duration

	pid    proc.PID
	files  sourcemap.Files
	file   *os.File
	mapped []byte
	used   int
}

// ErrExited means that the process ended before its heap was copied.
var ErrExited = errors.New("it exited before its heap was copied")

var errOutgrown = errors.New("its heap grows faster than room can be made for a copy")

// Take copies the heaps of a process, within the room that measure reports. The copy must be closed.
func Take(ctx context.Context, pid int, measure func() scratch.Room) (*Copy, error) {
	c := &Copy{pid: proc.PID(pid)}
	if files, err := c.pid.Files(); err == nil {
		c.files = files.Open
	}
	err := c.take(ctx, measure)
	if err == nil {
		c.keepReadOnlySpace()
		err = c.pid.CheckReadable()
	}
	if err == nil {
		return c, nil
	}
	c.Close()
	if errors.Is(c.pid.CheckReadable(), unix.ESRCH) {
		err = ErrExited
	}
	return nil, err
}

func (c *Copy) take(ctx context.Context, measure func() scratch.Room) error {
	mappings, err := c.pid.DataMappings()
	if err != nil {
		return err
	}
	var ranges []spaces.Range
	for _, m := range mappings {
		ranges = append(ranges, spaces.Range{Start: m.Start, End: m.End})
	}
	all, err := find(c.pid, ranges)
	if err != nil {
		return err
	}
	const patience, pause = time.Minute, 2 * time.Millisecond
	err = errOutgrown
	for start := time.Now(); time.Since(start) < patience && ctx.Err() == nil; time.Sleep(pause) {
		if errors.Is(err, errOutgrown) {
			if err := c.prepare(all, measure); err != nil {
				return err
			}
		}
		if err = errCollecting; all.collecting() {
			continue
		}
		var held time.Duration
		held, err = ptrace.Hold(int(c.pid), func(threads []target.Thread) error {
			return scratch.Run(func() error { return c.copyStopped(all, threads) })
		})
		c.stopped += held
		if !errors.Is(err, errCollecting) && !errors.Is(err, errOutgrown) && !errors.Is(err, spaces.ErrChanged) {
			return err
		}
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	return fmt.Errorf("after trying for a minute, %w", err)
}

// prepare makes the file, and unless room is tight its pages too, so that the stop is spent on copying alone.
func (c *Copy) prepare(all isolates, measure func() scratch.Room) (err error) {
	c.Close()
	var size int64
	for _, i := range all {
		for _, space := range i.Spaces() {
			size += int64(max(space.Committed, space.Used))
		}
	}
	spare := size/8 + 16<<20
	if c.plan, err = measure().Plan(size); err != nil {
		return err
	}
	if c.file, err = scratch.NewFile(c.plan.Space.Dir, size+spare); err != nil {
		return err
	}
	if c.mapped, err = scratch.Map(c.file, int(size+spare), true); err != nil || c.plan.Tight {
		return err
	}
	return inParallel(int(size/batchSize)+1, func(n int) error {
		scratch.FaultIn(c.mapped[n*batchSize:][:batchSize])
		return nil
	})
}

// batchSize is how much is copied before it is written out, when room is tight.
const batchSize = 8 << 20

// piece is a part of a page, and its place in the file.
type piece struct {
	from   uint64
	offset int
	size   int
}

func (c *Copy) copyStopped(all isolates, threads []target.Thread) (err error) {
	if c.heaps, err = all.survey(threads); err != nil {
		return err
	}
	// Readers fetch whole pages of the machine's.
	const line = 4096
	var pieces []piece
	var segments []image.Segment
	used := 0
	for _, page := range c.heaps.Pages {
		start := page.Start &^ (line - 1)
		size := int((page.End+line-1)&^(line-1) - start)
		if used+size > len(c.mapped) {
			return errOutgrown
		}
		segments = append(segments, image.Segment{Start: start, Bytes: c.mapped[used : used+size]})
		for done := 0; done < size; done += batchSize {
			pieces = append(pieces, piece{from: start + uint64(done), offset: used + done, size: min(size-done, batchSize)})
		}
		used += size
	}
	c.heaps.Memory, c.used = &image.Image{Rest: c.pid}, used
	c.heaps.Memory.Add(segments...)
	if c.plan.Tight {
		return c.copyThroughDisk(pieces)
	}
	return inParallel(len(pieces), func(n int) error { return c.read(pieces[n], c.mapped[pieces[n].offset:]) })
}

func (c *Copy) read(p piece, into []byte) error {
	if c.pid.ReadAt(into[:p.size], p.from) < p.size {
		return fmt.Errorf("cannot copy its page at %#x; is the disk of %s full?", p.from, c.plan.Space.Dir)
	}
	return nil
}

// copyThroughDisk keeps at most two batches in the page cache, which is as slow as the disk.
func (c *Copy) copyThroughDisk(pieces []piece) error {
	buffer, fd, written := make([]byte, batchSize), int(c.file.Fd()), 0
	for _, p := range pieces {
		if err := c.read(p, buffer); err != nil {
			return err
		}
		if _, err := c.file.WriteAt(buffer[:p.size], int64(p.offset)); err != nil {
			return fmt.Errorf("cannot write its copy in %s: %w", c.plan.Space.Dir, errors.Unwrap(err))
		}
		if end := p.offset + p.size; end-written >= batchSize {
			// This waits for the batch before, and starts to write this one.
			_ = unix.SyncFileRange(fd, 0, int64(end), unix.SYNC_FILE_RANGE_WAIT_BEFORE|unix.SYNC_FILE_RANGE_WRITE)
			_ = unix.Fadvise(fd, 0, int64(written), unix.FADV_DONTNEED)
			written = end
		}
	}
	return nil
}

// inParallel gives each of a few threads a run of the jobs. More would only wait for memory.
func inParallel(jobs int, do func(n int) error) error {
	var group errgroup.Group
	threads := min(runtime.GOMAXPROCS(0), 4)
	for thread := range threads {
		group.Go(func() (err error) {
			for n := jobs * thread / threads; n < jobs*(thread+1)/threads && err == nil; n++ {
				err = do(n)
			}
			return err
		})
	}
	return group.Wait()
}

// keepReadOnlySpace copies the chunks that have V8's own maps and names, so that the process may now end. They never change.
func (c *Copy) keepReadOnlySpace() {
	const most = 64
	var chunks []uint64
	for _, root := range c.heaps.Roots[0].Engine {
		chunk := root.Address() &^ (spaces.ChunkSize - 1)
		if len(chunks) < most && !slices.Contains(chunks, chunk) && c.heaps.Memory.From(chunk) == nil && c.heaps.Memory.From(root.Address()) == nil {
			chunks = append(chunks, chunk)
			content := make([]byte, spaces.ChunkSize)
			c.heaps.Memory.Add(image.Segment{Start: chunk, Bytes: content[:c.pid.ReadAt(content, chunk)]})
		}
	}
}

// Graph returns the graph of the copy, and can be called once. It must be called within [scratch.Run].
func (c *Copy) Graph(withValues bool) (*graph.Graph, error) {
	if c.plan.Tight {
		c.plan.Space.KeepClean(c.mapped)
	}
	g, err := c.heaps.Graph(c.plan.Space, withValues)
	if err != nil {
		return nil, err
	}
	g.Stopped = c.stopped
	c.applySourceMaps(g)
	if c.plan.Tight {
		g.Notes = append(g.Notes, "Memory was short, so the copy went straight to the disk, which made the stop longer.")
	}
	if !withValues {
		c.plan.Space.Reuse(c.mapped[:c.used])
	}
	return g, nil
}

// applySourceMaps leaves out those that there may be no memory for.
func (c *Copy) applySourceMaps(g *graph.Graph) {
	// A map and its index take some times the size of its script.
	const times = 32
	all := len(g.Scripts)
	g.Scripts = slices.DeleteFunc(g.Scripts, func(s *graph.Script) bool { return times*int64(len(s.Text)) > c.plan.Spare })
	if len(g.Scripts) < all {
		g.Notes = append(g.Notes, "Memory was too short for some source maps, so their code has its generated names and lines.")
	}
	originals.Apply(g, c.files)
}

// Close frees the copy, and all that was made in its space.
func (c *Copy) Close() {
	if c.plan.Space != nil {
		c.plan.Space.Close()
	}
	if c.mapped != nil {
		scratch.Unmap(c.mapped)
	}
	c.file.Close()
	c.mapped, c.file = nil, nil
}
