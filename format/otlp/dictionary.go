package otlp

import (
	"cmp"
	"encoding/hex"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/jsprof/jsprof/format/internal/locations"
	"github.com/jsprof/jsprof/format/internal/wire"
	"github.com/jsprof/jsprof/profile"
)

// dictionary holds the tables that all profiles of a request refer to.
type dictionary struct {
	locations.Importer
	// An attribute whose value is an array is several of the model's.
	attributes, links [][]profile.Attr
	stackRows         [][]byte
	usedStacks        []bool
	scratch           []uint64
}

func (d *dictionary) read(message []byte, size int) {
	var rows [dictionaryStack + 1]int
	for f := d.Fields(message); f.Next(); {
		if d.CountRow(); int(f.Number) < len(rows) {
			rows[f.Number]++
		}
	}
	if d.Err != nil {
		return
	}
	d.Strings, d.stackRows = make([]string, 0, rows[dictionaryString]), make([][]byte, 0, rows[dictionaryStack])
	d.Locations, d.Functions = make([]locations.Location, 0, rows[dictionaryLocation]), make([]locations.Function, 0, rows[dictionaryFunction])
	// Rows refer to strings and attributes, which may come after them.
	var attributes [][]byte
	for f := d.Fields(message); f.Next(); {
		switch f.Number {
		case dictionaryString:
			d.Strings = append(d.Strings, string(f.Bytes))
		case dictionaryAttribute:
			attributes = append(attributes, f.Bytes)
		}
	}
	d.Allow(size)
	for _, attribute := range attributes {
		d.attributes = append(d.attributes, d.readAttribute(attribute))
	}
	for f := d.Fields(message); f.Next(); {
		switch f.Number {
		case dictionaryMapping:
			d.readMapping(f.Bytes)
		case dictionaryLocation:
			d.readLocation(f.Bytes)
		case dictionaryFunction:
			m := d.Ints(f.Bytes)
			d.Functions = append(d.Functions, locations.Function{Name: cmp.Or(m[functionName], m[functionSymbol]), File: m[functionFile], Line: m[functionLine]})
		case dictionaryLink:
			d.readLink(f.Bytes)
		case dictionaryStack:
			d.stackRows = append(d.stackRows, f.Bytes)
		}
	}
	d.usedStacks = make([]bool, len(d.stackRows))
	d.Builder.Grow(len(d.stackRows))
	d.Prepare()
}

func (d *dictionary) readAttribute(message []byte) []profile.Attr {
	var key string
	var value []byte
	for f := d.Fields(message); f.Next(); {
		switch f.Number {
		case attributeKey:
			key = d.String(f.Int)
		case attributeValue:
			value = f.Bytes
		}
	}
	var attrs []profile.Attr
	for f := d.Fields(value); f.Next(); {
		if f.Number != anyArray {
			return []profile.Attr{{Key: key, Value: d.scalar(value)}}
		}
		for element := d.Fields(f.Bytes); element.Next(); {
			d.CountRow()
			attrs = append(attrs, profile.Attr{Key: key, Value: d.scalar(element.Bytes)})
		}
	}
	return attrs
}

// scalar returns the text of an AnyValue.
func (d *dictionary) scalar(message []byte) string {
	for f := d.Fields(message); f.Next(); {
		switch f.Number {
		case anyString:
			return string(f.Bytes)
		case anyStringIndex:
			return d.String(f.Int)
		case anyBool:
			return strconv.FormatBool(f.Int != 0)
		case anyInt:
			return strconv.FormatInt(int64(f.Int), 10)
		case anyDouble:
			return strconv.FormatFloat(math.Float64frombits(f.Int), 'g', -1, 64)
		}
	}
	return ""
}

func (d *dictionary) attributesAt(indexes []uint64) (attrs []profile.Attr) {
	for _, index := range indexes {
		for _, attr := range locations.Row(d.Decoder, "attribute", d.attributes, index) {
			if d.Spend(1 + len(attr.Key) + len(attr.Value)); d.Err != nil {
				return nil
			}
			attrs = append(attrs, attr)
		}
	}
	return attrs
}

func (d *dictionary) readMapping(message []byte) {
	m := d.Ints(message)
	mapping := locations.Mapping{File: m[mappingFile], Bias: m[mappingStart] - m[mappingOffset]}
	for f := d.Fields(message); f.Next(); {
		if f.Number != mappingAttributes {
			continue
		}
		for _, attr := range d.attributesAt(f.Varints(nil)) {
			if attr.Key == keyBuildID {
				mapping.BuildID, d.Strings = uint64(len(d.Strings)), append(d.Strings, attr.Value)
			}
		}
	}
	d.Mappings = append(d.Mappings, mapping)
}

func (d *dictionary) readLocation(message []byte) {
	var location locations.Location
	d.scratch = d.scratch[:0]
	for f := d.Fields(message); f.Next(); {
		switch f.Number {
		case locationMapping:
			location.Mapping = f.Int
		case locationAddress:
			location.Address = f.Int
		case locationLine:
			location.Lines = append(location.Lines, d.Line(f.Bytes))
		case locationAttributes:
			d.scratch = f.Varints(d.scratch)
		}
	}
	for _, attr := range d.attributesAt(d.scratch) {
		switch attr {
		case profile.Attr{Key: keyFrameType, Value: frameV8}:
			location.Kind = profile.KindJS
		case profile.Attr{Key: keyFrameType, Value: frameKernel}:
			location.Kind = profile.KindKernel
		}
		switch attr.Key {
		case keyTier:
			location.Tier = named(attr.Value, profile.TierOptimized)
		case keyCategory:
			location.Category = named(attr.Value, profile.CategoryKernel)
		}
	}
	d.Locations = append(d.Locations, location)
}

// named returns the value of an enumeration that has a name, or else zero.
func named[T interface {
	~uint8
	String() string
}](name string, last T) T {
	for last > 0 && last.String() != name {
		last--
	}
	return last
}

func (d *dictionary) readLink(message []byte) {
	var attrs []profile.Attr
	for f := d.Fields(message); f.Next(); {
		id := hex.EncodeToString(f.Bytes)
		switch {
		case strings.Trim(id, "0") == "":
		case f.Number == linkTrace:
			attrs = append(attrs, profile.Attr{Key: AttrTraceID, Value: id})
		case f.Number == linkSpan:
			attrs = append(attrs, profile.Attr{Key: AttrSpanID, Value: id})
		}
	}
	if len(attrs) == 2 && attrs[0].Key == AttrSpanID {
		slices.Reverse(attrs)
	}
	d.links = append(d.links, attrs)
}

// useStack checks an index into the table of stacks, and returns it to stand in for its stack.
func (d *dictionary) useStack(index uint64) profile.StackID {
	if index >= uint64(len(d.usedStacks)) {
		locations.Row(d.Decoder, "stack", d.usedStacks, index)
		return 0
	}
	d.usedStacks[index] = true
	return profile.StackID(index)
}

// readStacks returns the stacks that are used, by their indexes.
func (d *dictionary) readStacks() []profile.StackID {
	stacks := make([]profile.StackID, max(1, len(d.stackRows)))
	for i, row := range d.stackRows {
		if d.usedStacks[i] {
			stacks[i] = d.readStack(row)
		}
	}
	return stacks
}

func (d *dictionary) readStack(row []byte) profile.StackID {
	d.scratch = d.scratch[:0]
	for f := d.Fields(row); f.Next(); {
		if f.Number != stackLocations {
			continue
		}
		if len(row) == wire.SizeOfBytes(len(f.Bytes)) && f.Bytes != nil {
			return d.PackedStack(f.Bytes) // it is the only field, as it nearly always is
		}
		d.scratch = f.Varints(d.scratch)
	}
	return d.Stack(d.scratch)
}
