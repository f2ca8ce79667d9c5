package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/jsprof/jsprof/internal/system/proc"
	"github.com/jsprof/jsprof/internal/testenv"
	"github.com/jsprof/jsprof/profile"
)

func TestInputOutputAndStatusAreTheProgramsOwn(t *testing.T) {
	eachSampler(t, func(t *testing.T, s setting) {
		command := s.jsprof(t, "record", "-o", filepath.Join(scratch(t), "out.jsprof"), "--", s.node(t), "-e",
			`console.log(require('fs').readFileSync(0, 'utf8'), process.execArgv.length, process.env.NODE_OPTIONS); process.exitCode = 42`)
		command.Stdin = strings.NewReader("typed")
		if got := testenv.Run(t, command); got.Stdout != "typed 2 undefined\n" || got.Status != 42 {
			t.Errorf("%+v", got)
		}
	})
}

func TestPerfNeverStopsOrTracesTheTarget(t *testing.T) {
	const program = `
const read = (field) => require('fs').readFileSync('/proc/thread-self/status', 'utf8').match(field + ':\\s*(\\d+)')[1];
let traced = 0;
const before = read('\nvoluntary_ctxt_switches');
for (const end = Date.now() + 500; Date.now() < end; ) traced += read('TracerPid') > 0;
console.log(traced, read('\nvoluntary_ctxt_switches') - before);`
	var traced, sleeps int
	r := unprivileged.of("24").run(t, "--single-threaded", "-e", program)
	// Each stop would be one sleep. A few come from locks in the kernel.
	if _, err := fmt.Sscan(r.Stdout, &traced, &sleeps); err != nil || traced != 0 || sleeps > len(r.samples)/4 {
		t.Errorf("traced %d times and put to sleep %d times in %d samples (%v)", traced, sleeps, len(r.samples), err)
	}
}

func TestDeathOfTheTargetLeavesAWholeProfile(t *testing.T) {
	eachSampler(t, func(t *testing.T, s setting) {
		for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGKILL} {
			path := filepath.Join(scratch(t), "out.jsprof")
			jsprof := start(t, s.jsprof(t, "record", "-o", path, "--", s.node(t), "-e", spinning))
			pid := jsprof.number(t)
			awaitSamples(t, path, "spin")
			time.Sleep(200 * time.Millisecond)
			if signal == syscall.SIGINT {
				pid = -jsprof.Process.Pid // as Ctrl-C does
			}
			killed := time.Now()
			if err := syscall.Kill(pid, signal); err != nil {
				t.Fatal(err)
			}
			status, r := jsprof.status(), load(t, path)
			if status != 128+int(signal) && jsprof.ProcessState.Sys().(syscall.WaitStatus).Signal() != signal {
				t.Errorf("%v: jsprof ended with %v", signal, jsprof.ProcessState)
			}
			if lacks := killed.Sub(r.Meta.Start) - r.samples[len(r.samples)-1].time; lacks > 150*time.Millisecond || r.noted("cut") {
				t.Errorf("%v: the profile lacks the last %v; notes %q", signal, lacks, r.Notes)
			}
		}
		r := s.run(t, "--max-old-space-size=64", "-e", "function hoard() { for (const all = []; ; ) all.push({ a: [all.length] }); } hoard()")
		if r.Status != 128+int(syscall.SIGABRT) || r.weight("hoard") == 0 || r.noted("cut") {
			t.Errorf("out of memory: exit status %d, %v in hoard, notes %q", r.Status, r.weight("hoard"), r.Notes)
		}
	})
}

func isRunning(pid int) bool {
	return strings.HasPrefix(proc.PID(pid).Status("State"), "R") && proc.PID(pid).Status("TracerPid") == "0"
}

func TestKillingJSProfLosesUnderASecond(t *testing.T) {
	eachSampler(t, func(t *testing.T, s setting) {
		path := filepath.Join(scratch(t), "out.jsprof")
		jsprof := start(t, s.jsprof(t, "record", "-o", path, "--", s.node(t), "-e", spinning))
		pid := jsprof.number(t)
		time.Sleep(1900 * time.Millisecond)
		killed := time.Now()
		_ = jsprof.Process.Kill()
		jsprof.status()
		await(t, "the target to run on", func() bool { return isRunning(pid) })
		r := load(t, path)
		if r.weight("spin") == 0 || killed.Sub(r.Meta.Start)-r.samples[len(r.samples)-1].time > time.Second {
			t.Errorf("%d samples over %v, of %v", len(r.samples), r.Meta.Duration, killed.Sub(r.Meta.Start))
		}
	})
}

func TestFullDiskEndsTheRecordingOnly(t *testing.T) {
	s, folder := staticBuild.of("24"), scratch(t)
	const script = `mount -t tmpfs -o size=512k tmpfs "$1" || exit
("$2" record -o "$1/out.jsprof" -- "$3" -e "$4"; echo "status $?") &
until "$2" report "$1/out.jsprof" 2>/dev/null | grep -q spin; do sleep 0.1; done
cat /dev/zero > "$1/filler" 2>/dev/null
wait; cp "$1/out.jsprof" "$1.jsprof"`
	const program = `function spin(n) { new Function('for (const end = Date.now() + 20; Date.now() < end; ); //' + require('crypto').randomBytes(500).toString('hex'))(); }
for (let n = 0; n < 150; n++) spin(n);
console.log('finished');`
	got := testenv.Run(t, s.command(t, "unshare", "--map-root-user", "--mount", "sh", "-c", script, "sh", folder, testenv.Binary(t), s.node(t), program))
	defer os.Remove(folder + ".jsprof")
	if !strings.Contains(got.Stdout, "finished") || !strings.Contains(got.Stderr, "no space left") {
		t.Fatalf("%+v", got)
	}
	if load(t, folder+".jsprof").weight("spin") == 0 {
		t.Error("the file holds no samples of spin")
	}
}

func TestPauseAndResume(t *testing.T) {
	eachSampler(t, func(t *testing.T, s setting) {
		path := filepath.Join(scratch(t), "out.jsprof")
		jsprof := start(t, s.jsprof(t, "record", "-o", path, "--", s.node(t), "-e", spinning))
		pid := jsprof.number(t)
		awaitSamples(t, path, "spin")
		for range 2 {
			_ = jsprof.Process.Signal(syscall.SIGUSR1)
			time.Sleep(500 * time.Millisecond)
		}
		_ = syscall.Kill(pid, syscall.SIGKILL)
		jsprof.status()
		r := load(t, path)
		pauses := r.markers(profile.MarkerPause)
		if len(pauses) != 1 {
			t.Fatalf("pauses: %+v", pauses)
		}
		const slack = 50 * time.Millisecond
		var during, after time.Duration
		for _, sample := range r.samples {
			if since := sample.time - pauses[0].Time; since > pauses[0].Duration {
				after += sample.weight
			} else if since > slack && since < pauses[0].Duration-slack {
				during += sample.weight
			}
		}
		if ended := r.Meta.Duration - pauses[0].Time - pauses[0].Duration; during > 0 || after == 0 || after > ended+ended/2 {
			t.Errorf("%v sampled during the pause, and %v in the %v after it", during, after, ended)
		}
	})
}

func TestSignalsReachTheTargetAndNoCallIsInterrupted(t *testing.T) {
	// Like Node's loop, this goes in and out of epoll_wait; unlike it, it counts each EINTR.
	const source = `
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <unistd.h>
static volatile int signals, interrupted, done;
static void count(int s, siginfo_t *info, void *_) { signals += info->si_code == SI_QUEUE && info->si_value.sival_int == signals; }
static void *poll_loop(void *_) {
  struct epoll_event event;
  for (int fd = epoll_create1(0); !done;) {
    for (volatile int i = 0; i < 100000; i++);
    interrupted += epoll_wait(fd, &event, 1, 1) < 0 && errno == EINTR;
  }
  return 0;
}
int main(void) {
  sigset_t set; sigemptyset(&set); sigaddset(&set, SIGRTMIN);
  sigprocmask(SIG_BLOCK, &set, 0);
  pthread_t thread; pthread_create(&thread, 0, poll_loop, 0);
  sigaction(SIGRTMIN, &(struct sigaction){.sa_sigaction = count, .sa_flags = SA_SIGINFO}, 0);
  sigprocmask(SIG_UNBLOCK, &set, 0);
  for (int i = 0; i < 500000; i++) sigqueue(getpid(), SIGRTMIN, (union sigval){.sival_int = i});
  done = 1; pthread_join(thread, 0);
  printf("%d signals, %d interrupted\n", signals, interrupted);
}`
	s, program := withoutPerf.of("24"), filepath.Join(scratch(t), "program")
	compile := staticBuild.command(t, "gcc", "-pthread", "-x", "c", "-o", program, "-")
	compile.Stdin = strings.NewReader(source)
	if got := testenv.Run(t, compile); got.Status != 0 {
		t.Fatal(got.Stderr)
	}
	r := s.record(t, "--rate", "10000", "--", program)
	if r.Stdout != "500000 signals, 0 interrupted\n" || r.weight("poll_loop") == 0 || r.weight("main") == 0 {
		t.Errorf("%q, with %v in the loop and %v in main", r.Stdout, r.weight("poll_loop"), r.weight("main"))
	}
}

func TestManyThreadsAndChildren(t *testing.T) {
	const program = `
const { Worker } = require('worker_threads'), { execFileSync } = require('child_process');
const work = 'function work() { let x = 0; for (let i = 0; i < 2e7; i++) x ^= i * 3; } work()';
(async () => {
  for (let i = 0; i < 64; i++) {
    const worker = new Worker(work + '; require("worker_threads").parentPort.postMessage(0); setInterval(() => {}, 1000)', { eval: true });
    await new Promise((resolve) => worker.once('message', resolve));
  }
  for (let i = 0; i < 200; i++) execFileSync(i % 10 ? 'true' : process.execPath, ['-e', work]);
  process.exit();
})();`
	eachSampler(t, func(t *testing.T, s setting) {
		r := s.record(t, "--", s.node(t), "-e", program)
		if r.Status != 0 {
			t.Fatal(r.Stderr)
		}
		workers, children := map[int]bool{}, map[int]bool{}
		for _, sample := range r.samples {
			if sample.has("work") && sample.thread.PID == sample.thread.TID {
				children[sample.thread.PID] = true
			} else if sample.has("work") {
				workers[sample.thread.TID] = true
			}
		}
		if len(workers) < 60 || len(children) < 18 {
			t.Errorf("work was seen in %d of 64 workers and %d of 20 children; notes %q", len(workers), len(children), r.Notes)
		}
	})
}
