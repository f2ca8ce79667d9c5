package v8cpu

import (
	"cmp"
	"slices"
	"strconv"
	"time"

	"github.com/jsprof/jsprof/format/internal/interchange"
	"github.com/jsprof/jsprof/internal/system/bulk"
	"github.com/jsprof/jsprof/internal/text/jsonwrite"
	"github.com/jsprof/jsprof/profile"
)

// The ids of exported nodes. The gap is the (idle) node of time in which a thread had no samples.
const rootNode, gapNode, firstNode = 1, 2, 3

// A thread's samples are laid end to end, so that each has exactly its weight.
// Once they lag its real timeline by this much, and by gapSamples samples, a gap makes up for it.
const (
	shortestGap = int64(10 * time.Millisecond)
	gapSamples  = 10
)

// Export lays out the samples of threads as V8's profile. Viewers let a sample
// last until the next, so each is written at the start of the time that it covers.
type Export struct {
	p       *profile.Profile
	weights *interchange.Weights
	// calls is the tree of functions, whose ids stand in for frames; callOf maps each stack to it.
	calls  []profile.Stack
	callOf []profile.StackID
	nodes  *interchange.StackNumbering
	// nodeOf remembers [Export.Node] for the stacks in numbered.
	nodeOf     []uint32
	numbered   []profile.StackID
	callFrames [][]byte
	urls       []string
	disabled   map[profile.FunctionID]string

	samples []sample
	// end and written are the end of the samples in nanoseconds and the last one's time in microseconds.
	end, written int64
}

type sample struct {
	delta int64
	node  uint32
	stack profile.StackID
}

// NewExport starts an export that has no samples.
func NewExport(p *profile.Profile, weights *interchange.Weights) *Export {
	e := &Export{
		p: p, weights: weights, callOf: make([]profile.StackID, len(p.Stacks)), nodeOf: make([]uint32, len(p.Stacks)),
		callFrames: make([][]byte, len(p.Functions)), urls: make([]string, len(p.Sources)), disabled: map[profile.FunctionID]string{},
	}
	tree := profile.NewBuilder(profile.Meta{})
	tree.Grow(len(p.Stacks))
	for i := 1; i < len(p.Stacks); i++ {
		s := p.Stacks[i]
		e.callOf[i] = tree.Stack(e.callOf[s.Parent], profile.FrameID(p.Frames[s.Frame].Function))
	}
	e.calls, e.nodes = tree.Stacks, interchange.NewStackNumbering(tree.Stacks)
	for i := range p.Sources {
		e.urls[i] = interchange.FileURL(p.Sources[i].URL)
	}
	for _, m := range p.Markers {
		if m.Kind == profile.MarkerOptDisabled {
			e.disabled[p.Frames[p.Stacks[m.Stack].Frame].Function] = m.Name
		}
	}
	return e
}

// Reset drops the samples and nodes, to start on another profile.
func (e *Export) Reset() {
	e.nodes.Reset()
	for _, stack := range e.numbered {
		e.nodeOf[stack] = 0
	}
	e.numbered = e.numbered[:0]
	e.samples, e.end, e.written = e.samples[:0], 0, 0
}

// Add appends a thread's samples. Only those of the first keep to their timeline.
func (e *Export) Add(rows []int32) {
	timed := e.weights.Timed() && len(e.samples) == 0
	// Room is left for some gaps.
	e.samples = bulk.Reserved(e.samples, len(rows)+len(rows)/gapSamples+1)
	var last int64
	for ; len(rows) > 0; rows = rows[1:] {
		if n := e.addRun(rows, timed); n > 0 {
			if last, rows = e.weights.Of(int(rows[n-1])), rows[n:]; len(rows) == 0 {
				break
			}
		}
		row := rows[0]
		weight, count, stack := e.weights.Of(int(row)), e.weights.Count(int(row)), e.p.Samples.Stack[row]
		if start := int64(e.p.Samples.Time[row]) - weight; timed && len(e.samples) == 0 {
			e.end = max(0, start)
		} else if lag := start - e.end; timed && lag > shortestGap && lag > gapSamples*min(last, weight/count) {
			e.append(gapNode, 0, lag)
		}
		for node := e.Node(stack); count > 0; count-- {
			if last = weight; count > 1 {
				last /= count
			}
			e.append(node, stack, last)
			weight -= last
		}
	}
}

// addRun is the quick part of Add. It takes rows for as long as each is one sample
// that follows the one before it and has a node, and returns how many those are.
func (e *Export) addRun(rows []int32, timed bool) int {
	if len(e.samples) == 0 || e.weights.Counted() {
		return 0
	}
	out, times, stacks, nodeOf := e.samples[len(e.samples):cap(e.samples)], e.p.Samples.Time, e.p.Samples.Stack, e.nodeOf
	end, written, n := e.end, e.written, 0
	for ; n < len(rows) && n < len(out); n++ {
		row := rows[n]
		weight, stack := e.weights.Of(int(row)), stacks[row]
		if nodeOf[stack] == 0 || timed && int64(times[row])-weight-end > shortestGap {
			break
		}
		now := microseconds(end)
		out[n], written, end = sample{delta: now - written, node: nodeOf[stack], stack: stack}, now, end+weight
	}
	e.samples, e.end, e.written = e.samples[:len(e.samples)+n], end, written
	return n
}

// Node returns the id of a stack's node, which it adds if need be.
func (e *Export) Node(stack profile.StackID) uint32 {
	if e.nodeOf[stack] == 0 {
		e.number(stack)
	}
	return e.nodeOf[stack]
}

func (e *Export) number(stack profile.StackID) {
	e.nodeOf[stack], e.numbered = rootNode, append(e.numbered, stack)
	if stack != 0 {
		e.nodeOf[stack] = firstNode + uint32(e.nodes.Of(e.callOf[stack]))
	}
}

func (e *Export) append(node uint32, stack profile.StackID, length int64) {
	now := microseconds(e.end)
	e.samples = append(e.samples, sample{now - e.written, node, stack})
	e.written, e.end = now, e.end+length
}

func microseconds(nanoseconds int64) int64 { return (nanoseconds + 500) / 1000 }

// Finish returns the end of the last sample, in microseconds from the start.
func (e *Export) Finish() int64 {
	// Viewers guess the length of the last sample, so one that matters is closed by a gap.
	const negligibleShare = 100
	end := microseconds(e.end)
	if n := int64(len(e.samples)); n > 0 && (end-e.written)*negligibleShare > end && end-e.written > 2*end/n {
		e.append(gapNode, 0, 0)
	}
	return end
}

// Chunks divides the samples among views that write at most size each. There is always one.
func (e *Export) Chunks(size int) (chunks []Export) {
	for from := 0; from == 0 || from < len(e.samples); from += size {
		chunk := *e
		chunk.samples = e.samples[from:min(from+size, len(e.samples))]
		chunks = append(chunks, chunk)
	}
	return chunks
}

// WriteSamples writes the member "samples".
func (e *Export) WriteSamples(w *jsonwrite.Writer) {
	w.Raw(`"samples":`).Ints(len(e.samples), func(first int, batch []int64) {
		for i, s := range e.samples[first:][:len(batch)] {
			batch[i] = int64(s.node)
		}
	})
}

// WriteDeltas writes the member "timeDeltas".
func (e *Export) WriteDeltas(w *jsonwrite.Writer) {
	w.Raw(`"timeDeltas":`).Ints(len(e.samples), func(first int, batch []int64) {
		for i, s := range e.samples[first:][:len(batch)] {
			batch[i] = s.delta
		}
	})
}

// WritePositions writes the members "lines" and "columns".
func (e *Export) WritePositions(w *jsonwrite.Writer) {
	stacks, frames := e.p.Stacks, e.p.Frames
	w.Raw(`"lines":`).Ints(len(e.samples), func(first int, batch []int64) {
		for i, s := range e.samples[first:][:len(batch)] {
			batch[i] = int64(frames[stacks[s.stack].Frame].Line)
		}
	})
	w.Raw(`,"columns":`).Ints(len(e.samples), func(first int, batch []int64) {
		for i, s := range e.samples[first:][:len(batch)] {
			batch[i] = int64(frames[stacks[s.stack].Frame].Column)
		}
	})
}

func (e *Export) frame(stack profile.StackID) *profile.Frame {
	return &e.p.Frames[e.p.Stacks[stack].Frame]
}

// nodeTotals is what a node has beside its frame. Its children and its stacks are linked lists.
type nodeTotals struct {
	hits                    int64
	firstChild, nextSibling uint32
	firstStack              profile.StackID
}

type stackTotals struct {
	hits int32
	next profile.StackID
}

func (e *Export) totals() ([]nodeTotals, []stackTotals) {
	nodes, stacks := make([]nodeTotals, firstNode+len(e.nodes.Rows)), make([]stackTotals, len(e.p.Stacks))
	for node := len(nodes) - 1; node > rootNode; node-- {
		parent := &nodes[e.parent(node)]
		nodes[node].nextSibling, parent.firstChild = parent.firstChild, uint32(node)
	}
	for _, s := range e.samples {
		if stacks[s.stack].hits++; s.stack == 0 {
			nodes[s.node].hits++
		}
	}
	for stack := profile.StackID(1); int(stack) < len(stacks); stack++ {
		if s := &stacks[stack]; s.hits > 0 {
			node := &nodes[e.Node(stack)]
			node.hits, s.next, node.firstStack = node.hits+int64(s.hits), node.firstStack, stack
		}
	}
	return nodes, stacks
}

func (e *Export) parent(node int) uint32 {
	if node < firstNode {
		return rootNode
	}
	if parent := e.calls[e.nodes.Rows[node-firstNode]].Parent; parent != 0 {
		return firstNode + uint32(e.nodes.Of(parent))
	}
	return rootNode
}

// WriteChunkNodes writes the member "nodes" of a chunk of a trace, in which each names its parent.
func (e *Export) WriteChunkNodes(w *jsonwrite.Writer) {
	e.writeNodes(w, func(node int) {
		if node != rootNode {
			w.Raw(`,"parent":`).Int(int64(e.parent(node)))
		}
	})
}

// WriteNodes writes the member "nodes", in which each lists its children, hits and lines.
func (e *Export) WriteNodes(w *jsonwrite.Writer) {
	nodes, stacks := e.totals()
	var ticks []tick
	e.writeNodes(w, func(node int) {
		w.Raw(`,"hitCount":`).Int(nodes[node].hits)
		if child := nodes[node].firstChild; child != 0 {
			w.Raw(`,"children":[`)
			for i := 0; child != 0; i, child = i+1, nodes[child].nextSibling {
				w.Item(i).Int(int64(child))
			}
			w.Raw("]")
		}
		ticks = ticks[:0]
		for stack := nodes[node].firstStack; stack != 0; stack = stacks[stack].next {
			if line := e.frame(stack).Line; line > 0 {
				ticks = append(ticks, tick{line, stacks[stack].hits})
			}
		}
		if ticks = byLine(ticks); len(ticks) > 0 {
			w.Raw(`,"positionTicks":`).Array(len(ticks), func(i int) {
				w.Raw(`{"line":`).Int(int64(ticks[i].line)).Raw(`,"ticks":`).Int(int64(ticks[i].count)).Raw("}")
			})
		}
	})
}

// byLine adds up the ticks of each line, in place.
func byLine(ticks []tick) []tick {
	slices.SortFunc(ticks, func(a, b tick) int { return cmp.Compare(a.line, b.line) })
	sums := ticks[:0]
	for _, t := range ticks {
		if last := len(sums) - 1; last >= 0 && sums[last].line == t.line {
			sums[last].count += t.count
		} else {
			sums = append(sums, t)
		}
	}
	return sums
}

func (e *Export) writeNodes(w *jsonwrite.Writer, rest func(node int)) {
	w.Raw(`"nodes":`).Array(firstNode-rootNode+len(e.nodes.Rows), func(i int) {
		w.Raw(`{"id":`).Int(int64(i + rootNode)).Raw(`,"callFrame":`).RawBytes(e.callFrame(i + rootNode))
		rest(i + rootNode)
		w.Raw("}")
	})
}

// callFrame returns a node's frame, followed by what else the node has from its function.
func (e *Export) callFrame(node int) []byte {
	switch node {
	case rootNode:
		return e.appendCallFrame(nil, &profile.Function{Name: interchange.RootName, Kind: profile.KindHost})
	case gapNode:
		return e.appendCallFrame(nil, &profile.Function{Name: profile.NameIdle, Kind: profile.KindLabel})
	}
	id := profile.FunctionID(e.calls[e.nodes.Rows[node-firstNode]].Frame)
	if e.callFrames[id] == nil {
		text := e.appendCallFrame(nil, &e.p.Functions[id])
		if reason, ok := e.disabled[id]; ok {
			text = jsonwrite.AppendText(append(text, `,"deoptReason":`...), reason)
		}
		e.callFrames[id] = text
	}
	return e.callFrames[id]
}

func (e *Export) appendCallFrame(dst []byte, f *profile.Function) []byte {
	name := f.Name
	if f.Kind == profile.KindJS && f.Source != 0 && name == namelessName(f) {
		name = ""
	}
	dst = jsonwrite.AppendText(append(dst, `{"functionName":`...), name)
	dst = strconv.AppendUint(append(dst, `,"scriptId":"`...), uint64(f.Source), 10)
	dst = jsonwrite.AppendText(append(dst, `","url":`...), cmp.Or(e.urls[f.Source], e.p.Mappings[f.Mapping].Path))
	dst = strconv.AppendInt(append(dst, `,"lineNumber":`...), int64(f.Line)-1, 10)
	dst = strconv.AppendInt(append(dst, `,"columnNumber":`...), int64(f.Column)-1, 10)
	if !interchange.IsLabel(f) && (f.Kind != impliedKind(f, e.urls[f.Source]) || f.Mapping != 0) {
		dst = jsonwrite.AppendText(append(dst, `,"kind":`...), f.Kind.String())
	}
	return append(dst, '}')
}

// StartTime returns the microseconds at which an export starts. They are never
// 0, which viewers take for missing, nor since 1970, where their arithmetic loses precision.
func StartTime(meta *profile.Meta) int64 { return max(meta.Uptime, time.Second).Microseconds() }
