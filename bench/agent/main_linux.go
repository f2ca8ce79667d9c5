// Command agent measures jsprof agent beside many mostly idle Node.js processes and a
// busy one, all in a PID namespace of their own, sending to a server on loopback.
//
//	go run ./bench/agent -jsprof ./jsprof -duration 30m -outage 10m
//
// With -outage the server then answers 503 for that long, and the agent is killed and restarted half way.
package main

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/jsprof/jsprof/bench/internal/must"
	"github.com/jsprof/jsprof/internal/system/proc"
	"github.com/jsprof/jsprof/internal/testenv"
)

const idleProgram = `require('http').createServer().listen(0, '127.0.0.1');
setInterval(() => JSON.stringify(process.cpuUsage()), 1000);`

var busyPrograms = map[string]string{
	"service": `const orders = Array.from({length: 500}, (_, id) => ({id, customer: 'c' + id * 7919 % 101, lines: [id % 7, id % 11, id % 13]}));
function total(order) { return order.lines.reduce((sum, n) => sum + n * 1.2, 0); }
function handle(body) { return JSON.stringify(JSON.parse(body).filter(o => /^c\d*[0-6]$/.test(o.customer)).sort((a, b) => total(a) - total(b))); }
(function turn() { handle(JSON.stringify(orders)); setImmediate(turn); })();`,
	"typescript": `const ts = require(process.env.MODULES + '/typescript');
const text = require('fs').readFileSync(process.env.MODULES + '/typescript/lib/typescript.d.ts', 'utf8');
(function turn() { ts.transpileModule(text, {}); setImmediate(turn); })();`,
}

var (
	binary   = flag.String("jsprof", "./jsprof", "the binary to measure")
	idle     = flag.Int("idle", 50, "mostly idle processes")
	busy     = flag.String("busy", "service", "the busy process: service, typescript or none")
	warmUp   = flag.Duration("warm-up", 20*time.Second, "time before measuring starts")
	duration = flag.Duration("duration", time.Minute, "time to measure, reported in six parts")
	outage   = flag.Duration("outage", 0, "length of the outage")
)

func start(args ...string) *exec.Cmd {
	command := exec.Command(args[0], args[1:]...)
	command.Env, command.Stderr = []string{"MODULES=" + testenv.Root(".tools/npm/programs/node_modules")}, os.Stderr
	return must.Get(command, command.Start())
}

func main() {
	flag.Parse()
	if os.Getpid() != 1 {
		again := testenv.InPIDNamespace(os.Args...)
		again.Stdout, again.Stderr = os.Stdout, os.Stderr
		must.Get(0, again.Run())
		return
	}
	dir := must.Get(os.MkdirTemp("", "bench-agent"))
	defer os.RemoveAll(dir)
	node := func(name, text string) *exec.Cmd {
		must.Get(0, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
		return start(testenv.Root(".tools/npm/nodes/node_modules/node24/bin/node"), filepath.Join(dir, name))
	}
	var targets []*exec.Cmd
	for i := range *idle {
		targets = append(targets, node(fmt.Sprintf("idle%d.js", i), idleProgram))
	}
	if *busy != "none" {
		targets = append(targets, node("busy.js", busyPrograms[*busy]))
	}
	server := newServer()
	startAgent := func() *exec.Cmd {
		return start(append([]string{*binary, "agent", "--otlp", server.URL, "--spool", dir}, flag.Args()...)...)
	}
	agent := startAgent()
	time.Sleep(*warmUp)
	fmt.Printf("the agent used %v of CPU time in its first %v\n", cpuTime(agent).Round(time.Millisecond), *warmUp)
	measure(agent, targets, server)
	if *outage > 0 {
		server.down.Store(true)
		time.Sleep(*outage / 2)
		must.Get(0, agent.Process.Kill())
		startAgent()
		time.Sleep(*outage / 2)
		server.down.Store(false)
		time.Sleep(time.Minute)
		fmt.Printf("after an outage of %v with a kill -9: %s\n", *outage, server.coverage())
	}
}

func cpuTime(commands ...*exec.Cmd) (total time.Duration) {
	for _, command := range commands {
		threads, _ := proc.PID(command.Process.Pid).Threads()
		for _, thread := range threads {
			var running time.Duration
			text, _ := os.ReadFile(proc.PID(command.Process.Pid).Path(fmt.Sprintf("task/%d/schedstat", thread)))
			if _, err := fmt.Sscan(string(text), &running); err == nil {
				total += running
			}
		}
	}
	return total
}

func measure(agent *exec.Cmd, targets []*exec.Cmd, server *server) {
	const parts = 6
	fmt.Println("    time  agent CPU  targets' CPU  resident (own, of files)  peak    sent")
	for part := range parts {
		began, own, theirs, sent := time.Now(), cpuTime(agent), cpuTime(targets...), server.bytes.Load()
		time.Sleep(*duration / parts)
		elapsed := time.Since(began).Seconds()
		megabytes := func(field string) (n int) {
			_, _ = fmt.Fscan(strings.NewReader(proc.PID(agent.Process.Pid).Status(field)), &n)
			return n >> 10
		}
		fmt.Printf("%8v  %8.2f%%  %11.1f%%  %5d MB (%3d, %3d)       %4d MB  %.0f B/s\n", *duration/parts*time.Duration(part+1),
			100*(cpuTime(agent)-own).Seconds()/elapsed, 100*(cpuTime(targets...)-theirs).Seconds()/elapsed,
			megabytes("VmRSS"), megabytes("RssAnon"), megabytes("RssFile"), megabytes("VmHWM"), float64(server.bytes.Load()-sent)/elapsed)
	}
}
