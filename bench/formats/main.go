// Command formats times jsprof's JSON importers and exporters beside Node.js.
//
//	go run ./bench/formats [-mb 100] [-runs 3] [-only NAME] [FILE...]
//
// Every other tool for these formats starts with JSON.parse and ends with
// JSON.stringify, so the time of that one call is less than that of the fastest.
// Against the first stands the whole of jsprof report, from the start of its
// process; against the second, format.Write.
package main

import (
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"time"

	"github.com/jsprof/jsprof/format"
	"github.com/jsprof/jsprof/internal/testenv"
)

var (
	megabytes = flag.Int64("mb", 100, "the size of the generated files; each is also timed at a tenth of it")
	runs      = flag.Int("runs", 3, "times to run each, of which the median counts")
	only      = flag.String("only", "", "a regular expression for the names of the inputs to use")
	keep      = flag.String("keep", "", "a folder in which to keep the generated files for the next run")
	once      = flag.String("report", "", "only print the nanoseconds and peak bytes of one report on this file")
	jsprof    = flag.String("jsprof", "", "the binary to time; built if not given")
)

func main() {
	flag.Parse()
	if err := run(); err != nil {
		log.Fatal(err)
	}
}

func run() error {
	if *once != "" {
		return reportOnce(*once)
	}
	dir, err := os.MkdirTemp("", "jsprof-bench")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	if *jsprof == "" {
		*jsprof = filepath.Join(dir, "jsprof")
		if out, err := exec.Command("go", "build", "-o", *jsprof, testenv.Root("cmd", "jsprof")).CombinedOutput(); err != nil {
			return fmt.Errorf("%w\n%s", err, out)
		}
	}
	if *keep != "" {
		dir = *keep
	}
	wanted, err := regexp.Compile(*only)
	if err != nil {
		return err
	}
	fmt.Printf("%-22s %5s | %8s %10s %6s %7s %7s | %8s %10s %6s\n", "", "MB", "report", "JSON.parse", "ratio", "peak MB", "10×size", "write", "stringify", "ratio")
	for _, path := range flag.Args() {
		if err := compare(input{name: filepath.Base(path)}, path, ""); err != nil {
			return err
		}
	}
	for _, in := range inputs() {
		if flag.NArg() > 0 || !wanted.MatchString(in.name) {
			continue
		}
		large, err := in.create(dir, *megabytes*1e6)
		if err != nil {
			return err
		}
		small, err := in.create(dir, *megabytes*1e5)
		if err != nil {
			return err
		}
		if err := compare(in, large, small); err != nil {
			return fmt.Errorf("%s: %w", in.name, err)
		}
	}
	return nil
}

// compare prints one row. small is the same kind of file at a tenth of the size, if there is one.
func compare(in input, large, small string) error {
	if *runs == 0 {
		return nil
	}
	var report, reportSmall, parse, stringify, write []time.Duration
	var peak int64
	for range *runs {
		took, memory, err := timeReport(large)
		if err != nil {
			return err
		}
		report, peak = append(report, took), max(peak, memory)
		if small != "" {
			if took, _, err = timeReport(small); err != nil {
				return err
			}
			reportSmall = append(reportSmall, took)
		}
		parsing, stringifying, err := timeNode(large)
		if err != nil {
			return err
		}
		parse, stringify = append(parse, parsing), append(stringify, stringifying)
	}
	if in.export != "" {
		var err error
		if write, err = timeWrite(large, in.export); err != nil {
			return err
		}
	}
	fmt.Printf("%-22s %5d | %5.0f ms %7.0f ms %6.2f %7d %7.1f", in.name, size(large)/1e6, median(report), median(parse), median(report)/median(parse), peak/1e6, median(report)/median(reportSmall))
	if write != nil {
		fmt.Printf(" | %5.0f ms %7.0f ms %6.2f", median(write), median(stringify), median(write)/median(stringify))
	}
	fmt.Println()
	return nil
}

func timeReport(path string) (took time.Duration, peak int64, err error) {
	// A child's peak memory starts at its parent's, so a fresh copy of this program is the parent.
	out, err := exec.Command(os.Args[0], "-jsprof", *jsprof, "-report", path).CombinedOutput()
	if err != nil {
		return 0, 0, fmt.Errorf("%w: %s", err, out)
	}
	_, err = fmt.Sscan(string(out), &took, &peak)
	return took, peak, err
}

func reportOnce(path string) error {
	command, start := exec.Command(*jsprof, "report", path), time.Now()
	if out, err := command.CombinedOutput(); err != nil {
		return fmt.Errorf("%w: %s", err, out)
	}
	_, err := fmt.Println(int64(time.Since(start)), peakMemory(command.ProcessState))
	return err
}

func timeNode(path string) (parse, stringify time.Duration, err error) {
	const script = `
		const text = require('fs').readFileSync(process.argv[1], 'utf8');
		const start = process.hrtime.bigint(), value = JSON.parse(text), parsed = process.hrtime.bigint();
		JSON.stringify(value);
		console.log(Number(parsed - start), Number(process.hrtime.bigint() - parsed));`
	out, err := exec.Command(testenv.Root(".tools/conda/node24/bin/node"), "--max-old-space-size=8000", "-e", script, path).Output()
	if err == nil {
		_, err = fmt.Sscan(string(out), &parse, &stringify)
	}
	return parse, stringify, err
}

func timeWrite(path, name string) (times []time.Duration, err error) {
	p, err := format.ReadFile(path)
	for i := 0; i < *runs && err == nil; i++ {
		runtime.GC()
		start := time.Now()
		err = format.Write(io.Discard, p, name, format.Options{})
		times = append(times, time.Since(start))
	}
	return times, err
}

// median is in milliseconds.
func median(times []time.Duration) float64 {
	if len(times) == 0 {
		return 0
	}
	return slices.Sorted(slices.Values(times))[len(times)/2].Seconds() * 1000
}

func size(path string) int64 {
	info, err := os.Stat(path)
	if err != nil {
		return 0
	}
	return info.Size()
}
