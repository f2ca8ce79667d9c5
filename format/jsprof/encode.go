package jsprof

import (
	"encoding/binary"
	"time"

	"github.com/jsprof/jsprof/profile"
)

// encoder lays out rows. Its twin in decode.go reads the same fields in the same order.
type encoder struct {
	buf         []byte
	stringBytes int
}

func (e *encoder) uint(v uint64) { e.buf = binary.AppendUvarint(e.buf, v) }
func (e *encoder) int(v int64)   { e.buf = binary.AppendVarint(e.buf, v) }

func (e *encoder) string(s string) {
	e.uint(uint64(len(s)))
	e.buf = append(e.buf, s...)
	e.stringBytes += len(s)
}

func (e *encoder) bool(v bool) {
	if v {
		e.uint(1)
	} else {
		e.uint(0)
	}
}

func (e *encoder) valueTypes(types []profile.ValueType) {
	e.uint(uint64(len(types)))
	for _, t := range types {
		e.string(t.Name)
		e.string(t.Unit)
	}
}

func (e *encoder) meta(m *profile.Meta) {
	e.string(m.Program)
	e.string(m.Sampler)
	e.int(m.Start.Unix())
	e.uint(uint64(m.Start.Nanosecond()))
	e.int(int64(m.Period))
	e.bool(m.Untimed)
	e.string(m.Crash)
}

func (e *encoder) source(s *profile.Source, text uint64) {
	e.string(s.URL)
	e.uint(text)
	e.int(int64(s.LineOffset))
	e.int(int64(s.ColumnOffset))
	e.string(s.MapURL)
	e.string(s.Package)
	e.bool(s.Ignored)
	e.uint(uint64(s.Origin))
}

func (e *encoder) delta(number, base uint64, edits []edit) {
	e.uint(number)
	e.uint(base)
	e.uint(uint64(len(edits)))
	end := 0
	for _, edit := range edits {
		e.string(edit.added)
		e.int(int64(edit.from - end))
		e.uint(uint64(edit.length))
		end = edit.from + edit.length
	}
}

func (e *encoder) mapping(m *profile.Mapping) {
	e.string(m.Path)
	e.string(m.BuildID)
}

func (e *encoder) function(f *profile.Function) {
	e.string(f.Name)
	e.uint(uint64(f.Source))
	e.uint(uint64(f.Mapping))
	e.int(int64(f.Line))
	e.int(int64(f.Column))
	e.uint(uint64(f.Kind))
	e.bool(f.Internal)
}

func (e *encoder) frame(f *profile.Frame) {
	e.uint(f.Address)
	e.uint(uint64(f.Function))
	e.int(int64(f.Line))
	e.int(int64(f.Column))
	e.uint(uint64(f.Bytecode))
	e.uint(uint64(f.Realm))
	e.uint(uint64(f.Tier))
	e.uint(uint64(f.Category))
	e.uint(uint64(f.Flags))
}

// stacks gives each parent as a distance, which is mostly 1 since new stacks come in chains.
func (e *encoder) stacks(stacks []profile.Stack, from, to int) {
	for _, s := range stacks[from:to] {
		e.uint(uint64(s.Frame))
	}
	for i := from; i < to; i++ {
		e.uint(uint64(i) - uint64(stacks[i].Parent))
	}
}

func (e *encoder) thread(t *profile.Thread) {
	e.int(int64(t.PID))
	e.int(int64(t.TID))
	e.string(t.Name)
	e.string(t.Process)
	e.string(string(t.Engine))
}

func (e *encoder) attrSet(set *[]profile.Attr) {
	e.uint(uint64(len(*set)))
	for _, a := range *set {
		e.string(a.Key)
		e.string(a.Value)
	}
}

func encodeIDs[ID ~uint32](e *encoder, ids []ID) {
	for _, id := range ids {
		e.uint(uint64(id))
	}
}

func (e *encoder) samples(s *profile.Samples, from, to int) {
	var previous time.Duration
	for _, t := range s.Time[from:to] {
		e.int(int64(t - previous))
		previous = t
	}
	encodeIDs(e, s.Thread[from:to])
	encodeIDs(e, s.Stack[from:to])
	encodeIDs(e, s.Attrs[from:to])
	for _, column := range s.Values {
		for _, v := range column[from:to] {
			e.int(v)
		}
	}
}

func (e *encoder) markers(markers []profile.Marker) {
	for _, m := range markers {
		e.int(int64(m.Time))
		e.int(int64(m.Duration))
		e.string(m.Name)
		e.string(m.Detail)
		e.int(m.Count)
		e.uint(uint64(m.Thread))
		e.uint(uint64(m.Stack))
		e.uint(uint64(m.Kind))
		e.uint(uint64(m.Category))
	}
}
