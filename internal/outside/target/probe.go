package target

import (
	"errors"

	"github.com/jsprof/jsprof/internal/system/probe"
)

// Probe is a small program for a target's own runtime, whose frames and objects are known in advance.
type Probe = probe.Probe

// Probing is a [Target] whose program can be started again.
type Probing interface {
	// Prober returns one for the file behind a mapping. Unless mayRun is set, it has only what earlier runs stored.
	Prober(m Mapping, buildID string, mayRun bool) Prober
}

// Prober lets an engine learn the layout of a binary that does not describe itself.
type Prober interface {
	// Run starts the target's program on a probe, calls look, and ends the program. It refuses where the probe would
	// have rights or reach that the target lacks. Only the engine can know whether the program would start the user's
	// application in place of the probe, so it must rule that out first.
	Run(p Probe, look func(Probed) error) error
	// Load returns what was stored for this build under a name, or nil. A name is a plain word, with the format's version.
	Load(name string) []byte
	Store(name string, data []byte)
}

// Probed is a probe that runs. Its methods fail once the time limit has passed.
type Probed interface {
	Target
	// ReadLine returns the next line of its standard output, and WriteLine adds one to its input.
	ReadLine() (string, error)
	WriteLine(line string) error
	// Stop stops all its threads until Resume, and returns where the main one is and its stack from sp on.
	// If the probe spins, that is any thread that runs, and the Target becomes that one's process.
	Stop() (pc, sp uint64, stack []byte, err error)
	Resume()
}

// ErrNoProbes is what a [Prober] answers that may run nothing.
var ErrNoProbes = errors.New("only 'jsprof record', 'top' and 'dump' run a program to learn its layout; once one has, the result is kept for this user")

// ErrConfined is what one answers for a process that is more confined than a probe would be.
var ErrConfined = probe.ErrConfined

// NoProber runs nothing and keeps nothing.
type NoProber struct{}

// Run implements [Prober].
func (NoProber) Run(Probe, func(Probed) error) error { return ErrNoProbes }

// Load implements [Prober].
func (NoProber) Load(string) []byte { return nil }

// Store implements [Prober].
func (NoProber) Store(string, []byte) {}
