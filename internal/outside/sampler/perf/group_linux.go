package perf

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/jsprof/jsprof/internal/outside/sampler"
	"github.com/jsprof/jsprof/internal/system/proc"
)

// group is a pair of clocks on each CPU that run while any thread of a control group does. They take no
// descriptors for each thread, and cost less at each wake-up than a thread's own. They need privileges.
type group struct {
	folder string
	clocks []event
	// members are the processes whose events count.
	members map[int]bool
}

// UseGroup has Attach sample through the control group of a process, if that is allowed and the
// group holds no stranger who would pay for it. It reports whether it does.
func (s *Sampler) UseGroup(pid int) bool {
	folder := proc.PID(pid).Group("perf_event")
	if folder == "" || !holdsOnlyKin(folder, proc.PID(pid)) {
		return false
	}
	g := &group{folder: folder, members: map[int]bool{}}
	if s.coverGroup(g, s.shared) != nil {
		s.closeAll(g.clocks)
		return false
	}
	s.group = g
	s.copier.setPace(s.period, plan{shared: s.plan.shared, stackCopy: s.plan.stackCopy}.lasts(s.period))
	return true
}

// coverGroup opens a group's clocks on the CPUs of some rings.
func (s *Sampler) coverGroup(g *group, rings []*ring) error {
	fd, err := unix.Open(g.folder, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	for factor, bits := range map[float64]uint64{slowFactor: reportsChanges, fastFactor: 0} {
		attr := s.clockAttr(factor)
		attr.Config, attr.Bits = unix.PERF_COUNT_SW_CPU_CLOCK, attr.Bits|bits
		clocks, err := s.openAll(rings, attr, fd, unix.PERF_FLAG_PID_CGROUP)
		if err != nil {
			return err
		}
		g.clocks = append(g.clocks, clocks...)
	}
	return nil
}

// holdsOnlyKin reports whether a group and those below it hold the whole family of a process, and besides only jsprof and their ancestors.
func holdsOnlyKin(folder string, pid proc.PID) bool {
	family := pid.Family()
	kin := slices.Clone(family)
	for _, ancestor := range []proc.PID{pid, proc.Self()} {
		for ancestor > 0 && len(kin) < 1<<16 {
			_, parent, _ := ancestor.Lineage()
			kin, ancestor = append(kin, ancestor), proc.PID(parent)
		}
	}
	err := filepath.WalkDir(folder, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.IsDir() {
			return err
		}
		text, err := os.ReadFile(filepath.Join(path, "cgroup.procs"))
		for field := range strings.FieldsSeq(string(text)) {
			member, _ := strconv.Atoi(field)
			if !slices.Contains(kin, proc.PID(member)) {
				return fs.ErrExist
			}
			family = slices.DeleteFunc(family, func(other proc.PID) bool { return int(other) == member })
		}
		return err
	})
	return err == nil && len(family) == 0
}

// admit follows the members, and reports whether an event is one of theirs.
func (g *group) admit(e *sampler.Event) bool {
	switch {
	case e.PID == 0:
		// It is no process's, or one's in another PID namespace.
		return !e.HasStack() && e.Kind >= sampler.Note
	case e.Kind == sampler.Started && e.PID != e.Parent.PID:
		delete(g.members, e.PID)
		if g.members[e.Parent.PID] {
			g.members[e.PID] = true
		}
	}
	return g.members[e.PID]
}
