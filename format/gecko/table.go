package gecko

import (
	"bytes"

	"github.com/jsprof/jsprof/format/internal/mozilla"
	"github.com/jsprof/jsprof/internal/text/jsonscan"
)

// table is a {schema, data} table, turned into columns. Their positions differ
// between versions, and a row may lack its last cells.
type table struct {
	schema  map[string]int
	columns []column
	rows    int
}

// column has an entry for each row up to its last that holds such a value.
type column struct {
	numbers  jsonscan.Packed
	texts    []string
	payloads []*mozilla.Payload
}

// maxColumns is several times what any version has. Further cells are skipped.
const maxColumns = 32

// unread marks a column whose numbers are of no use here.
const unread = -1

// windowIDs, in place of a number of decimal places, marks a column whose numbers may not fit in an int64.
const windowIDs = -2

// placesOf returns the decimal places that turn a column's numbers into whole ones.
func placesOf(name string) int {
	switch name {
	case "innerWindowID":
		return windowIDs
	case "time", "startTime", "endTime":
		return jsonscan.Milliseconds
	case "eventDelay", "responsiveness", "argumentValues", "rss", "uss", "power", "frameNumber":
		return unread
	}
	return 0
}

func readTable(s *jsonscan.Scanner) *table {
	t := &table{schema: map[string]int{}}
	var places [maxColumns]int
	var early []byte
	for key := range s.Members() {
		switch string(key) {
		case "schema":
			for key := range s.Members() {
				name := string(key)
				if i := s.Int(); i >= 0 && i < maxColumns {
					t.schema[name], places[i] = int(i), placesOf(name)
				}
			}
		case "data":
			if len(t.schema) == 0 {
				early = s.Raw() // the keys were sorted
			} else {
				t.readRows(s, &places)
			}
		}
	}
	if early != nil {
		rows := jsonscan.New(bytes.NewReader(early))
		if t.readRows(rows, &places); rows.Err() != nil {
			s.Fail("in a table: %w", rows.Err())
		}
	}
	return t
}

func (t *table) readRows(s *jsonscan.Scanner, places *[maxColumns]int) {
	var cells [maxColumns]int64
	var scales [maxColumns]int
	for i, n := range places {
		if scales[i] = n; n == unread {
			scales[i] = jsonscan.Seconds // any fraction will do
		}
	}
	for range s.Elements() {
		if n := s.Row(scales[:], cells[:]); n > 0 {
			t.addRow(cells[:n], places)
			continue
		}
		for i := range s.Elements() {
			if i == len(t.columns) && i < maxColumns {
				t.columns = append(t.columns, column{})
			}
			if i < maxColumns && places[i] != unread {
				t.columns[i].readCell(s, t.rows, places[i])
			}
		}
		t.rows++
	}
}

func (t *table) addRow(cells []int64, places *[maxColumns]int) {
	for len(t.columns) < len(cells) {
		t.columns = append(t.columns, column{})
	}
	for i, cell := range cells {
		if cell != mozilla.None && places[i] != unread {
			numbers := &t.columns[i].numbers
			if numbers.Len() < t.rows {
				t.columns[i].pad(t.rows)
			}
			numbers.Append(cell)
		}
	}
	t.rows++
}

func (c *column) pad(rows int) {
	for c.numbers.Len() < rows {
		c.numbers.Append(mozilla.None)
	}
}

func (c *column) readCell(s *jsonscan.Scanner, row, places int) {
	switch s.Peek() {
	case 'n', '[':
	case '"':
		c.texts = append(append(c.texts, make([]string, row-len(c.texts))...), s.Text())
	case '{':
		c.payloads = append(append(c.payloads, make([]*mozilla.Payload, row-len(c.payloads))...), mozilla.ReadPayload(s))
	default:
		c.pad(row)
		if places == windowIDs {
			c.numbers.Append(mozilla.WindowID(s))
		} else {
			c.numbers.Append(s.Scaled(places))
		}
	}
}

// len, like the other methods, accepts the nil of a table that is missing.
func (t *table) len() int {
	if t == nil {
		return 0
	}
	return t.rows
}

// column returns the first of the named columns that the schema has.
func (t *table) column(names ...string) *column {
	for _, name := range names {
		if t == nil {
			break
		}
		if i, ok := t.schema[name]; ok && i < len(t.columns) {
			return &t.columns[i]
		}
	}
	return new(column)
}

func (t *table) ints(names ...string) mozilla.Column { return t.column(names...).numbers.Slice() }

// rowsWith returns the numbers of the rows that have one in the named column.
func (t *table) rowsWith(name string) *table {
	required := &t.column(name).numbers
	if required.Len() == t.rows && !required.HasNull() {
		return t
	}
	kept := &table{schema: t.schema, columns: make([]column, len(t.columns))}
	for row := range t.rows {
		if required.At(row) != mozilla.None {
			kept.rows++
		}
	}
	for i := range t.columns {
		for row := range t.rows {
			if required.At(row) != mozilla.None {
				kept.columns[i].numbers.Append(t.columns[i].numbers.At(row))
			}
		}
	}
	return kept
}
