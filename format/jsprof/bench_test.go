package jsprof

import (
	"bytes"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/jsprof/jsprof/internal/testenv"
	"github.com/jsprof/jsprof/profile"
)

// simulate samples a busy program at 100 Hz and calls save each second. Its stacks
// are about 40 deep over 20,000 frames, and every other one has not been seen before.
func simulate(seconds int, save func(*profile.Builder) *profile.Builder) {
	random := rand.New(rand.NewPCG(1, 2))
	b := profile.NewBuilder(profile.Meta{ValueTypes: []profile.ValueType{profile.CPUTime}})
	for i := range 100 * seconds {
		var stack profile.StackID
		path, site := random.IntN(500), 0
		for depth := range 40 {
			if site = (site*31 + path%(depth*depth+1) + 1) % 20_000; depth >= 36 && i%2 == 0 {
				site = random.IntN(20_000)
			}
			function := b.Function(profile.Function{Name: fmt.Sprint("function", site/4), Kind: profile.KindJS})
			stack = b.Stack(stack, b.Frame(profile.Frame{Function: function, Line: int32(site)}))
		}
		at := time.Duration(i)*10*time.Millisecond + time.Duration(random.IntN(2e6))
		b.AddSample(profile.Sample{Time: at, Stack: stack}, 9e6+random.Int64N(2e6))
		if i%100 == 99 {
			b = save(b)
		}
	}
}

func simulated(seconds int) (p *profile.Profile) {
	simulate(seconds, func(b *profile.Builder) *profile.Builder { p = b.Profile; return b })
	return p
}

func BenchmarkReadAnHourAt100Hz(b *testing.B) {
	var file bytes.Buffer
	var saving time.Duration
	w := NewWriter(&file)
	simulate(3600, func(builder *profile.Builder) *profile.Builder {
		start := time.Now()
		restart, _ := w.Save(builder.Profile)
		saving += time.Since(start)
		if builder.ClearEvents(); restart {
			return profile.NewBuilder(builder.Meta)
		}
		return builder
	})
	for b.Loop() {
		decode(b, file.Bytes())
	}
	b.ReportMetric(float64(file.Len())/1e6, "MB")
	b.ReportMetric(float64(saving.Microseconds())/3600, "µs/save")
}

func BenchmarkSaveTheTypeScriptCompiler(b *testing.B) {
	text, err := os.ReadFile(testenv.Tool(b, "npm/programs/node_modules/typescript/lib/typescript.js"))
	if err != nil {
		b.Fatal(err)
	}
	p := example()
	p.Sources[1].Text = string(text)
	b.SetBytes(int64(len(text)))
	for b.Loop() {
		if err := Write(io.Discard, p); err != nil {
			b.Fatal(err)
		}
	}
}

// A program's many modules are where looking for earlier versions costs most, and finds least.
func BenchmarkSaveManyModules(b *testing.B) {
	p, size := example(), 0
	err := filepath.WalkDir(testenv.Tool(b, "npm/loaders/node_modules"), func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() || filepath.Ext(path) != ".js" || len(p.Sources) > 1500 {
			return err
		}
		text, err := os.ReadFile(path)
		p.Sources, size = append(p.Sources, profile.Source{URL: path, Text: string(text)}), size+len(text)
		return err
	})
	if err != nil {
		b.Fatal(err)
	}
	b.SetBytes(int64(size))
	for b.Loop() {
		if err := Write(io.Discard, p); err != nil {
			b.Fatal(err)
		}
	}
}
