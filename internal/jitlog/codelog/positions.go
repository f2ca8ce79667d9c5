package codelog

import (
	"bytes"
	"slices"
	"sort"
	"strconv"
	"strings"

	"github.com/jsprof/jsprof/profile"
)

// position is an offset in a script, and the inlined call whose script that is.
// Either is -1 for none.
type position struct{ offset, call int32 }

var nowhere = position{-1, -1}

// row is an entry in one of V8's two tables. Its key is an offset in the code, or
// else the index of a function that was inlined at the position.
type row struct {
	key int32
	position
}

// positionTable maps machine code or bytecode to source. It is parsed on first use.
type positionTable struct {
	encoded, encodedCalls string
	rows, calls           []row
	inlined               []*function
}

// describe reads: code start, script id, the function's start and end, and three tables.
func (l *Log) describe(f *fields) {
	start, scriptID, from := f.address(), f.number(), f.number()
	f.next()
	rows, calls, inlined := f.next(), f.next(), f.next()
	found, ok := l.code.Find(start)
	if f.bad || !ok || found.Start != start {
		return
	}
	c := found.Code
	c.epoch = 0
	if s := l.scripts[scriptID]; s != nil {
		if old := c.function; c.bytecode && old.script != s && old.script != nil && old.script.anchor.line != 0 {
			// A function of another script had this address, name and position.
			fresh := *old
			c.function = &fresh
			l.functions[l.lastIdentity] = c.function
		}
		s.place(c.function, int32(from))
	}
	if len(rows) == 0 {
		// So it is with the copy of the interpreter that --interpreted-frames-native-stack gives each function.
		c.bytecode = false
		return
	}
	c.table = &positionTable{encoded: string(rows), encodedCalls: string(calls)}
	// The addresses are good only now: the functions may move or die.
	for address := range bytes.SplitSeq(inlined, []byte("S")) {
		if len(address) > 0 {
			c.table.inlined = append(c.table.inlined, l.functions[(&fields{rest: address}).address()])
		}
	}
}

// parseRows reads entries such as C12O345I0, where lead is the first letter.
func parseRows(encoded, lead string) []row {
	rows := make([]row, 0, strings.Count(encoded, lead))
	number := func(text string) int32 {
		value, err := strconv.ParseInt(text, 10, 32)
		if err != nil {
			return -1
		}
		return int32(value)
	}
	for entry := range strings.SplitSeq(encoded, lead) {
		if key, rest, ok := strings.Cut(entry, "O"); ok {
			offset, call, _ := strings.Cut(rest, "I")
			r := row{number(key), position{number(offset), -1}}
			if call != "" {
				r.call = number(call)
			}
			rows = append(rows, r)
		}
	}
	return rows
}

func (t *positionTable) parse() {
	if t.rows == nil {
		t.rows, t.calls = parseRows(t.encoded, "C"), parseRows(t.encodedCalls, "F")
		t.encoded, t.encodedCalls = "", ""
	}
}

// at returns the position of the last row at or before an offset in the code.
func (t *positionTable) at(offset uint32) position {
	if t == nil {
		return nowhere
	}
	t.parse()
	i := sort.Search(len(t.rows), func(i int) bool { return int64(t.rows[i].key) > int64(offset) })
	if i == 0 {
		return nowhere
	}
	return t.rows[i-1].position
}

// maxInlineDepth is far above what V8 inlines, and ends a cycle in a damaged table.
const maxInlineDepth = 256

// expand returns the frames at a position in c, outermost first.
func (l *Log) expand(c *code, at position, codeOffset uint32) []profile.FrameID {
	frame := func(fn *function, offset int32) profile.Frame {
		line, column := fn.script.position(offset)
		return profile.Frame{Function: l.functionID(fn), Line: line, Column: column, Tier: c.tier, Category: fn.category}
	}
	var frames []profile.FrameID
	if c.table != nil {
		c.table.parse()
	}
	for at.call >= 0 {
		if c.table == nil || int(at.call) >= len(c.table.calls) || len(frames) == maxInlineDepth {
			at = nowhere
			break
		}
		call, fn := c.table.calls[at.call], c.function
		if call.key >= 0 {
			if fn = l.unlogged(); int(call.key) < len(c.table.inlined) && c.table.inlined[call.key] != nil {
				fn = c.table.inlined[call.key]
			}
		}
		inlined := frame(fn, at.offset)
		inlined.Flags = profile.Inlined
		frames, at = append(frames, l.builder.Frame(inlined)), call.position
	}
	outer := frame(c.function, at.offset)
	if c.osr {
		outer.Flags |= profile.OSR
	}
	if c.bytecode {
		outer.Bytecode, outer.Flags = codeOffset, outer.Flags|profile.HasBytecode
	}
	frames = append(frames, l.builder.Frame(outer))
	slices.Reverse(frames)
	return frames
}
