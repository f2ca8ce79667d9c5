package jsprof

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/jsprof/jsprof/profile"
)

var errBadRow = errors.New("a row is incomplete or holds a number that is out of range")

// decoder reads what an encoder laid out. After the first error it yields zeros.
type decoder struct {
	buf     []byte
	at      int
	err     error
	version byte
}

func (d *decoder) fail(err error) {
	if d.at = len(d.buf); d.err == nil {
		d.err = err
	}
}

func (d *decoder) more() bool { return d.at < len(d.buf) }

func (d *decoder) uint() uint64 {
	if d.more() && d.buf[d.at] < 0x80 {
		d.at++
		return uint64(d.buf[d.at-1])
	}
	v, n := binary.Uvarint(d.buf[d.at:])
	if n <= 0 {
		d.fail(errBadRow)
		return 0
	}
	d.at += n
	return v
}

func (d *decoder) int() int64 {
	v := d.uint()
	return int64(v>>1) ^ -int64(v&1)
}

func (d *decoder) int32() int32 {
	v := d.int()
	if v != int64(int32(v)) {
		d.fail(errBadRow)
	}
	return int32(v)
}

func small[T ~uint8 | ~uint32](d *decoder) T {
	v := d.uint()
	if v != uint64(T(v)) {
		d.fail(errBadRow)
	}
	return T(v)
}

func (d *decoder) bool() bool { return d.uint() != 0 }

// count reads a number of items that take at least size bytes each.
func (d *decoder) count(size int) int {
	n := d.uint()
	if n > uint64((len(d.buf)-d.at)/size) {
		d.fail(errBadRow)
		return 0
	}
	return int(n)
}

func (d *decoder) bytes() []byte {
	n := d.count(1)
	d.at += n
	return d.buf[d.at-n : d.at]
}

func (d *decoder) string() string { return string(d.bytes()) }

// extend makes a table n rows longer and returns the new rows. It doubles, since
// append would copy a large table five times over.
func extend[R any](table *[]R, n int) []R {
	have := len(*table)
	if have+n > cap(*table) {
		*table = slices.Grow(*table, max(n, have))
	}
	*table = (*table)[:have+n]
	return (*table)[have:]
}

// decodeRows reads a count and that many rows of the given number of fields.
func decodeRows[R any](d *decoder, table *[]R, fields int, decode func() R) {
	rows := extend(table, d.count(fields))
	for i := range rows {
		rows[i] = decode()
	}
}

func (d *decoder) valueTypes() (types []profile.ValueType) {
	decodeRows(d, &types, 2, func() profile.ValueType { return profile.ValueType{Name: d.string(), Unit: d.string()} })
	if len(types) == 0 || len(types) > maxValueTypes {
		d.fail(fmt.Errorf("%d value types, where 1 to %d are allowed", len(types), maxValueTypes))
	}
	return types
}

func (d *decoder) section(s *segment) {
	p := s.Profile
	switch tag := d.uint(); tag {
	case sectionMeta:
		for range d.count(6) {
			d.meta(&p.Meta)
		}
	case sectionDuration:
		for range d.count(1) {
			p.Meta.Duration = time.Duration(d.int())
		}
	case sectionNotes:
		decodeRows(d, &p.Notes, 1, d.string)
	case sectionSources:
		decodeRows(d, &p.Sources, 7, func() profile.Source { return d.source(s) })
	case sectionMappings:
		decodeRows(d, &p.Mappings, 2, func() profile.Mapping { return profile.Mapping{Path: d.string(), BuildID: d.string()} })
	case sectionFunctions:
		decodeRows(d, &p.Functions, 7, d.function)
	case sectionFrames:
		decodeRows(d, &p.Frames, 9, d.frame)
	case sectionStacks:
		d.stacks(&p.Stacks)
	case sectionThreads:
		decodeRows(d, &p.Threads, 5, d.thread)
	case sectionAttrSets:
		decodeRows(d, &p.AttrSets, 1, d.attrSet)
	case sectionSamples:
		d.samples(&p.Samples)
	case sectionMarkers:
		decodeRows(d, &p.Markers, 9, d.marker)
	default:
		d.fail(fmt.Errorf("unknown table %d", tag))
	}
}

func (d *decoder) meta(m *profile.Meta) {
	m.Program, m.Sampler = d.string(), d.string()
	if m.Start = time.Unix(d.int(), int64(small[uint32](d))); m.Start.IsZero() {
		m.Start = time.Time{}
	}
	m.Period, m.Untimed = time.Duration(d.int()), d.bool()
	if d.version >= 2 {
		m.Crash = d.string()
	}
}

func (d *decoder) source(s *segment) profile.Source {
	url := d.string()
	s.texts = append(s.texts, d.uint())
	source := profile.Source{URL: url, LineOffset: d.int32(), ColumnOffset: d.int32(), MapURL: d.string(), Package: d.string(), Ignored: d.bool()}
	if d.version >= 2 {
		source.Origin = small[profile.Origin](d)
	}
	return source
}

func (d *decoder) edits() (edits []edit) {
	end := 0
	decodeRows(d, &edits, 3, func() edit {
		e := edit{added: d.string(), from: end + int(d.int32()), length: int(small[uint32](d))}
		end = e.from + e.length
		return e
	})
	return edits
}

func (d *decoder) function() profile.Function {
	return profile.Function{
		Name: d.string(), Source: small[profile.SourceID](d), Mapping: small[profile.MappingID](d),
		Line: d.int32(), Column: d.int32(), Kind: small[profile.Kind](d), Internal: d.bool(),
	}
}

func (d *decoder) frame() profile.Frame {
	return profile.Frame{
		Address: d.uint(), Function: small[profile.FunctionID](d), Line: d.int32(), Column: d.int32(),
		Bytecode: small[uint32](d), Realm: small[uint32](d),
		Tier: small[profile.Tier](d), Category: small[profile.Category](d), Flags: small[profile.FrameFlags](d),
	}
}

func (d *decoder) stacks(table *[]profile.Stack) {
	first := profile.StackID(len(*table))
	rows := extend(table, d.count(2))
	for i := range rows {
		rows[i].Frame = small[profile.FrameID](d)
	}
	for i := range rows {
		rows[i].Parent = first + profile.StackID(i) - small[profile.StackID](d)
	}
}

func (d *decoder) thread() profile.Thread {
	return profile.Thread{PID: int(d.int()), TID: int(d.int()), Name: d.string(), Process: d.string(), Engine: profile.Engine(d.string())}
}

func (d *decoder) attrSet() (set []profile.Attr) {
	decodeRows(d, &set, 2, func() profile.Attr { return profile.Attr{Key: d.string(), Value: d.string()} })
	return set
}

func decodeIDs[ID ~uint32](d *decoder, ids []ID) {
	for i := range ids {
		ids[i] = small[ID](d)
	}
}

func (d *decoder) samples(s *profile.Samples) {
	n := d.count(4 + len(s.Values))
	times, now := extend(&s.Time, n), time.Duration(0)
	for i := range times {
		now += time.Duration(d.int())
		times[i] = now
	}
	decodeIDs(d, extend(&s.Thread, n))
	decodeIDs(d, extend(&s.Stack, n))
	decodeIDs(d, extend(&s.Attrs, n))
	for column := range s.Values {
		values := extend(&s.Values[column], n)
		for i := range values {
			values[i] = d.int()
		}
	}
}

func (d *decoder) marker() profile.Marker {
	return profile.Marker{
		Time: time.Duration(d.int()), Duration: time.Duration(d.int()), Name: d.string(), Detail: d.string(), Count: d.int(),
		Thread: small[profile.ThreadID](d), Stack: small[profile.StackID](d),
		Kind: small[profile.MarkerKind](d), Category: small[profile.Category](d),
	}
}
