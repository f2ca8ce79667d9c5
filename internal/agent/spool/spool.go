// Package spool is a bounded queue of requests on disk, which outlasts outages and restarts.
// Several agents may share a folder: a request is locked while it is being sent.
package spool

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/jsprof/jsprof/internal/system/filelock"
)

const (
	namePattern = "%019d-%d-%d.request" // start, samples, a number that makes it unique
	// blockSize is what a file takes on disk at least.
	blockSize = 4096
	// maxInMemory bounds the requests that wait in memory because the disk refused them.
	maxInMemory = 8 << 20
)

// Limits bound a spool. The oldest requests make way.
type Limits struct {
	Bytes int64
	Age   time.Duration
}

// Reasons for which a spool drops a request.
const (
	Full       = "spool_full"
	TooOld     = "too_old"
	Unreadable = "unreadable"
)

// Request is one body to send.
type Request struct {
	// Start is when its interval began.
	Start   time.Time
	Samples int64
	Body    []byte
	// Tries and Failures are for the sender to count with. They do not outlast a restart, nor does Yields.
	Tries, Failures int
	// Yields lets all other requests go first, even later ones.
	Yields bool

	path string // empty if it is only in memory
	size int64
	lock *os.File
}

// Spool is safe for concurrent use.
type Spool struct {
	dir     string
	limits  Limits
	dropped func(reason string, samples int64)
	added   chan struct{}

	mutex           sync.Mutex
	queue           []*Request // without the ones that are taken
	count           int
	bytes, inMemory int64
}

// Open creates the folder if need be, and queues what is in it. It tells dropped of all that is given up.
func Open(dir string, limits Limits, dropped func(reason string, samples int64)) (*Spool, error) {
	s := &Spool{dir: dir, limits: limits, dropped: dropped, added: make(chan struct{}, 1)}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	for _, entry := range entries {
		var start, samples, unique int64
		name, partial := strings.CutSuffix(entry.Name(), ".partial")
		_, parseErr := fmt.Sscanf(name, namePattern, &start, &samples, &unique)
		info, err := entry.Info()
		path := filepath.Join(dir, entry.Name())
		switch {
		case parseErr != nil || name != fmt.Sprintf(namePattern, start, samples, unique) || err != nil || !info.Mode().IsRegular():
		case !partial:
			s.push(&Request{Start: time.Unix(0, start), Samples: samples, path: path, size: onDisk(info.Size())})
		case time.Since(info.ModTime()) > time.Minute:
			os.Remove(path)
		}
	}
	s.trim()
	return s, nil
}

func onDisk(size int64) int64 { return (size/blockSize + 1) * blockSize }

// Add queues a request. If it returns an error, the request waits in memory.
func (s *Spool) Add(r Request) error {
	path := filepath.Join(s.dir, fmt.Sprintf(namePattern, r.Start.UnixNano(), r.Samples, time.Now().UnixNano()))
	r.size = onDisk(int64(len(r.Body)))
	err := os.WriteFile(path+".partial", r.Body, 0o600)
	if err == nil {
		err = os.Rename(path+".partial", path)
	}
	if err == nil {
		r.path, r.Body = path, nil
	} else {
		os.Remove(path + ".partial")
	}
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.push(&r)
	s.trim()
	select {
	case s.added <- struct{}{}:
	default:
	}
	return err
}

// Added receives a value after a request was added.
func (s *Spool) Added() <-chan struct{} { return s.added }

// Size returns how many requests are not yet done with, and the space that they take.
func (s *Spool) Size() (requests int, bytes int64) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return s.count, s.bytes
}

func (s *Spool) push(r *Request) {
	s.queue = append(s.queue, r)
	s.account(r, 1)
}

func (s *Spool) account(r *Request, sign int64) {
	s.count, s.bytes = s.count+int(sign), s.bytes+sign*r.size
	if r.path == "" {
		s.inMemory += sign * r.size
	}
}

// trim looks only at the front, so that emptying a long queue takes linear time.
func (s *Spool) trim() {
	// A request that failed may have gone to the back, so the oldest can be anywhere.
	for len(s.queue) > 0 {
		oldest := slices.MinFunc(s.queue, func(a, b *Request) int { return a.Start.Compare(b.Start) })
		reason := TooOld
		if time.Since(oldest.Start) <= s.limits.Age {
			if reason = Full; s.bytes <= s.limits.Bytes {
				break
			}
		}
		s.drop(oldest, reason)
		s.queue = slices.DeleteFunc(s.queue, func(r *Request) bool { return r == oldest })
	}
	if s.inMemory > maxInMemory {
		s.queue = slices.DeleteFunc(s.queue, func(r *Request) bool {
			excess := r.path == "" && s.inMemory > maxInMemory
			if excess {
				s.drop(r, Full)
			}
			return excess
		})
	}
}

func (s *Spool) drop(r *Request, reason string) {
	// If the file is gone, another agent has dealt with it.
	if s.account(r, -1); r.path == "" || !errors.Is(os.Remove(r.path), fs.ErrNotExist) {
		s.dropped(reason, r.Samples)
	}
	r.Body = nil
}

// Take returns the next request with its body, or nil. The caller passes it to Done or Keep.
func (s *Spool) Take() *Request {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	for s.trim(); len(s.queue) > 0; {
		next := max(slices.IndexFunc(s.queue, func(r *Request) bool { return !r.Yields }), 0)
		r := s.queue[next]
		s.queue = slices.Delete(s.queue, next, next+1)
		err := r.load()
		if err == nil {
			return r
		}
		r.unload()
		switch {
		case errors.Is(err, errTaken):
			s.account(r, -1)
		case errors.Is(err, syscall.EMFILE), errors.Is(err, syscall.ENFILE):
			// The request is not at fault, and gets another turn when the next is added.
			s.queue = append(s.queue, r)
			return nil
		default:
			s.drop(r, Unreadable)
		}
	}
	return nil
}

var errTaken = errors.New("another agent is sending it")

func (r *Request) load() (err error) {
	if r.path == "" {
		return nil
	}
	if r.lock, err = os.Open(r.path); err != nil {
		return err
	}
	if !filelock.Try(r.lock) {
		return errTaken
	}
	// Whoever held the lock may have sent and removed it.
	if _, err := os.Stat(r.path); err != nil {
		return err
	}
	if r.Body, err = io.ReadAll(r.lock); err == nil && len(r.Body) == 0 {
		err = io.ErrUnexpectedEOF // what a power cut leaves
	}
	return err
}

func (r *Request) unload() {
	if r.lock != nil {
		r.lock.Close()
		r.lock, r.Body = nil, nil
	}
}

// Done removes a request that was taken.
func (s *Spool) Done(r *Request) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.account(r, -1); r.path != "" {
		os.Remove(r.path)
	}
	r.unload()
}

// Keep puts a request back: at the front or, to give the others a turn, at the end.
func (s *Spool) Keep(r *Request, atFront bool) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	r.unload()
	at := len(s.queue)
	if atFront {
		at = 0
	}
	s.queue = slices.Insert(s.queue, at, r)
}
