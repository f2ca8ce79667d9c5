package cli

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/term"

	"github.com/jsprof/jsprof/internal/analysis"
	"github.com/jsprof/jsprof/profile"
)

// worthFinding is the smallest growth, in percent, that runs go on for when no limit is given.
const worthFinding = 2

// recordingFlags make a recording that has a value.
var recordingFlags = map[string][]string{"wall": {"--wall"}, "alloc": {"--alloc"}, "await": {"--async"}}

// recordInTurn records each of two commands up to most times, until it is clear whether the total grew by more than limit percent.
func (in *input) recordInTurn(ctx context.Context, commands []string, most int, limit float64) (merged [2]*profile.Profile, paired *analysis.Paired, err error) {
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
	defer stop()
	folder, err := os.MkdirTemp("", "jsprof-diff")
	if err != nil {
		return merged, nil, err
	}
	defer os.RemoveAll(folder)
	paths := []string{filepath.Join(folder, "BEFORE.jsprof"), filepath.Join(folder, "AFTER.jsprof")}
	for paired = new(analysis.Paired); paired.Len() < most && !paired.Settled(limit); {
		if term.IsTerminal(int(os.Stderr.Fd())) {
			fmt.Fprintf(os.Stderr, "jsprof: recording pair %d of at most %d\n", paired.Len()+1, most)
		}
		for side, command := range commands {
			if err := recordCommandLine(ctx, command, paths[side], recordingFlags[in.filter.Value]); err != nil {
				return merged, nil, fmt.Errorf("the %s command %w", sideNames[side], err)
			}
		}
		pair, err := in.loadPair(paths)
		if err != nil {
			return merged, nil, err
		}
		paired.Add(pair[0], pair[1])
		// Merging as it goes keeps one copy of each script.
		for side, run := range pair {
			if merged[side] != nil {
				if run, err = profile.Merge(merged[side], run); err != nil {
					return merged, nil, err
				}
			}
			merged[side] = run
		}
	}
	return merged, paired, nil
}

// recordCommandLine runs jsprof record, and shows the program's output only if it fails.
func recordCommandLine(ctx context.Context, line, path string, flags []string) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	output, err := os.Create(path + ".log")
	if err != nil {
		return err
	}
	defer output.Close()
	command := exec.CommandContext(ctx, self, slices.Concat([]string{"record", "-o", path}, flags, []string{"--"}, commandWords(line))...)
	command.Stdout, command.Stderr = output, output
	command.Cancel = func() error {
		// record passes this signal on to its program.
		if command.Process.Signal(syscall.SIGTERM) != nil {
			return command.Process.Kill()
		}
		return nil
	}
	if err = command.Run(); ctx.Err() != nil {
		return errors.New("was interrupted")
	} else if err == nil {
		return nil
	}
	const shownBytes = 2000
	said, _ := os.ReadFile(output.Name()) // the status says enough
	if table := bytes.LastIndex(said, []byte("\njsprof: ")); table >= 0 && bytes.Contains(said[table:], []byte("\nSaved ")) {
		said = said[:table]
	}
	said = bytes.TrimSpace(said[max(0, len(said)-shownBytes):])
	return fmt.Errorf("failed (%w), so there is nothing to compare; its output ends:\n%s", err, cmp.Or(string(said), "(none)"))
}

// commandWords leaves the shell out where it can, so that record sees which runtime it starts.
func commandWords(line string) []string {
	words := strings.Fields(line)
	switch {
	case runtime.GOOS == "windows" && strings.ContainsAny(line, `"&|<>%^`):
		return []string{"cmd", "/c", line}
	case runtime.GOOS != "windows" && (strings.ContainsAny(line, "\"'`\\$&|;<>(){}[]*?~#!\n") || strings.Contains(words[0], "=")):
		return []string{"sh", "-c", line}
	default:
		return words
	}
}
