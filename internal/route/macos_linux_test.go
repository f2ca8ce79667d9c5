package route

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/jsprof/jsprof/internal/jitlog/codelog"
	"github.com/jsprof/jsprof/internal/testenv"
	"github.com/jsprof/jsprof/profile"
)

// asOnMacOS rewrites a log of Linux with the libraries of macOS. Each has a slide, which is added to its addresses once more if doubled is set.
func asOnMacOS(log string, doubled, withProgram bool) string {
	var out strings.Builder
	library := func(path string, start, end, slide uint64) {
		if doubled {
			start, end = start+slide, end+slide
		}
		fmt.Fprintf(&out, "shared-library,%s,%#x,%#x,%d\n", path, start, end, slide)
	}
	for line := range strings.Lines(log) {
		fields := strings.Split(line, ",")
		switch fields[0] {
		case "v8-platform":
			out.WriteString("v8-platform,macos,macos\n")
			if linkedAt, slide := uint64(1<<32+0x4000), uint64(0x2a7c000); withProgram {
				library("/usr/local/bin/node", linkedAt+slide, linkedAt+slide+0x1000, slide)
			}
		case "shared-library":
			path := fields[1]
			if strings.Contains(path, "/libc.so") {
				path = "/usr/lib/system/libsystem_kernel.dylib"
			}
			start, _ := strconv.ParseUint(fields[2], 0, 64)
			end, _ := strconv.ParseUint(fields[3], 0, 64)
			library(path, start, end, 0x40000000+0x5c8000)
		default:
			out.WriteString(line)
		}
	}
	return out.String()
}

// cpuTime reads a log as a recording does.
func cpuTime(t *testing.T, log string) (total time.Duration) {
	t.Helper()
	b := profile.NewBuilder(profile.Meta{ValueTypes: []profile.ValueType{profile.CPUTime}})
	reader := codelog.New(codelog.Options{IsSystemCall: systemCalls{}.at, DropWaiting: true})
	for line := range strings.SplitSeq(strings.TrimSpace(log), "\n") {
		if err := reader.Apply(b, []byte(line)); err != nil {
			t.Fatalf("%.200s: %v", line, err)
		}
	}
	for _, weight := range b.Samples.Values[0] {
		total += time.Duration(weight)
	}
	return total
}

func TestBlockedTimeIsNoCPUTimeInLogsOfMacOS(t *testing.T) {
	// A synchronous read blocks, with JavaScript on the stack, until V8 has logged a hundred more ticks.
	const script = `{
  until [ -e "$1.reading" ]; do sleep 0.05; done
  before=$(grep -c ^tick "$1")
  until [ $(grep -c ^tick "$1") -gt $((before + 100)) ]; do sleep 0.05; done
} | "$0" --prof --no-logfile-per-isolate --logfile="$1" -e "fs.writeFileSync('$1.reading', ''); fs.readSync(0, Buffer.alloc(1))"`
	for major, doubled := range map[string]bool{"18": false, "20": true, "22": true, "24": false, "26": false} {
		path := filepath.Join(t.TempDir(), "v8.log")
		result := testenv.Run(t, exec.Command("sh", "-c", script, testenv.Node(t, major), path))
		log, err := os.ReadFile(path)
		if err != nil || result.Status != 0 {
			t.Fatalf("%v: %+v", err, result)
		}
		// The stand-in has the same ticks, so it must give the same time as a log that needs no correction.
		unversioned := strings.Replace(string(log), "v8-version,", "unread,", 1)
		want := cpuTime(t, asOnMacOS(unversioned, false, false))
		if uncorrected := cpuTime(t, asOnMacOS(unversioned, true, false)); uncorrected <= want {
			t.Errorf("Node.js %s: a doubled slide gives %v, and none %v, so the stand-in shows nothing", major, uncorrected, want)
		}
		for _, withProgram := range []bool{true, false} {
			if got := cpuTime(t, asOnMacOS(string(log), doubled, withProgram)); got != want {
				t.Errorf("Node.js %s: %v of CPU time, want %v", major, got, want)
			}
		}
		// A build that differs from the others of its version is told by its program's record.
		if got := cpuTime(t, asOnMacOS(string(log), !doubled, true)); got != want {
			t.Errorf("Node.js %s, patched: %v of CPU time, want %v", major, got, want)
		}
	}
}
