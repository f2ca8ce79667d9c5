package calibrate

import (
	_ "embed"
	"encoding/json"
	"time"

	"github.com/jsprof/jsprof/internal/outside/target"
)

var (
	//go:embed twin.mjs
	twinText string
	//go:embed pagetwin.mjs
	pageTwinText string
)

// Job is a script for a twin to compile.
type Job struct {
	Name string `json:"name"`
	Text string `json:"text"`
	// Parameters are nil unless the text is the body of a function, as a CommonJS module is.
	Parameters []string `json:"parameters"`
	Module     bool     `json:"module"`
	Eval       bool     `json:"-"`
}

// Twin returns a probe that compiles every function of some scripts, with its positions, and then waits.
func (r Runtime) Twin(jobs []Job) target.Probe {
	list, _ := json.Marshal(jobs)
	files := map[string]string{ProbeFile: twinText, "jobs.json": string(list)}
	switch r {
	case Chromium:
		files[ProbeFile] = pageTwinText
	case Workerd:
		// It compiles each module that it is given, imported or not.
		files = map[string]string{ProbeFile: "import { MARK, wait } from './wait.mjs';\nfor (;;) wait(MARK);"}
		for _, job := range jobs {
			if job.Module {
				files[job.Name] = job.Text
			}
		}
	}
	p := r.probeOf(files, "--no-lazy", "--no-lazy-streaming", "--no-enable-lazy-source-positions", "--no-flush-bytecode")
	// The slow stage waits for it, and the queue ahead of that stage holds ten seconds.
	p.Limit = 8 * time.Second
	return p
}
