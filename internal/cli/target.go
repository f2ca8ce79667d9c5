package cli

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/jsprof/jsprof/internal/cli/session"
	"github.com/jsprof/jsprof/internal/system/launch"
	"github.com/jsprof/jsprof/internal/system/proc"
)

// target is what record or trace was asked to profile. Exactly one field is set.
type target struct {
	command []string // a program and its arguments
	script  []string // a script and its arguments
	pid     int
	inspect string
}

// parse takes the arguments that follow the flags, which have set pid and inspect.
func (t *target) parse(c *cobra.Command, args []string) error {
	byPID, byURL := c.Flags().Changed("pid"), c.Flags().Changed("inspect")
	switch {
	case byPID && byURL, (byPID || byURL) && len(args) > 0:
		return usageError("name one thing to profile: a command, a script, --pid or --inspect")
	case byPID && t.pid <= 0:
		return usageError("--pid must be a positive number; jsprof ps lists processes")
	case byURL && t.inspect == "":
		return usageError("--inspect needs the address of an inspector, such as 127.0.0.1:9229")
	case byPID, byURL:
	case len(args) == 0:
		return usageError("nothing to profile; try: %s -- node app.js", c.CommandPath())
	case c.ArgsLenAtDash() == 0:
		t.command = args
	case !isRegularFile(args[0]) && isProgram(args[0]), isProgram(args[0]) && isBinary(args[0]):
		return usageError("put -- before a command: %s -- %s ...", c.CommandPath(), args[0])
	default:
		t.script = args
	}
	return nil
}

func isRegularFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}

func isProgram(name string) bool {
	_, err := launch.Find(name)
	return err == nil
}

func isBinary(path string) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	head := make([]byte, 64)
	n, _ := file.Read(head)
	return slices.Contains(head[:n], 0)
}

func (t *target) kind() session.Target {
	switch {
	case t.command != nil:
		return session.Command
	case t.script != nil:
		return session.Script
	default:
		return session.Attached
	}
}

// inputs returns every word of the command line that may name a file which the program reads.
func (t *target) inputs() []string {
	var paths []string
	if t.command != nil {
		if program, err := launch.Find(t.command[0]); err == nil {
			paths = append(paths, program)
		}
	}
	for _, arg := range slices.Concat(t.command, t.script) {
		// Node adds the extension, and an argument may be --flag=FILE or a line for a shell.
		paths = append(paths, arg, arg+".js")
		paths = append(paths, strings.FieldsFunc(arg, func(r rune) bool { return strings.ContainsRune("= \t\n;&|<()'\"", r) })...)
	}
	return paths
}

// program names the program and its script. Other arguments may be secrets.
func (t *target) program() string {
	switch {
	case t.script != nil:
		return t.script[0]
	case t.command != nil:
		command := withoutRunner(t.command)
		return strings.TrimSpace(filepath.Base(command[0]) + " " + proc.ScriptOf(command, isRegularFile))
	default:
		return ""
	}
}

// runners start the program of a package, which their next word names.
var runners = []string{"npx", "pnpx", "bunx", "npm exec", "npm x", "pnpm exec", "pnpm dlx", "yarn exec", "yarn dlx", "bun x"}

// withoutRunner gives "vite build" for "npx --yes vite@8 build". After any other flag, the next word may be its value.
func withoutRunner(command []string) []string {
	words := slices.Clone(command)
	words[0] = strings.TrimSuffix(strings.TrimSuffix(filepath.Base(words[0]), ".cmd"), ".exe")
	for n := 1; n < min(len(words), 3); n++ {
		if !slices.Contains(runners, strings.Join(words[:n], " ")) {
			continue
		}
		rest := words[n:]
		for len(rest) > 1 && slices.Contains([]string{"--", "-y", "--yes", "--no", "--no-install", "--bun", "-q", "--quiet", "--silent", "--offline"}, rest[0]) {
			rest = rest[1:]
		}
		if name := regexp.MustCompile(`^(?:@[\w.-]+/)?(\w[\w.-]*)(?:@[\w.^~-]+)?$`).FindStringSubmatch(rest[0]); name != nil {
			rest[0] = name[1]
			return rest
		}
	}
	return command
}
