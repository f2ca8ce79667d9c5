package live

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/jsprof/jsprof/internal/outside/objfile"
	"github.com/jsprof/jsprof/internal/outside/sampler"
	"github.com/jsprof/jsprof/internal/outside/target"
	"github.com/jsprof/jsprof/internal/system/diskcache"
	"github.com/jsprof/jsprof/internal/system/proc"
)

// System implements [target.System].
type System struct{}

// Process implements [target.System].
func (System) Process(pid int) target.Target { return process{proc.PID(pid)} }

// Now implements [target.System].
func (System) Now() time.Duration { return sampler.Now() }

type process struct{ proc.PID }

func (p process) Mappings() []target.Mapping {
	mappings, _ := p.PID.Mappings()
	return mappings
}

func (p process) Threads() (tids []int) {
	threads, _ := p.PID.Threads()
	for _, tid := range threads {
		tids = append(tids, int(tid))
	}
	return tids
}

func (p process) ThreadName(tid int) (string, bool) {
	name, err := os.ReadFile(proc.PID(tid).Path("comm"))
	// Other errors, such as a lack of descriptors, say nothing of the thread.
	gone := errors.Is(err, fs.ErrNotExist) || errors.Is(err, unix.ESRCH)
	return strings.TrimSuffix(string(name), "\n"), !gone
}

func (p process) Role() string {
	worker, _ := p.Worker()
	return worker
}

func (p process) Files() target.Files {
	files, err := p.PID.Files()
	if err != nil {
		return func(string) (fs.File, error) { return nil, err }
	}
	return files.Open
}

func (p process) Binary(m target.Mapping) (*objfile.File, error) {
	if m.Path == proc.VDSO {
		return readVDSO()
	}
	file, err := p.OpenMapped(m)
	if err != nil {
		start := p.LoadAddress(m)
		loaded, failure := objfile.Loaded(func(b []byte, offset uint64) int { return p.ReadAt(b, start+offset) }, start)
		if failure != nil {
			return nil, fmt.Errorf("%w, and %w", err, failure)
		}
		return loaded, nil
	}
	defer file.Close()
	mapped, err := objfile.Map(file)
	var stat unix.Stat_t
	if err == nil && unix.Fstat(int(file.Fd()), &stat) == nil {
		mapped.UseCache(diskcache.Default(), fmt.Sprintf("%x-%x-%x", stat.Ino, stat.Size, stat.Ctim.Nano()))
	}
	return mapped, err
}

// readVDSO reads jsprof's own copy, which is every 64-bit process's and outlives the target.
func readVDSO() (*objfile.File, error) {
	self := proc.Self()
	mappings, err := self.Mappings()
	for _, m := range mappings {
		if m.Path == proc.VDSO {
			data := make([]byte, m.End-m.Start)
			return objfile.Parse(data[:self.ReadAt(data, m.Start)])
		}
	}
	return nil, fmt.Errorf("finding the vDSO: %w", err)
}
