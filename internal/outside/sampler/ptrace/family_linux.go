package ptrace

import (
	"bytes"
	"os"
	"strconv"
	"time"

	"golang.org/x/sys/unix"

	"github.com/jsprof/jsprof/internal/outside/sampler"
	"github.com/jsprof/jsprof/internal/system/proc"
)

type process struct {
	pid, parent int
	program     [3]uint64
	threads     int
	// busySince is its CPU time when it began its program.
	busySince time.Duration
}

// watch starts to watch a thread, and the process too if that is new.
func (s *Sampler) watch(task sampler.Task) (*thread, error) {
	if t := s.threads[task.TID]; t != nil {
		return t, nil
	}
	t := &thread{Task: task, running: true, stat: -1, schedule: -1, lookedAt: sampler.Now(), focused: task.TID == task.PID}
	now, alive := t.readStatus(s.text[:])
	if !alive {
		return nil, unix.ESRCH
	}
	// The schedule is read most often, so it is the first to stay open.
	for _, file := range []struct {
		fd    *int
		entry string
	}{{fd: &t.schedule, entry: "schedstat"}, {fd: &t.stat, entry: "stat"}} {
		if s.descriptors.Has(1) {
			*file.fd = t.open(file.entry)
		}
		if *file.fd >= 0 {
			s.descriptors.Take(1)
		}
	}
	t.process = s.processes[task.PID]
	if t.process == nil {
		t.process = &process{pid: task.PID, parent: now.parent, program: now.program}
		s.processes[task.PID] = t.process
	}
	t.name, t.process.threads = string(now.name), t.process.threads+1
	t.last, _ = t.readSchedule(s.text[:])
	s.threads[task.TID] = t
	return t, nil
}

// unwatch drops a thread that has ended.
func (s *Sampler) unwatch(t *thread) {
	s.drop(t)
	if s.mode.Running && !s.mode.Waiting && t.credit > 4*s.period {
		s.tell(sampler.Event{Kind: sampler.Unsampled, Weight: t.credit})
	}
	s.Put(&sampler.Event{Kind: sampler.Exited, Task: t.Task, Time: sampler.Now()})
}

func (s *Sampler) drop(t *thread) {
	for _, fd := range [...]int{t.stat, t.schedule} {
		if fd >= 0 {
			unix.Close(fd)
			s.descriptors.Give(1)
		}
	}
	delete(s.threads, t.TID)
	t.process.threads--
	if t.process.threads == 0 {
		delete(s.processes, t.PID)
	}
}

// watchProcess watches those of a process's threads that are new.
func (s *Sampler) watchProcess(pid int) error {
	known := s.processes[pid] != nil
	threads, err := proc.PID(pid).Threads()
	for _, tid := range threads {
		if _, failure := s.watch(sampler.Task{PID: pid, TID: int(tid)}); failure != nil {
			err = failure
		}
	}
	p := s.processes[pid]
	switch {
	case p == nil && (err == nil || os.IsNotExist(err)):
		return unix.ESRCH
	case p == nil:
		return err
	case known:
	case s.processes[p.parent] != nil && s.processes[p.parent].program == p.program:
		s.tell(sampler.Event{Kind: sampler.Started, Task: sampler.Task{PID: pid, TID: pid}, Parent: sampler.Task{PID: p.parent, TID: p.parent}})
	default:
		s.tell(sampler.Event{Kind: sampler.Attached, Task: sampler.Task{PID: pid}})
	}
	return nil
}

// births finds new threads and children. Ids are handed out in order, and
// /proc/loadavg ends with the latest, so one read shows whether there are any.
type births struct {
	fd      int
	latest  int
	sweptAt time.Duration
	// behind is set when ids were skipped.
	behind bool
	unseen []int
}

func (b *births) read(buffer []byte) int {
	text := bytes.TrimSpace(reread(b.fd, buffer))
	latest, _ := strconv.Atoi(string(text[bytes.LastIndexByte(text, ' ')+1:]))
	return latest
}

func (s *Sampler) followBirths(now time.Duration) {
	const mostAtOnce, sweepEvery = 256, time.Second
	b := &s.births
	latest := b.read(s.text[:])
	if latest < b.latest || latest > b.latest+mostAtOnce || latest == 0 {
		b.latest, b.behind = latest, true
	}
	// An id is taken a moment before its thread shows in /proc, so each gets a second look.
	retry := b.unseen
	b.unseen = nil
	for _, id := range retry {
		s.consider(id)
	}
	for ; b.latest < latest; b.latest++ {
		if !s.consider(b.latest + 1) {
			b.unseen = append(b.unseen, b.latest+1)
		}
	}
	b.behind = b.behind || len(retry) > 0
	if b.behind && now-b.sweptAt > sweepEvery {
		b.behind, b.sweptAt = false, now
		s.sweep()
	}
}

// consider watches a new thread if it belongs to the family, and says whether it exists.
func (s *Sampler) consider(id int) bool {
	if s.threads[id] != nil {
		return true
	}
	pid, parent, exists := proc.PID(id).Lineage()
	switch {
	case !exists:
	case s.processes[pid] != nil:
		if t, err := s.watch(sampler.Task{PID: pid, TID: id}); err == nil {
			t.credit = t.last.Ran
		}
	case s.processes[parent] != nil && pid != os.Getpid():
		if s.watchProcess(pid) == nil && s.threads[pid] != nil {
			s.threads[pid].credit = s.threads[pid].last.Ran
		}
	}
	return exists
}

// sweep looks at the family's own lists, for what the ids did not show.
func (s *Sampler) sweep() {
	for pid := range s.processes {
		_ = s.watchProcess(pid)
	}
	for _, t := range s.threads {
		children, _ := os.ReadFile(t.path("children"))
		for child := range bytes.FieldsSeq(children) {
			if id, err := strconv.Atoi(string(child)); err == nil {
				s.consider(id)
			}
		}
	}
}
