//go:build !linux

package survey

import "errors"

// Processes fails on this system.
func Processes() ([]Process, error) {
	return nil, errors.New("running processes can be listed and attached to only on Linux; launch the program with 'jsprof record -- COMMAND'")
}

// Diagnose says what works on this system.
func Diagnose(pid int) []Finding {
	return []Finding{
		{Subject: "launching a command", Works: true, Detail: "through the engine's own sampler"},
		{Subject: "attaching", Needed: pid != 0, Detail: "that needs Linux", Fixes: []string{"start the program with --inspect and run: jsprof record --inspect URL"}},
	}
}
