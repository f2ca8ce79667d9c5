package main

import (
	"bufio"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"syscall"
	"time"

	"github.com/jsprof/jsprof/bench/internal/must"
	"github.com/jsprof/jsprof/internal/system/proc"
	"github.com/jsprof/jsprof/internal/testenv"
)

const chromium = "chromium"

// program is a script that calls up(), and then runs until it is killed. The library is a classic script that comes before.
type program struct{ library, text string }

func workload(name string) program {
	text := string(must.Get(os.ReadFile(testenv.Workload(name))))
	return program{text: "up(); " + regexp.MustCompile(`Date\.now\(\) \+ \d+`).ReplaceAllString(text, "Date.now() + 6e5")}
}

func compiler() program {
	read := func(path string) string {
		return string(must.Get(os.ReadFile(testenv.Root(".tools/npm/programs/node_modules", path))))
	}
	return program{library: read("typescript/lib/typescript.js"), text: fmt.Sprintf(`const text = %s;
function transpile() { return ts.transpileModule(text, { compilerOptions: { target: 'es2015' } }); }
function transpileForever() {
  transpile();
  up();
  for (;;) transpile();
}
transpileForever();`, must.Get(json.Marshal(read("acorn/dist/acorn.mjs"))))}
}

func write(name, text string) string {
	path := filepath.Join(folder, name)
	must.Get(0, os.WriteFile(path, []byte(text), 0o600))
	return path
}

// start returns what reads a command's output, and what ends it with all its children.
func start(command *exec.Cmd, user *syscall.Credential) (output *bufio.Reader, stop func()) {
	// The signal comes when the starting thread ends, and a probe ends the thread that it gets.
	runtime.LockOSThread()
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL, Credential: user}
	output = bufio.NewReader(must.Get(command.StdoutPipe()))
	must.Get(0, command.Start())
	return output, func() {
		_ = syscall.Kill(-command.Process.Pid, syscall.SIGKILL)
		_ = command.Wait()
	}
}

// with runs a program on the runtime at a path while use looks at it.
func with(path string, p program, use func(pid string)) {
	if path == chromium {
		inPage(p, use)
		return
	}
	script := "const up = () => console.log('up');\n"
	if p.library != "" {
		write("library.mjs", p.library+"\nexport default ts;")
		script += "import ts from './library.mjs';\n"
	}
	command := exec.Command(testenv.Root(".tools", path), write("main.mjs", script+p.text))
	switch filepath.Base(path) {
	case "deno":
		command.Args = slices.Insert(command.Args, 1, "run", "-A")
	case "workerd":
		// Only while it starts may a worker make code, and that has no time limit here.
		write("worker.js", p.library+"\nconst up = () => console.log('up');\n"+p.text)
		command.Args = []string{command.Path, "serve", write("config.capnp", testenv.WorkerdConfig)}
	}
	output, stop := start(command, nil)
	defer stop()
	must.Get(output.ReadString('\n'))
	use(strconv.Itoa(command.Process.Pid))
}

// inPage gives use the page's renderer, which is in its sandbox.
func inPage(p program, use func(pid string)) {
	server, up := testenv.ServePage(map[string]string{"library.js": p.library, "main.js": p.text}, "library.js", "main.js")
	defer server.Close()
	home := must.Get(os.MkdirTemp("", "jsprof-bench"))
	defer os.RemoveAll(home)
	// Chromium has no sandbox for root.
	var user *syscall.Credential
	if os.Geteuid() == 0 {
		const nobody = 65534
		user = &syscall.Credential{Uid: nobody, Gid: nobody}
		must.Get(0, os.Chown(home, nobody, nobody))
	}
	args := append(testenv.Chromium(home), server.URL)
	command := exec.Command(args[0], args[1:]...)
	command.Env = append(os.Environ(), "HOME="+home, "XDG_CACHE_HOME="+home)
	_, stop := start(command, user)
	defer stop()
	<-up
	// By then the browser has started, and the page's renderer is the one that has worked most.
	time.Sleep(1500 * time.Millisecond)
	renderers := slices.DeleteFunc(proc.PID(command.Process.Pid).Family(), func(member proc.PID) bool { return !member.IsRenderer() })
	use(fmt.Sprint(slices.MaxFunc(renderers, func(a, b proc.PID) int { return int(a.CPUTime() - b.CPUTime()) })))
}
