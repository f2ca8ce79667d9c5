package heapfile

import (
	"errors"
	"fmt"
	"io"
	"math"
	"slices"

	"github.com/jsprof/jsprof/internal/heap/graph"
	"github.com/jsprof/jsprof/internal/heap/scratch"
	"github.com/jsprof/jsprof/internal/text/jsonscan"
)

// snapshot is a .heapsnapshot in columns. Its own header says which fields its flat arrays have (src/profiler/heap-snapshot-generator.cc).
type snapshot struct {
	nodeTypes, edgeTypes []string
	strings              textTable

	// These are by node, and first has one more.
	nodeType, nodeName, first []uint32
	nodeSize                  []uint64
	// These are by edge.
	edgeType     []uint8
	edgeName, to []uint32
	// line is by node: where a closure starts, counted from 1.
	line []uint32
}

func readSnapshot(r io.Reader, space *scratch.Space, withValues bool) (*graph.Graph, error) {
	s := &snapshot{strings: textTable{space: space}}
	var nodes, edges, locations flat
	scanner, seen := jsonscan.New(r), false
	for member := range scanner.Members() {
		switch string(member) {
		case "snapshot":
			s.readHeader(scanner, &nodes, &edges, &locations)
			seen = true
		case "nodes":
			nodes.Packed = scanner.Packed(0)
		case "edges":
			edges.Packed = scanner.Packed(0)
		case "locations":
			locations.Packed = scanner.Packed(0)
		case "strings":
			for range scanner.Elements() {
				s.strings.add(scanner.Bytes())
			}
		}
	}
	notes, err := scanner.Finish()
	switch {
	case !seen:
		return nil, ErrUnknown
	case errors.Is(err, io.ErrUnexpectedEOF):
		return nil, fmt.Errorf("the heap snapshot is cut short, as when its process is killed while it writes: %w", err)
	case err == nil:
		err = s.readTables(&nodes, &edges, &locations)
	}
	if err != nil {
		return nil, fmt.Errorf("the heap snapshot is corrupt: %w", err)
	}
	g := s.graph(withValues)
	g.Notes = notes
	return g, nil
}

func (s *snapshot) readHeader(scanner *jsonscan.Scanner, nodes, edges, locations *flat) {
	// Of the fields' types, only the first is a list of names.
	names := func() (list []string) {
		for range scanner.Elements() {
			if scanner.Peek() == '[' && list == nil {
				list = scanner.Texts()
			}
		}
		return list
	}
	for member := range scanner.Members() {
		if string(member) != "meta" {
			continue
		}
		for member := range scanner.Members() {
			switch string(member) {
			case "node_fields":
				nodes.fields = scanner.Texts()
			case "edge_fields":
				edges.fields = scanner.Texts()
			case "location_fields":
				locations.fields = scanner.Texts()
			case "node_types":
				s.nodeTypes = names()
			case "edge_types":
				s.edgeTypes = names()
			}
		}
	}
}

// flat is an array of numbers in rows.
type flat struct {
	jsonscan.Packed
	fields []string
}

func (f *flat) rows() int { return f.Len() / max(len(f.fields), 1) }

// each calls visit with the wanted fields of each row, until that returns false. It frees the array.
func (f *flat) each(name string, wanted []string, visit func(n int, row []int64) bool) error {
	defer func() { f.Packed = jsonscan.Packed{} }()
	places, row := make([]int, len(f.fields)), make([]int64, len(wanted)+1)
	for n := range places {
		places[n] = len(wanted)
	}
	for place, field := range wanted {
		if !slices.Contains(f.fields, field) {
			return fmt.Errorf("its %ss have no field %q", name, field)
		}
		places[slices.Index(f.fields, field)] = place
	}
	if f.Len()%len(f.fields) != 0 || f.rows() >= math.MaxInt32 {
		return fmt.Errorf("its %ss are %d numbers, in rows of %d", name, f.Len(), len(f.fields))
	}
	var buffer [jsonscan.BatchSize]int64
	n, column := 0, 0
	for first := 0; first < f.Len(); first += jsonscan.BatchSize {
		for _, number := range f.Batch(first, &buffer) {
			row[places[column]] = number
			if column++; column < len(places) {
				continue
			}
			if !visit(n, row) {
				return fmt.Errorf("%s %d has a number that is out of range", name, n)
			}
			n, column = n+1, 0
		}
	}
	return nil
}

func below(n int64, limit int) bool { return uint64(n) < uint64(limit) }

func (s *snapshot) readTables(nodes, edges, locations *flat) error {
	space, count, edgeCount, texts, stride := s.strings.space, nodes.rows(), edges.rows(), len(s.strings.ends), int64(len(nodes.fields))
	if count == 0 || len(s.edgeTypes) > math.MaxUint8 {
		return errors.New("it has no nodes, or too many types")
	}
	column := func(n int) []uint32 { return scratch.Make[uint32](space, n) }
	s.nodeType, s.nodeName, s.first, s.line, s.nodeSize = column(count), column(count), column(count+1), column(count), scratch.Make[uint64](space, count)
	err := nodes.each("node", []string{"type", "name", "self_size", "edge_count"}, func(n int, row []int64) bool {
		const largest = 1 << 40
		s.nodeType[n], s.nodeName[n], s.nodeSize[n], s.first[n+1] = uint32(row[0]), uint32(row[1]), uint64(row[2]), s.first[n]+uint32(row[3])
		return below(row[0], len(s.nodeTypes)) && below(row[1], texts) && s.nodeSize[n] < largest && below(row[3], edgeCount-int(s.first[n])+1)
	})
	if err != nil {
		return err
	}
	if int(s.first[count]) != edgeCount {
		return fmt.Errorf("its nodes have %d edges, and it lists %d", s.first[count], edgeCount)
	}
	s.edgeType, s.edgeName, s.to = scratch.Make[uint8](space, edgeCount), column(edgeCount), column(edgeCount)
	element, hidden := int64(slices.Index(s.edgeTypes, "element")), int64(slices.Index(s.edgeTypes, "hidden"))
	err = edges.each("edge", []string{"type", "name_or_index", "to_node"}, func(n int, row []int64) bool {
		to := row[2] / stride
		s.edgeType[n], s.edgeName[n], s.to[n] = uint8(row[0]), uint32(row[1]), uint32(to)
		return below(row[0], len(s.edgeTypes)) && (row[0] == element || row[0] == hidden || below(row[1], texts)) && to*stride == row[2] && below(to, count)
	})
	if err != nil || locations.Len() == 0 {
		return err
	}
	return locations.each("location", []string{"object_index", "line"}, func(_ int, row []int64) bool {
		if below(row[0]/stride, count) {
			s.line[row[0]/stride] = uint32(row[1] + 1)
		}
		return true
	})
}
