package switches

import (
	"bytes"
	_ "embed"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/jsprof/jsprof/internal/system/launch"
)

var (
	//go:embed preload/jsprof-bun.cjs
	bunPreload string
	//go:embed preload/jsprof-shell.js
	shellPreload string
)

// ExactOption has JavaScriptCore keep the origin of each instruction that it compiles.
const ExactOption = "alwaysGeneratePCToCodeOriginMap=1"

// EarlyBunExecutable returns the executable that Bun built, if a command runs one. It may follow a program such as env or taskset.
func EarlyBunExecutable(args []string) string {
	const earlyArgs = 8
	if i := slices.IndexFunc(args[:min(len(args), earlyArgs)], isBunExecutable); i >= 0 {
		return args[i]
	}
	return ""
}

// samplerOptions are JavaScriptCore's. Without the first, inlined functions get no samples.
func (c *Command) samplerOptions() []string {
	return []string{ExactOption, fmt.Sprint("sampleInterval=", c.Period.Microseconds())}
}

// Bun starts the sampler in every Bun process of the tree.
func (c *Command) Bun(direct bool) (err error) {
	if c.Helper, err = c.Spool.Install("jsprof-bun.cjs", bunPreload); err != nil {
		return err
	}
	var options []string
	for _, option := range c.samplerOptions() {
		options = append(options, "BUN_JSC_"+option)
	}
	if program := EarlyBunExecutable(c.Args); program != "" {
		c.Executable = readBunExecutable(program)
	}
	if direct && !c.bunAccepts(options) {
		return errors.New("this version of Bun refuses the options of JavaScriptCore's sampler; try bun --cpu-prof, and give its file to jsprof report")
	}
	c.Env = append(c.Env, options...)
	c.set("JSPROF_JSC_LOG", c.Spool.Path(BunLog))

	var flags []string
	// Unlike --preload, this variable does not show in the program's execArgv. An executable ignores it.
	if theirs := os.Getenv("BUN_INSPECT_PRELOAD"); c.Executable.Program == nil && (theirs == "" || theirs == c.Helper) {
		c.set("BUN_INSPECT_PRELOAD", c.Helper)
	} else {
		flags = append(flags, `"--preload=`+filepath.ToSlash(c.Helper)+`"`)
	}
	// `bun run` reads bunfig.toml late, and then replaces all other preloads by the file's.
	if config, _ := os.ReadFile("bunfig.toml"); c.Executable.Program == nil && bytes.Contains(config, []byte("preload")) {
		flags = append(flags, "-c")
	}
	if flags != nil {
		c.prepend("BUN_OPTIONS", strings.Join(flags, " "), " ")
	}
	return nil
}

// bunAccepts tries options once for each binary, since Bun does not start with one that it does not know.
func (c *Command) bunAccepts(options []string) bool {
	if c.Executable.Program != nil {
		return true // trying it would run the user's program
	}
	path, _ := launch.Find(c.Args[0])
	path, _ = filepath.Abs(path)
	info, err := os.Stat(path)
	if err != nil {
		return true // starting it will say what is wrong
	}
	folder := filepath.Dir(c.Helper)
	proof := filepath.Join(folder, fmt.Sprintf("accepted-%d-%d", info.Size(), info.ModTime().UnixNano()))
	if _, err := os.Stat(proof); err == nil {
		return true
	}
	probe := exec.Command(path, "--eval", "0")
	probe.Dir, probe.Env = folder, append([]string{"PATH=" + os.Getenv("PATH"), "SYSTEMROOT=" + os.Getenv("SYSTEMROOT")}, options...)
	if output, err := probe.CombinedOutput(); err != nil {
		return !bytes.Contains(output, []byte("BUN_JSC_"))
	}
	_ = os.WriteFile(proof, nil, 0o600) // without it the next run asks again
	return true
}

// ExactPositions spares a JavaScriptCore that is read from outside, in Bun or in its shell, all estimates.
func (c *Command) ExactPositions() { c.Env = append(c.Env, "BUN_JSC_"+ExactOption, "JSC_"+ExactOption) }

// Shell starts the sampler in the jsc shell, which runs its scripts in turn.
func (c *Command) Shell() (err error) {
	if c.Helper, err = c.Spool.Install("jsprof-shell.js", shellPreload); err != nil {
		return err
	}
	end := slices.Index(c.Args, "--")
	if end < 0 {
		end = len(c.Args)
	}
	if !slices.ContainsFunc(c.Args[1:end], func(arg string) bool { return !strings.HasPrefix(arg, "-") || strings.Contains(arg, "-file=") }) {
		return errors.New("jsc needs a script to profile, as in: jsprof record -- jsc app.js")
	}
	var before []string
	for _, option := range c.samplerOptions() {
		before = append(before, "--"+option)
	}
	before = append(before, "-e", "const JSPROF_PATH = "+strconv.QuoteToASCII(c.Spool.Path(ShellLog)), c.Helper)
	c.Args = slices.Concat(c.Args[:1], before, c.Args[1:end], []string{"-e", "globalThis[Symbol.for('jsprof')]()"}, c.Args[end:])
	return nil
}
