package live

import (
	"fmt"
	"os"

	"github.com/jsprof/jsprof/internal/outside/target"
	"github.com/jsprof/jsprof/profile"
)

// Counters implements [target.Counting].
func (p process) Counters(add target.Count) {
	var size, resident int64
	text, _ := os.ReadFile(p.Path("statm"))
	// A process on its way out has no memory.
	if _, err := fmt.Sscan(string(text), &size, &resident); err == nil && resident > 0 {
		add(profile.CounterResident, profile.Bytes, resident*int64(os.Getpagesize()))
	}
}
