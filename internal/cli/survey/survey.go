// Package survey finds the JavaScript processes on a machine, and what stands in the way of profiling them.
package survey

import "os"

// SubjectFlag makes jsprof doctor call [BeSubject].
const SubjectFlag = "be-subject"

// BeSubject keeps a CPU busy until standard input ends. It prints a line once it does.
func BeSubject() {
	go func() {
		_, _ = os.Stdout.WriteString("\n")
		for { //nolint:staticcheck // there must be something to sample
		}
	}()
	_, _ = os.Stdin.Read(make([]byte, 1))
}

// Process is a process that runs JavaScript.
type Process struct {
	PID     int    `json:"pid"`
	Parent  int    `json:"ppid"`
	User    string `json:"user"`
	Runtime string `json:"runtime"`
	// Engine is the version of V8, where it can be read.
	Engine string `json:"engine,omitzero"`
	// CPU is the share of one processor that it used just now, in percent.
	CPU        float64 `json:"cpu"`
	Executable string  `json:"executable,omitzero"`
	// Script is the only argument that is shown, since others may be secrets.
	Script string `json:"script,omitzero"`
	// Worker tells apart the processes that pm2 or a cluster runs from one script.
	Worker string `json:"worker,omitzero"`
	// Attachable says whether record, top and dump work on it, and Problem why not.
	Attachable bool   `json:"attachable"`
	Problem    string `json:"problem,omitzero"`
}

// Finding is the state of one thing that jsprof can do.
type Finding struct {
	Subject string
	Works   bool
	// Needed is set if nothing can be profiled without it.
	Needed bool
	// Detail says what was found, and Fixes what to do about it, in each setting.
	Detail string
	Fixes  []string
}
