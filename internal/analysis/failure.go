package analysis

import (
	"fmt"

	"github.com/jsprof/jsprof/profile"
)

// An exit with an error is no crash, since a linter's verdict is one too. As a note it reaches every export.
const failureNote = "The program exited with status %d."

// FailureNote returns the note for a program's exit status, as a shell reports it; "" for success and for a signal.
func FailureNote(status int) string {
	const killedBase, signals = 128, 64
	if status == 0 || status > killedBase && status <= killedBase+signals {
		return ""
	}
	return fmt.Sprintf(failureNote, status)
}

// FailureStatus returns the status of a profile's [FailureNote], or 0 if it has none.
func FailureStatus(p *profile.Profile) (status int) {
	for _, note := range p.Notes {
		if _, err := fmt.Sscanf(note, failureNote, &status); err == nil {
			return status
		}
	}
	return 0
}
