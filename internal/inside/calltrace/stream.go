package calltrace

import (
	"crypto/subtle"
	"fmt"
	"io"
	"net"
	"strings"
	"sync"
	"time"

	"github.com/jsprof/jsprof/profile"
)

const readSize = 256 << 10

// stream is the connection of one traced thread.
type stream struct {
	conn net.Conn

	mu sync.Mutex
	reader
	lastEvent time.Time
	ended     bool
}

// lastConnection is what jsprof's own connection says in place of the secret.
func lastConnection(secret string) string { return strings.ToLower(secret) }

// run reads the stream to its end. It reports whether this was the last connection.
func (s *stream) run(secret string) (last bool) {
	defer s.end()
	greeting := make([]byte, len(secret))
	if _, err := io.ReadFull(s.conn, greeting); err != nil || subtle.ConstantTimeCompare(greeting, []byte(secret)) == 0 {
		return string(greeting) == lastConnection(secret)
	}
	buffer := make([]byte, readSize)
	for held := 0; ; {
		n, err := s.conn.Read(buffer[held:])
		if err != nil {
			return false
		}
		used, ok := s.take(buffer[:held+n])
		if !ok {
			return false
		}
		held = copy(buffer, buffer[used:held+n])
	}
}

func (s *stream) take(data []byte) (used int, ok bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.lastEvent = time.Now()
	used, err := s.read(data)
	if err != nil {
		s.notes = append(s.notes, fmt.Sprintf("The trace of process %d was damaged, and ends early: %v.", s.thread.PID, err))
		s.exited = true
	}
	return used, err == nil
}

// cutOff ends a stream after what has already been sent.
func (s *stream) cutOff() {
	if conn, ok := s.conn.(*net.UnixConn); !ok || conn.CloseRead() != nil {
		_ = s.conn.SetReadDeadline(time.Now().Add(lingerTime))
	}
}

func (s *stream) end() {
	s.conn.Close()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.ended = true
	if s.tree == nil {
		return
	}
	if s.timed && !s.exited {
		s.elapse(time.Since(s.lastEvent)) // it was stuck in whatever is current
	}
	s.tree.End(time.Since(s.start))
	if s.isMain && !s.exited {
		s.notes = append(s.notes, "A process was killed, or ran on after the trace. Its last calls are missing.")
	}
}

// flush adds what has been read to a builder.
func (s *stream) flush(b *profile.Builder, addSource func(profile.Source) profile.SourceID) (traced, ended bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.tree != nil {
		s.tree.Flush(b, time.Since(s.start), addSource)
	}
	for _, note := range s.notes {
		b.Note(note)
	}
	s.notes = nil
	return s.tree != nil, s.ended
}
