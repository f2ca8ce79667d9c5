package inside

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/jsprof/jsprof/internal/testenv"
)

// The subcommands that name files of jsprof's in a command's environment.
var preloading = map[string][]string{"trace": {"trace"}, "record": {"record", "--sampler", "engine"}}

func (s *scene) mustRun(args ...string) testenv.Result {
	s.Helper()
	result := testenv.Run(s, s.command(args...))
	if result.Status != 0 {
		s.Fatalf("%q: %+v", args, result)
	}
	return result
}

func (s *scene) under(subcommand []string, args ...string) testenv.Result {
	s.Helper()
	return s.mustRun(append(append(append([]string{s.jsprof}, subcommand...), "-o", "out.jsprof", "--"), args...)...)
}

func TestRuntimesStartInTheEnvironmentThatJSProfLeaves(t *testing.T) {
	for name, subcommand := range preloading {
		for _, cache := range []string{"usable", "not usable"} {
			t.Run(name+"/cache "+cache, func(t *testing.T) {
				s := newScene(t)
				if cache == "not usable" {
					s.env = append(s.env, "XDG_CACHE_HOME=/proc/none", "DENO_DIR="+s.dir+"/deno")
				}
				script := s.write("a.cjs", `new (require('node:worker_threads').Worker)(__dirname + '/worker.cjs');`)
				s.write("worker.cjs", `console.log('ran');`)
				left := s.under(subcommand, "sh", "-c", `node -e 'for (const end = Date.now() + 200; Date.now() < end; );' && env -0`).Stdout
				s.env = strings.Split(strings.TrimSuffix(left, "\x00"), "\x00")
				for _, runtime := range [][]string{{"node"}, {testenv.Node(t, "20")}, {testenv.Node(t, "26")}, {"bun"}, {"deno", "run", "-A"}} {
					if got := s.mustRun(append(runtime, script)...); got.Stdout != "ran\n" || got.Stderr != "" {
						t.Errorf("%q printed %.300q and %.300q", runtime, got.Stdout, got.Stderr)
					}
				}
			})
		}
	}
}

func TestDaemonStartsWorkersAndChildrenThroughoutTheEnd(t *testing.T) {
	const program = `const fs = require('fs'), { Worker, SHARE_ENV } = require('worker_threads'), { spawn, execSync } = require('child_process');
if (process.argv[2]) {
  process.on('exit', (code) => console.log('daemon exit', code));
  (async () => {
    for (let last = false; !last; ) {
      last = fs.existsSync('ended');
      for (const options of [{}, { env: SHARE_ENV }, { env: { ...process.env } }, { execArgv: [] }]) {
        await new Promise((resolve) => new Worker('1', { eval: true, ...options }).on('exit', resolve));
      }
      execSync('node -e 1');
    }
  })();
} else {
  const log = fs.openSync('log', 'w');
  spawn(process.execPath, [__filename, 'daemon'], { detached: true, stdio: ['ignore', log, log] }).unref();
  setTimeout(() => {}, Number(process.env.LINGER));
}`
	for name, subcommand := range preloading {
		// jsprof ends while the daemon boots, or while it starts its workers.
		for major, linger := range map[string]int{"20": 0, "24": 0, "22": 400, "26": 400} {
			t.Run(name+"/node"+major, func(t *testing.T) {
				s := newScene(t)
				s.env = append(s.env, fmt.Sprint("LINGER=", linger))
				s.under(subcommand, testenv.Node(t, major), s.write("daemon.cjs", program))
				s.write("ended", "")
				var log []byte
				for deadline := time.Now().Add(patience); len(log) == 0 && time.Now().Before(deadline); time.Sleep(50 * time.Millisecond) {
					log, _ = os.ReadFile(filepath.Join(s.dir, "log"))
				}
				if string(log) != "daemon exit 0\n" {
					t.Errorf("the daemon printed %q", log)
				}
			})
		}
	}
}

func TestRootsChildThatDropsItsRightsStarts(t *testing.T) {
	for name, subcommand := range preloading {
		t.Run(name, func(t *testing.T) {
			s := newScene(t)
			node, err := os.ReadFile(testenv.StaticNode(t, "24"))
			if err != nil {
				t.Fatal(err)
			}
			// Anyone but root can only name their own id.
			user := os.Geteuid()
			if user == 0 {
				user = 65534
			}
			if err := os.Chmod(s.dir, 0o711); err != nil {
				t.Fatal(err)
			}
			program := fmt.Sprintf(`require('child_process').execFileSync(process.execPath, ['-p', '"ran"'], { uid: %d, stdio: 'inherit' })`, user)
			if got := s.under(subcommand, s.write("node", string(node)), "-e", program); got.Stdout != "ran\n" {
				t.Errorf("%+v", got)
			}
		})
	}
}
