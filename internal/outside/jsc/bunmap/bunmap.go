// Package bunmap reads the source maps that Bun keeps in a form of its own, and writes them in the standard one.
//
// A map is a header, the first mapping of each window of 64, and the windows, which hold the steps to the others.
package bunmap

import (
	"encoding/base64"
	"encoding/binary"
	"iter"
	"net/url"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

var le = binary.LittleEndian

// HeaderSize is how much of a map tells its size.
const HeaderSize = 32

const (
	seedSize, windowHeader, windowLength = 24, 32, 64
	largest                              = 256 << 20
)

// Size returns the length of the map that has this header, or zero if it is none.
func Size(header []byte) int {
	if len(header) < HeaderSize {
		return 0
	}
	size, windows, start := le.Uint64(header), uint64(le.Uint32(header[24:])), uint64(le.Uint32(header[28:]))
	if size > largest || windows == 0 || start != HeaderSize+windows*seedSize || start+windows*windowHeader > size {
		return 0
	}
	return int(size)
}

// Mapping ties a position in generated code to one in a file. All count from 0.
type Mapping struct {
	Line, Column, File, OriginalLine, OriginalColumn int32
}

// Mappings yields those of a map in order, as far as it is sound.
func Mappings(blob []byte) iter.Seq[Mapping] {
	return func(yield func(Mapping) bool) {
		if size := Size(blob); size == 0 || size > len(blob) {
			return
		}
		start := le.Uint32(blob[28:])
		for seeds := blob[HeaderSize:start]; len(seeds) > 0; seeds = seeds[seedSize:] {
			field := func(n int) int32 { return int32(le.Uint32(seeds[4*n:])) }
			at := uint64(start) + uint64(uint32(field(2)))
			first := Mapping{Line: field(0), Column: field(1), OriginalLine: field(3), OriginalColumn: field(4), File: field(5)}
			if at+windowHeader > uint64(len(blob)) || !window(blob[at:], first, yield) {
				return
			}
		}
	}
}

// lane is a run of zigzag numbers. It gives zeros after its end.
type lane []byte

func (l *lane) next() int32 {
	value, n := binary.Varint(*l)
	*l = (*l)[max(n, 0):]
	return int32(value)
}

func (l *lane) cut(size int) (front lane) {
	size = min(size, len(*l))
	front, *l = (*l)[:size], (*l)[size:]
	return front
}

// window yields m and those that follow it. Masks say which steps are the usual ones, and lanes hold the others.
func window(data []byte, m Mapping, yield func(Mapping) bool) bool {
	const hasLongSteps, hasFiles, endOfSteps = 1 << 2, 1 << 3, 0xff
	count, flags, rest := min(data[0], windowLength), data[1], lane(data[windowHeader:])
	columns, originalLines, originalColumns := rest.cut(int(le.Uint16(data[2:]))), rest.cut(int(le.Uint16(data[4:]))), rest.cut(int(le.Uint16(data[6:])))
	newLine, sameLineStep, sameColumnStep, sameFile := le.Uint64(data[8:]), le.Uint64(data[16:]), le.Uint64(data[24:]), ^uint64(0)
	var longSteps [windowLength]int32
	for flags&hasLongSteps != 0 && len(rest) > 0 {
		index := rest.cut(1)[0]
		if index == endOfSteps {
			break
		}
		longSteps[index%windowLength] = rest.next()
	}
	if flags&hasFiles != 0 && len(rest) >= 8 {
		sameFile = le.Uint64(rest.cut(8))
	}
	for i := byte(0); yield(m); i++ {
		if i+1 >= count {
			return true
		}
		stepOf := func(same uint64, usual int32, others *lane) int32 {
			if same>>i&1 != 0 {
				return usual
			}
			return others.next()
		}
		lines, column := max(longSteps[i], int32(newLine>>i&1)), columns.next()
		if lines > 0 {
			m.Column = 0
		}
		m.Line, m.Column, m.File = m.Line+lines, m.Column+column, m.File+stepOf(sameFile, 0, &rest)
		m.OriginalLine += stepOf(sameLineStep, lines, &originalLines)
		m.OriginalColumn += stepOf(sameColumnStep, column, &originalColumns)
	}
	return false
}

// File is one that a map leads to. Without its text, that is read from its path.
type File struct {
	Path string
	Text *string
}

// URL returns a map as a script would hold it inline.
func URL(blob []byte, files []File) string {
	var standard struct {
		Version  int       `json:"version"`
		Sources  []string  `json:"sources"`
		Contents []*string `json:"sourcesContent"`
		Mappings string    `json:"mappings"`
	}
	standard.Version, standard.Mappings = 3, string(encode(blob))
	for _, f := range files {
		standard.Sources, standard.Contents = append(standard.Sources, (&url.URL{Path: f.Path}).String()), append(standard.Contents, f.Text)
	}
	text, _ := json.Marshal(standard, jsontext.AllowInvalidUTF8(true))
	return "data:application/json;base64," + base64.StdEncoding.EncodeToString(text)
}

func encode(blob []byte) []byte {
	const mostLines = 1 << 22
	text := make([]byte, 0, 2*len(blob))
	var last Mapping
	for m := range Mappings(blob) {
		if m.Line < last.Line || m.Line > mostLines {
			break
		}
		if m.Line == last.Line && len(text) > 0 {
			text = append(text, ',')
		}
		for ; last.Line < m.Line; last.Line++ {
			text, last.Column = append(text, ';'), 0
		}
		for _, step := range [...]int32{m.Column - last.Column, m.File - last.File, m.OriginalLine - last.OriginalLine, m.OriginalColumn - last.OriginalColumn} {
			text = appendVLQ(text, int64(step))
		}
		last = m
	}
	return text
}

func appendVLQ(text []byte, n int64) []byte {
	const digits, more = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/", 32
	value := n << 1
	if n < 0 {
		value = -value | 1
	}
	for ; value >= more; value /= more {
		text = append(text, digits[value%more+more])
	}
	return append(text, digits[value])
}
