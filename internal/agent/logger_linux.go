package agent

import (
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/jsprof/jsprof/internal/text/safetext"
)

// logger writes one line for each event. It is safe for concurrent use.
type logger struct {
	out   io.Writer
	mutex sync.Mutex
	last  map[string]time.Time
}

func (l *logger) printf(format string, args ...any) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	fmt.Fprintln(l.out, time.Now().Format(time.RFC3339), safetext.Line(fmt.Sprintf(format, args...)))
}

// rarely is printf for what can go on for hours: each format appears at most once a minute.
func (l *logger) rarely(format string, args ...any) {
	l.mutex.Lock()
	due := time.Since(l.last[format]) > time.Minute
	if due {
		if l.last == nil {
			l.last = map[string]time.Time{}
		}
		l.last[format] = time.Now()
	}
	l.mutex.Unlock()
	if due {
		l.printf(format, args...)
	}
}
