package gecko

import (
	"math"

	"github.com/jsprof/jsprof/format/internal/mozilla"
	"github.com/jsprof/jsprof/internal/jsonscan"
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
	numbers  []float64 // NaN for null
	texts    []string
	payloads []*mozilla.Payload
}

// maxColumns is several times what any version has. Further cells are skipped.
const maxColumns = 32

func readTable(s *jsonscan.Scanner) *table {
	t := &table{schema: map[string]int{}}
	for key := range s.Members() {
		switch string(key) {
		case "schema":
			for key := range s.Members() {
				name := string(key)
				t.schema[name] = int(s.Int())
			}
		case "data":
			for range s.Elements() {
				t.readRow(s)
			}
		}
	}
	return t
}

func (t *table) readRow(s *jsonscan.Scanner) {
	for i := range s.Elements() {
		if i >= maxColumns {
			continue
		}
		if i == len(t.columns) {
			t.columns = append(t.columns, column{})
		}
		switch c := &t.columns[i]; s.Peek() {
		case 'n', '[':
		case '"':
			c.texts = put(c.texts, t.rows, s.Text(), "")
		case '{':
			c.payloads = put(c.payloads, t.rows, mozilla.ReadPayload(s), nil)
		default:
			c.numbers = put(c.numbers, t.rows, s.Float(), math.NaN())
		}
	}
	t.rows++
}

func put[T any](cells []T, row int, value, absent T) []T {
	if row >= cap(cells) {
		cells = append(make([]T, 0, 2*row+1), cells...)
	}
	for len(cells) < row {
		cells = append(cells, absent)
	}
	return append(cells, value)
}

// len, like the other methods, accepts the nil of a table that is missing.
func (t *table) len() int {
	if t == nil {
		return 0
	}
	return t.rows
}

// column returns the first of the named columns that the schema has.
func (t *table) column(names ...string) column {
	for _, name := range names {
		if t == nil {
			break
		}
		if i, ok := t.schema[name]; ok && i >= 0 && i < len(t.columns) {
			return t.columns[i]
		}
	}
	return column{}
}

// scaled returns a column with a cell for each row, or nil if it has no numbers.
func (t *table) scaled(factor float64, names ...string) mozilla.Column {
	numbers := t.column(names...).numbers
	if numbers == nil {
		return nil
	}
	cells := make(mozilla.Column, t.rows)
	for i := range cells {
		if cells[i] = mozilla.None; i < len(numbers) && !math.IsNaN(numbers[i]) {
			cells[i] = int64(math.Round(max(-1<<62, min(1<<62, numbers[i]*factor))))
		}
	}
	return cells
}

func (t *table) ints(names ...string) mozilla.Column  { return t.scaled(1, names...) }
func (t *table) times(names ...string) mozilla.Column { return t.scaled(1e6, names...) }
