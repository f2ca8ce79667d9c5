package calibrate

import (
	_ "embed"
	"encoding/json"
	"time"

	"github.com/jsprof/jsprof/internal/outside/target"
)

//go:embed twin.mjs
var twinText string

// Job is a script for a twin to compile.
type Job struct {
	Name string `json:"name"`
	Text string `json:"text"`
	// Parameters are nil unless the text is the body of a function, as a CommonJS module is.
	Parameters  []string `json:"parameters"`
	MayBeModule bool     `json:"mayBeModule"`
}

// Twin returns a probe that compiles every function of some scripts, with its positions, and then waits.
func (r Runtime) Twin(jobs []Job) target.Probe {
	p := r.Probe(twinText, "--no-lazy", "--no-enable-lazy-source-positions", "--no-flush-bytecode")
	list, _ := json.Marshal(jobs)
	// The slow stage waits for it, and the queue ahead of that stage holds ten seconds.
	p.Files["jobs.json"], p.Limit = string(list), 8*time.Second
	return p
}
