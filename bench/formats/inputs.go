package main

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"time"

	"github.com/jsprof/jsprof/bench/internal/synthetic"
	"github.com/jsprof/jsprof/format"
	"github.com/jsprof/jsprof/profile"
)

type input struct {
	name string
	// export is the format whose writer is timed on this input, if any.
	export string
	write  func(w io.Writer, samples int) error
}

func inputs() []input {
	exported := func(name, export string, generate func(int) *profile.Profile) input {
		return input{name, export, func(w io.Writer, n int) error { return format.Write(w, generate(n), export, format.Options{}) }}
	}
	return []input{
		exported("cpuprofile-tree", "cpuprofile", large),
		exported("cpuprofile-long", "cpuprofile", long),
		exported("chrome-trace", "chrome-trace", large),
		{"trace-events", "", writeEvents},
		exported("gecko", "gecko", large),
		exported("firefox", "firefox", large),
		exported("speedscope", "speedscope", large),
		{"safari", "", writeSafari},
	}
}

// create writes a file of about the given size, unless it is there.
func (in input) create(dir string, bytes int64) (path string, err error) {
	path = filepath.Join(dir, fmt.Sprint(in.name, "-", bytes))
	if size(path) > 0 {
		return path, nil
	}
	for samples, try := 20_000, 0; try < 4 && (size(path) < bytes*97/100 || size(path) > bytes*103/100); try++ {
		file, err := os.Create(path)
		if err != nil {
			return "", err
		}
		w := bufio.NewWriter(file)
		if err := errors.Join(in.write(w, samples), w.Flush(), file.Close()); err != nil {
			return "", err
		}
		samples = int(int64(samples) * bytes / size(path))
	}
	return path, nil
}

// large is a big program, most of whose file is its call tree.
func large(samples int) *profile.Profile { return jittered(synthetic.Profile(samples)) }

// long is a server that runs the same code for hours, most of whose file is samples.
func long(samples int) *profile.Profile {
	p := synthetic.Profile(samples / 100)
	random, once := rand.New(rand.NewPCG(3, 4)), p.Samples
	b := profile.Builder{Profile: p}
	for p.Samples.Len() < samples {
		b.AddSample(profile.Sample{Thread: once.Thread[0], Stack: once.Stack[random.IntN(once.Len())]}, 0)
	}
	return jittered(p)
}

// jittered spaces the samples as a real timer does.
func jittered(p *profile.Profile) *profile.Profile {
	random := rand.New(rand.NewPCG(5, 6))
	p.Meta.Duration = 0
	for i := range p.Samples.Time {
		weight := time.Duration(950+random.IntN(300)) * time.Microsecond
		p.Meta.Duration += weight
		p.Samples.Time[i], p.Samples.Values[0][i] = p.Meta.Duration, int64(weight)
	}
	return p
}

// writeEvents writes a complete event for each call, when it returns.
func writeEvents(w io.Writer, samples int) error {
	p := large(samples)
	type call struct {
		stack profile.StackID
		start time.Duration
	}
	var open []call
	var path []profile.StackID
	fmt.Fprint(w, `{"traceEvents":[`)
	for i, leaf := range p.Samples.Stack {
		path = path[:0]
		for s := leaf; s != 0; s = p.Stacks[s].Parent {
			path = append(path, s)
		}
		now := p.Samples.Time[i]
		for last := len(open) - 1; last >= 0 && (last >= len(path) || open[last].stack != path[len(path)-1-last]); last-- {
			c, f := open[last], p.FunctionOf(open[last].stack)
			fmt.Fprintf(w, `{"args":{"data":{"url":%q,"lineNumber":%d}},"cat":"devtools.timeline","dur":%d,"name":%q,"ph":"X","pid":6543,"tid":259,"ts":%d},`+"\n",
				p.File(f), f.Line, (now - c.start).Microseconds(), f.Name, (time.Hour + c.start).Microseconds())
			open = open[:last]
		}
		for len(open) < len(path) {
			open = append(open, call{path[len(path)-1-len(open)], now})
		}
	}
	_, err := fmt.Fprint(w, `{"ph":"M"}]}`)
	return err
}

func writeSafari(w io.Writer, samples int) error {
	p := large(samples)
	comma := func(i int) string { return ","[:min(i, 1)] }
	fmt.Fprint(w, `{"version":1,"recording":{"sampleStackTraces":[`)
	for i, stack := range p.Samples.Stack {
		fmt.Fprintf(w, `%s{"timestamp":%v,"stackFrames":[`, comma(i), p.Samples.Time[i].Seconds())
		for j, id := range p.AppendFrames(nil, stack) {
			f := &p.Functions[p.Frames[id].Function]
			fmt.Fprintf(w, `%s{"sourceID":"%d","name":%q,"line":%d,"column":%d,"url":%q,"expressionLocation":{"line":%d,"column":9}}`,
				comma(j), f.Source, f.Name, f.Line, f.Column, p.File(f), p.Frames[id].Line)
		}
		fmt.Fprint(w, "]}")
	}
	_, err := fmt.Fprint(w, "]}}")
	return err
}
