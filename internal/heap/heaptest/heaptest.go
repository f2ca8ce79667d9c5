// Package heaptest drives the programs of testdata/heap, and compares jsprof with Chrome DevTools' code. The tests and the benchmark share it.
package heaptest

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/jsprof/jsprof/internal/testenv"
)

// Paths below .tools.
const (
	DevTools   = "npm/heap/node_modules/chrome-devtools-mcp"
	TypeScript = "npm/programs/node_modules/typescript"
)

// Subject is a running program that obeys commands.
type Subject struct {
	*exec.Cmd
	input   io.WriteCloser
	answers *bufio.Reader
}

// Start runs a program, which is one of testdata/heap unless its path is absolute, and waits until it is ready. node is the runtime and its flags.
func Start(node []string, program string) (*Subject, error) {
	if !filepath.IsAbs(program) {
		program = testenv.Root("testdata", "heap", program)
	}
	args := slices.Concat(node[1:], []string{program, testenv.Root(".tools", TypeScript)})
	s := &Subject{Cmd: exec.Command(node[0], args...)}
	s.Stderr = os.Stderr
	s.input, _ = s.StdinPipe()
	output, _ := s.StdoutPipe()
	s.answers = bufio.NewReader(output)
	if err := s.Start(); err != nil {
		return nil, err
	}
	return s, s.Do("ping")
}

// Do runs a command to its end.
func (s *Subject) Do(command ...string) error {
	fmt.Fprintln(s.input, strings.Join(command, " "))
	if answer, err := s.answers.ReadString('\n'); answer != "done\n" {
		return fmt.Errorf("the program answered %q to %q: %w", answer, command, err)
	}
	return nil
}

// PID returns the process's id as an argument.
func (s *Subject) PID() string { return fmt.Sprint(s.Process.Pid) }

// Stop ends the program.
func (s *Subject) Stop() {
	_ = s.Process.Kill()
	_ = s.Wait()
}

// Report is what jsprof heap --json prints, and what devtools.mjs does.
type Report struct {
	Used, External        int64
	Stopped, Milliseconds float64
	Rows                  []Row
}

// Row is a class.
type Row struct {
	Name, Kind, Example         string
	Count, Self, Retained       int64
	CountChange, RetainedChange int64
	Path                        []string
}

// Class adds up the rows of a name. DevTools has one for each constructor of that name.
func (r *Report) Class(name string) (sum Row) {
	for _, row := range r.Rows {
		if row.Name == name {
			sum = Row{Name: name, Path: row.Path, Example: row.Example, Count: sum.Count + row.Count, Self: sum.Self + row.Self, Retained: sum.Retained + row.Retained}
		}
	}
	return sum
}

// ReportOf runs a command that prints a report.
func ReportOf(command *exec.Cmd) (*Report, error) {
	var complaints strings.Builder
	command.Stderr = &complaints
	text, err := command.Output()
	if err != nil {
		return nil, fmt.Errorf("%s: %w\n%s", command, err, &complaints)
	}
	report := &Report{}
	return report, json.Unmarshal(text, report)
}

// AskDevTools returns the command that has DevTools' code analyse a snapshot.
func AskDevTools(node, snapshot string) *exec.Cmd {
	return exec.Command(node, "--max-old-space-size=16000", testenv.Root("testdata", "heap", "devtools.mjs"), testenv.Root(".tools", DevTools), snapshot)
}

// Program is a command of programs.cjs, with the classes that it makes.
type Program struct {
	Command string
	Classes []string
}

// Programs returns the TypeScript compiler and a server with requests under way.
func Programs() []Program {
	return []Program{
		{Command: "typescript", Classes: []string{"NodeObject", "IdentifierObject", "TokenObject", "SymbolObject", "TypeObject", "SignatureObject", "SourceFileObject"}},
		{Command: "server", Classes: []string{"Order", "Line", "ServerResponse", "IncomingMessage", "ClientRequest", "Server", "Agent", "Socket"}},
	}
}
