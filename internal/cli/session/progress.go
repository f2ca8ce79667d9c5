package session

import (
	"context"
	"fmt"
	"os"
	"runtime"
	"sync/atomic"
	"time"

	"golang.org/x/term"

	"github.com/jsprof/jsprof/internal/system/launch"
	"github.com/jsprof/jsprof/internal/text/safetext"
)

// Terminal controls.
const (
	eraseLine    = "\r\x1b[K"
	saveTitle    = "\x1b[22;2t"
	setTitle     = "\x1b]2;%s\a"
	restoreTitle = "\x1b]2;\a\x1b[23;2t" // blank first, for a terminal that saves no titles
)

// progress is the status line.
type progress struct {
	samples atomic.Int64
	paused  atomic.Bool
}

// show updates the status until ctx is done. Unless jsprof has the terminal to
// itself, any cell may be the program's, so the status goes in the window's title.
func (p *progress) show(ctx context.Context, ownsTerminal bool, path string) {
	fd, kind := int(os.Stderr.Fd()), os.Getenv("TERM")
	if !term.IsTerminal(fd) || kind == "dumb" || kind == "linux" && !ownsTerminal || runtime.GOOS == "windows" && os.Getenv("WT_SESSION") == "" {
		return
	}
	begin, end := saveTitle, restoreTitle
	if ownsTerminal {
		begin, end = "", eraseLine
	}
	start, shown := time.Now(), false
	tick := time.NewTicker(500 * time.Millisecond)
	defer tick.Stop()
	for {
		select {
		case <-ctx.Done():
			if shown && launch.InForeground() {
				fmt.Fprint(os.Stderr, end)
			}
			return
		case <-tick.C:
		}
		if !launch.InForeground() {
			continue
		}
		if status := p.status(time.Since(start)); ownsTerminal {
			line := []rune(fmt.Sprintf("%s; Ctrl-C finishes %s", status, safetext.Line(path)))
			if width, _, err := term.GetSize(fd); err == nil && width > 0 {
				line = line[:min(len(line), width-1)]
			}
			fmt.Fprint(os.Stderr, eraseLine+string(line))
		} else {
			fmt.Fprint(os.Stderr, begin+fmt.Sprintf(setTitle, status))
		}
		begin, shown = "", true
	}
}

func (p *progress) status(elapsed time.Duration) string {
	state := "recording"
	if p.paused.Load() {
		state = "paused"
	}
	return fmt.Sprintf("jsprof: %s, %s, %d samples", state, elapsed.Truncate(time.Second), p.samples.Load())
}
