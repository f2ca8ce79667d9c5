// Package format reads and writes profiles in every supported file format.
//
// [Read] recognises a file by its content, whatever its name, compression or
// text encoding. Each format also has a package of its own, for callers that
// know what they hold.
//
// The formats svg and html bring jsprof's reports and viewer with them, so
// [Write] knows them only in a program that imports their packages:
//
//	import _ "github.com/jsprof/jsprof/format/html"
package format

import (
	"io"
	"strings"

	"github.com/jsprof/jsprof/format/chrometrace"
	"github.com/jsprof/jsprof/format/collapsed"
	"github.com/jsprof/jsprof/format/cpuprofile"
	"github.com/jsprof/jsprof/format/firefox"
	"github.com/jsprof/jsprof/format/gecko"
	"github.com/jsprof/jsprof/format/internal/pictures"
	"github.com/jsprof/jsprof/format/jsprof"
	"github.com/jsprof/jsprof/format/otlp"
	"github.com/jsprof/jsprof/format/perfscript"
	"github.com/jsprof/jsprof/format/pprof"
	"github.com/jsprof/jsprof/format/safari"
	"github.com/jsprof/jsprof/format/speedscope"
	"github.com/jsprof/jsprof/format/stacks"
	"github.com/jsprof/jsprof/format/v8log"
	"github.com/jsprof/jsprof/profile"
)

// codec is one row of the table of formats.
type codec struct {
	name string
	// extensions end the names of files that are written in this format.
	extensions []string
	// jsonPaths recognise a JSON format: the first of them to occur in a file
	// decides. "a.b" is member b of member a, and "a[]" is an element of array a.
	jsonPaths []string
	// detect recognises any other format by the first headSize bytes of a file, which
	// are already decompressed and in UTF-8. Rows are tried in order.
	detect func(head []byte) bool
	// read gets a buffered reader of the whole file, and validates its result; nil if the format is only written.
	read func(io.Reader) (*profile.Profile, error)
	// readTotals, if set, is a read that adds up the samples of each stack as it goes.
	readTotals func(io.Reader) (*profile.Profile, error)
	// readPacked, if set, is a read that leaves near-identical texts packed.
	readPacked func(io.Reader) (*profile.Profile, error)
	// write gets a buffered writer; nil if the format is only read.
	write func(io.Writer, *profile.Profile) error
	// manyValues is set if write keeps the values that are measured apart from the weight.
	manyValues bool
	// gzipped is set if write compresses by itself.
	gzipped bool
	// optional is set if write is nil unless the program imports the format's package.
	optional bool
}

// codecs lists the formats. Those with a magic number come first, and collapsed
// stacks, which match almost any text, last.
func codecs() []codec {
	return []codec{
		// Formats with a magic number.
		{name: "jsprof", extensions: []string{jsprof.Extension}, detect: jsprof.Detect, read: validated(jsprof.Read), readPacked: validated(jsprof.ReadPacked), write: jsprof.Write, manyValues: true},

		// JSON formats.
		{name: "cpuprofile", extensions: []string{".cpuprofile"}, jsonPaths: cpuprofile.JSONPaths(), read: cpuprofile.Read, readTotals: cpuprofile.ReadTotals, write: cpuprofile.Write},
		{name: "chrome-trace", extensions: []string{".trace.json", ".trace", ".chrome.json"}, jsonPaths: chrometrace.JSONPaths(), read: chrometrace.Read, readTotals: chrometrace.ReadTotals, write: chrometrace.Write},
		{name: "firefox", extensions: []string{".firefox.json", ".json"}, jsonPaths: firefox.JSONPaths(), read: firefox.Read, write: firefox.Write},
		{name: "gecko", extensions: []string{".gecko.json", ".gecko"}, jsonPaths: gecko.JSONPaths(), read: gecko.Read, write: gecko.Write},
		{name: "speedscope", extensions: []string{".speedscope.json", ".speedscope"}, jsonPaths: speedscope.JSONPaths(), read: speedscope.Read, write: speedscope.Write},
		{name: "safari", jsonPaths: safari.JSONPaths(), read: safari.Read},

		// Binary formats without a magic number.
		{name: "otlp", extensions: []string{".otlp", ".otlp.pb"}, detect: otlp.Detect, read: otlp.Read, write: otlp.Write, manyValues: true},
		{name: "pprof", extensions: []string{".pprof", ".pb", ".prof"}, detect: pprof.Detect, read: pprof.Read, write: pprof.Write, manyValues: true, gzipped: true},

		// Text formats.
		{name: "v8-log", jsonPaths: v8log.JSONPaths(), detect: v8log.Detect, read: v8log.Read},
		{name: "perf-script", detect: perfscript.Detect, read: perfscript.Read},
		{name: "collapsed", extensions: []string{".collapsed", ".folded", ".txt"}, detect: collapsed.Detect, read: collapsed.Read, write: collapsed.Write},

		// Formats that are only written.
		{name: "stacks", extensions: []string{".stacks", ".stacks.json"}, write: stacks.Write},
		{name: "otlp-totals", write: otlp.WriteTotals, manyValues: true},
		{name: "svg", extensions: []string{".svg"}, write: pictures.SVG, optional: true},
		{name: "html", extensions: []string{".html", ".htm"}, write: pictures.HTML, optional: true},
	}
}

// validated is for a reader that checks only the parts of its result.
func validated(read func(io.Reader) (*profile.Profile, error)) func(io.Reader) (*profile.Profile, error) {
	return func(r io.Reader) (*profile.Profile, error) {
		p, err := read(r)
		if err != nil {
			return nil, err
		}
		return p, p.Validate()
	}
}

// Names lists the formats that [Write] accepts.
func Names() []string {
	var names []string
	for _, c := range codecs() {
		if c.write != nil {
			names = append(names, c.name)
		}
	}
	return names
}

// ForPath returns the format that a file name asks for, looking past a final
// ".gz" or ".zst". The longest extension wins, so "a.speedscope.json" is not "a.json".
func ForPath(path string) (name string, ok bool) {
	path = strings.TrimSuffix(strings.TrimSuffix(strings.ToLower(path), gzipExtension), zstdExtension)
	longest := 0
	for _, c := range codecs() {
		for _, extension := range c.extensions {
			if len(extension) > longest && strings.HasSuffix(path, extension) {
				name, longest = c.name, len(extension)
			}
		}
	}
	return name, longest > 0
}
