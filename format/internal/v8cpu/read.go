// Package v8cpu reads and writes V8's CPU profile: a tree of nodes and the
// samples that name them. It is a file of its own, and the payload of Chrome's traces.
package v8cpu

import (
	"math"

	"github.com/jsprof/jsprof/format/internal/interchange"
	"github.com/jsprof/jsprof/internal/system/bulk"
	"github.com/jsprof/jsprof/internal/text/jsonscan"
	"github.com/jsprof/jsprof/profile"
)

// Part is a profile as it was read, or one chunk of it.
type Part struct {
	// Start and End are in nanoseconds.
	Start, End int64
	// Own is set for jsprof's exports, in which a sample lasts until the next.
	Own *interchange.Extension

	nodes    []node
	edges    []edge
	ticks    []tick
	disabled []disabled
	// nested is set for the old form, whose nodes name their parent by index.
	nested bool
	// heap is set for a sampling heap profile, whose nodes have bytes for hits.
	heap bool
	// workerd is set by an empty list of lines, which V8 itself leaves out.
	workerd bool

	samples, deltas, timestamps, lines, columns jsonscan.Packed
}

const noParent = math.MaxUint32

type node struct {
	id, parent uint32
	frame      profile.FrameID
	// ticks is the end of the node's range in Part.ticks.
	ticks uint32
	hits  int64
}

type edge struct{ parent, child uint32 }

// tick says how many of a node's samples were on one line.
type tick struct{ line, count int32 }

type disabled struct {
	frame  profile.FrameID
	reason string
}

// ReadMember reads the value of a member of a profile, and leaves alone one that it does not know.
// The part is complete once the scanner has ended.
func (p *Part) ReadMember(s *jsonscan.Scanner, key []byte, frames *Frames) {
	switch string(key) {
	case "nodes":
		p.readNodes(s, frames)
	case "head":
		p.nested = true
		p.readNode(s, frames, noParent)
	case "samples":
		if !p.heap {
			s.PackedLater(&p.samples, 0)
		}
	case "timeDeltas":
		s.PackedLater(&p.deltas, jsonscan.Microseconds)
	case "timestamps":
		s.PackedLater(&p.timestamps, jsonscan.Microseconds)
	case "lines":
		s.PackedLater(&p.lines, 0)
	case "columns":
		s.PackedLater(&p.columns, 0)
	case "startTime":
		p.Start = s.Scaled(jsonscan.Microseconds)
	case "endTime":
		p.End = s.Scaled(jsonscan.Microseconds)
	case interchange.ExtensionKey:
		p.Own = interchange.ReadExtension(s)
	case "profile", "cpuProfile", "result":
		// Replies of the inspector and trace events wrap the profile.
		if s.Peek() == '{' {
			for key := range s.Members() {
				p.ReadMember(s, key, frames)
			}
		}
	}
}

func (p *Part) readNodes(s *jsonscan.Scanner, frames *Frames) {
	start := s.Offset()
	merge := func(r *nodeReader) {
		frames.Adopt(&r.part, r.frames)
		p.addNodes(&r.part)
		r.part = Part{nodes: r.part.nodes[:0], edges: r.part.edges[:0], ticks: r.part.ticks[:0]}
	}
	for range s.Elements() {
		if !p.nested {
			frames.nodes.Divide(s, start, merge)
		}
		p.readNode(s, frames, noParent)
	}
}

// nodeReader reads shares of a long list of nodes.
type nodeReader struct {
	part   Part
	frames *Frames
}

func newNodeReader() *nodeReader { return &nodeReader{frames: NewFrames()} }

func (r *nodeReader) read(s *jsonscan.Scanner) { r.part.readNode(s, r.frames, noParent) }

// addNodes appends the nodes of another part.
func (p *Part) addNodes(other *Part) {
	first := len(p.nodes)
	p.nodes = bulk.Appended(p.nodes, other.nodes)
	for i := range p.nodes[first:] {
		p.nodes[first+i].ticks += uint32(len(p.ticks))
	}
	p.edges, p.ticks, p.disabled = bulk.Appended(p.edges, other.edges), bulk.Appended(p.ticks, other.ticks), append(p.disabled, other.disabled...)
	p.heap, p.workerd = p.heap || other.heap, p.workerd || other.workerd
}

func readID(s *jsonscan.Scanner) uint32 {
	id := s.Int()
	if id < 0 || id >= noParent {
		s.Fail("the node id %d is out of range", id)
	}
	return uint32(id)
}

func (p *Part) readNode(s *jsonscan.Scanner, frames *Frames, parent uint32) {
	index, firstEdge := len(p.nodes), len(p.edges)
	p.nodes = append(bulk.Grown(p.nodes), node{})
	n := node{parent: parent}
	var old *callFrame // the old form has its members on the node itself
	var reason string
	hasFrame := false
	for key := range s.Members() {
		switch string(key) {
		case "id":
			n.id = readID(s)
		case "callFrame":
			n.frame, hasFrame = frames.read(s), true
		case "hitCount":
			n.hits = s.Int()
		case "selfSize":
			n.hits, p.heap = s.Int(), true
		case "parent":
			if !s.Null() && !p.nested {
				n.parent = readID(s)
			}
		case "children":
			for range s.Elements() {
				if p.nested {
					p.readNode(s, frames, uint32(index))
				} else {
					p.edges = append(bulk.Grown(p.edges), edge{child: readID(s)})
				}
			}
		case "positionTicks":
			if !p.nested {
				p.readTicks(s)
			}
		case "deoptReason", "bailoutReason":
			reason = s.Text()
		case "functionName", "url", "scriptId", "lineNumber", "columnNumber":
			if old == nil {
				old = new(callFrame)
			}
			old.readMember(s, key)
		}
	}
	switch {
	case hasFrame:
	case old != nil:
		n.frame = frames.add(old)
	default:
		s.Fail("node %d has no callFrame", n.id)
	}
	for i := range p.edges[firstEdge:] {
		p.edges[firstEdge+i].parent = n.id
	}
	if reason != "" && reason != "no reason" {
		p.disabled = append(p.disabled, disabled{n.frame, reason})
	}
	n.ticks = uint32(len(p.ticks))
	p.nodes[index] = n
}

func (p *Part) readTicks(s *jsonscan.Scanner) {
	empty := true
	for range s.Elements() {
		empty = false
		var t tick
		for key := range s.Members() {
			switch string(key) {
			case "line":
				t.line = interchange.Position(s.Int())
			case "ticks":
				t.count = interchange.Position(s.Int())
			}
		}
		if t.count > 0 {
			p.ticks = append(bulk.Grown(p.ticks), t)
		}
	}
	p.workerd = p.workerd || empty
}

// Len returns the number of samples.
func (p *Part) Len() int { return p.samples.Len() }

// Empty reports whether there are neither nodes nor samples.
func (p *Part) Empty() bool { return len(p.nodes) == 0 && p.Len() == 0 }
