package firefox_test

import (
	"strings"
	"testing"

	"github.com/jsprof/jsprof/format/firefox"
	"github.com/jsprof/jsprof/format/internal/formattest"
	"github.com/jsprof/jsprof/profile"
)

var read = formattest.Reader(firefox.Read)

const (
	categories = `"interval":2,"categories":[{"name":"Other"},{"name":"JavaScript","subcategories":["Other","JIT (ion)"]}]`
	libs       = `"libs":[{"name":"libc.so","path":"/lib/libc.so"}]`
	texts      = `"stringArray":["f","malloc","file:///a.js","ion"]`
	samples    = `"samples":{"stack":[1,0],"time":[10,12],"weight":[3,1],"weightType":"samples"}`
)

// Each of these is one profile, in the layout of a version that changed it.
var versions = map[string]string{
	"24, tables and libraries in threads": `{"meta":{` + categories + `},"threads":[{` + libs + `,` + texts + `,` + samples + `,
		"stackTable":{"prefix":[null,0],"frame":[0,1],"category":[1,0]},"resourceTable":{"type":[1],"lib":[0],"name":[1]},
		"frameTable":{"func":[0,1],"address":[-1,16],"implementation":[3,null],"line":[4,null]},
		"funcTable":{"name":[0,1],"isJS":[true,false],"resource":[-1,0],"fileName":[2,null],"lineNumber":[3,null],"columnNumber":[14,null]}}]}`,
	"58, shared strings and sources": `{"meta":{` + categories + `},` + libs + `,"shared":{` + texts + `,"sources":{"filename":[2]}},"threads":[{
		"samples":{"stack":[1,0],"timeDeltas":[10,2],"weight":[3,1]},
		"stackTable":{"prefix":[null,0],"frame":[0,1]},"resourceTable":{"type":[1],"lib":[0],"name":[1]},
		"frameTable":{"func":[0,1],"address":[-1,16],"category":[1,null],"subcategory":[1,null],"line":[4,null]},
		"funcTable":{"name":[0,1],"isJS":[true,false],"resource":[-1,0],"source":[0,null],"lineNumber":[3,null],"columnNumber":[14,null]}}]}`,
	"70, shared tables and original positions": `{"threads":[{` + samples + `}],"meta":{` + categories + `},` + libs + `,"shared":{` + texts + `,
		"sources":{"filename":[3,2]},"sourceLocationTable":{"source":[1,1],"line":[3,4],"column":[14,null]},"stackTable":{"prefixOffset":[0,1],"frame":[0,1]},
		"frameTable":{"func":[0,1],"address":[-1,16],"lib":[-1,0],"category":[1,null],"subcategory":[1,null],"line":[1,null],"originalLocation":[1,null]},
		"funcTable":{"name":[0,1],"isJS":[true,false],"source":[0,null],"lineNumber":[1,null],"columnNumber":[900,null],"originalLocation":[0,null]}}}`,
	"75, flags in place of null": `{"meta":{"preprocessedProfileVersion":75,` + categories + `},` + libs + `,"threads":[{` + samples + `}],"shared":{` + texts + `,
		"sources":{"filename":[2]},"stackTable":{"prefixOffset":[0,1],"frame":[0,1]},"resourceTable":{"type":[1],"name":[1]},
		"frameTable":{"func":[0,1],"flags":[20,2],"address":[0,16],"lib":[0,0],"category":[1,1],"subcategory":[1,0],"line":[4,9],"column":[0,0],"originalLocation":[0,0]},
		"funcTable":{"name":[0,1],"flags":[57,4],"resource":[0,0],"source":[0,0],"lineNumber":[3,0],"columnNumber":[14,0],"originalLocation":[0,0]}}}`,
}

func TestVersions(t *testing.T) {
	for name, text := range versions {
		t.Run(name, func(t *testing.T) {
			p := read.Must(t, text)
			const f = "f js /a.js:3:14 javascript at 4:0 optimized"
			formattest.Equal(t, formattest.Weights(p, formattest.Frame), map[string]int64{f: 2e6, f + ";malloc native /lib/libc.so:0:0 other": 6e6})
			formattest.Equal(t, formattest.Timeline(p), []string{"2ms 6000000 f;malloc", "4ms 2000000 f"})
			formattest.Equal(t, p.Column(profile.SampleCount), []int64{3, 1})
		})
	}
}

func changed(from, to string) string {
	return strings.Replace(versions["75, flags in place of null"], from, to, 1)
}

func TestWeightTypes(t *testing.T) {
	formattest.Equal(t, formattest.Timeline(read.Must(t, changed(`"samples"}`, `"tracing-ms"}`))), []string{"3ms 3000000 f;malloc", "3ms 1000000 f"})
	p := read.Must(t, changed(`"samples"}`, `"bytes"}`))
	formattest.Equal(t, p.Meta.ValueTypes[0].Unit, profile.Bytes)
	formattest.Equal(t, p.Samples.Values[0], []int64{3, 1})
}

func TestNewerVersionIsReadWithANote(t *testing.T) {
	formattest.Equal(t, read.Must(t, changed(":75", ":99")).Notes, []string{"The file's format version 99 is newer than 75, the last that jsprof knows."})
}

func TestRefusals(t *testing.T) {
	read.Refuses(t, map[string]string{
		"prefix of stack 1 is out of range":   changed(`"prefixOffset":[0,1]`, `"prefixOffset":[0,2]`),
		"cycle":                               changed(`"prefixOffset":[0,1]`, `"prefix":[1,0]`),
		"2 stacks have 0 prefixes":            changed(`"prefixOffset"`, `"other"`),
		"function of frame 1 is out of range": changed(`"func":[0,1]`, `"func":[0,7]`),
		"name, 9, is out of range":            changed(`"name":[0,1]`, `"name":[0,9]`),
		"stack, 8, is out of range":           changed(`"stack":[1,0]`, `"stack":[1,8]`),
		"2 samples have 1 times":              changed(`[10,12]`, `[10]`),
	})
}
