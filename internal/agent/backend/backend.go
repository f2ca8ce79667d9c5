// Package backend turns profiles into the requests of a profile store, and sends them.
package backend

import (
	"bytes"
	"slices"
	"time"

	"github.com/klauspost/compress/gzip"

	"github.com/jsprof/jsprof/internal/analysis"
	"github.com/jsprof/jsprof/profile"
)

// Protocol is what sets one kind of back end apart.
type Protocol struct {
	Name string
	// MaxAge is how old a profile may be.
	MaxAge time.Duration

	path, contentType string
	// maxBytes bounds a profile before compression, and maxSamples its records.
	maxBytes, maxSamples int
	// maxDepth bounds its stacks; 0 is no limit.
	maxDepth int
	// oneSeries is set if a request is for one set of labels.
	oneSeries bool
	// encode returns a request's content, and the size that maxBytes applies to.
	encode func(c *compressor, p *profile.Profile, labels Labels) (body []byte, size int)
	// gzipped is set if encode compresses the whole body, not a part of it.
	gzipped bool
	// judge says what to do after the given number of tries have ended in a status other than 2xx.
	judge func(status, tries int) Verdict
	// rejected reads from a 2xx answer how many profiles were refused all the same. It may be nil.
	rejected func(answer []byte) (profiles int64, message string)
}

// Labels describe a process, under OpenTelemetry's names.
type Labels func(pid int) []profile.Attr

// Request is an encoded part of a profile.
type Request struct {
	Body    []byte
	Samples int64
}

// Encode splits a profile into requests within the back end's limits, and counts the
// samples that fit in none. p must be free of source text. It is not safe for concurrent use.
func (c *Client) Encode(p *profile.Profile, labels Labels) (requests []Request, tooLarge int64) {
	// Back ends keep a profile of bytes apart from one of time.
	for column, t := range p.Meta.ValueTypes {
		if column == 0 || t.Apart() {
			more, dropped := c.encodeValue(p.WeighedBy(column), labels)
			requests, tooLarge = append(requests, more...), tooLarge+dropped
		}
	}
	return requests, tooLarge
}

func (c *Client) encodeValue(p *profile.Profile, labels Labels) (requests []Request, tooLarge int64) {
	var encode func(rows []int)
	encode = func(rows []int) {
		if len(rows) <= c.protocol.maxSamples {
			body, size := c.protocol.encode(&c.compressor, subset(p, rows), labels)
			if size <= int(c.maxBytes.Load()) {
				requests = append(requests, Request{body, int64(len(rows))})
				return
			}
		}
		if len(rows) == 1 {
			tooLarge++
			return
		}
		encode(rows[:len(rows)/2])
		encode(rows[len(rows)/2:])
	}
	if c.protocol.maxDepth > 0 {
		p = keepInnermost(p, c.protocol.maxDepth)
	}
	for _, rows := range c.series(p, labels) {
		encode(rows)
	}
	return requests, tooLarge
}

// series groups the samples that may share a request.
func (c *Client) series(p *profile.Profile, labels Labels) (groups [][]int) {
	var known [][]profile.Attr
	groupOf := map[int]int{}
	for row, thread := range p.Samples.Thread {
		pid := p.Threads[thread].PID
		group, ok := groupOf[pid]
		if !ok {
			var own []profile.Attr
			if c.protocol.oneSeries {
				own = labels(pid)
			}
			if group = slices.IndexFunc(known, func(other []profile.Attr) bool { return slices.Equal(own, other) }); group < 0 {
				group, known, groups = len(known), append(known, own), append(groups, nil)
			}
			groupOf[pid] = group
		}
		groups[group] = append(groups[group], row)
	}
	return groups
}

func pick[T any](column []T, rows []int) []T {
	picked := make([]T, len(rows))
	for i, row := range rows {
		picked[i] = column[row]
	}
	return picked
}

func subset(p *profile.Profile, rows []int) *profile.Profile {
	part, s := *p, &p.Samples
	part.Markers = nil
	part.Samples = profile.Samples{Time: pick(s.Time, rows), Thread: pick(s.Thread, rows), Stack: pick(s.Stack, rows), Attrs: pick(s.Attrs, rows)}
	for _, column := range s.Values {
		part.Samples.Values = append(part.Samples.Values, pick(column, rows))
	}
	return analysis.Trim(&part, analysis.Span{To: p.Meta.Duration})
}

// keepInnermost cuts deep stacks at their outer end. A back end would cut off the code that ran.
func keepInnermost(p *profile.Profile, limit int) *profile.Profile {
	depths := make([]int, len(p.Stacks))
	for s := 1; s < len(depths); s++ {
		depths[s] = depths[p.Stacks[s].Parent] + 1
	}
	if slices.Max(depths) <= limit {
		return p
	}
	cut := *p
	cut.Functions = append(slices.Clip(p.Functions), profile.Function{Name: profile.NameTruncated, Kind: profile.KindLabel})
	cut.Frames = append(slices.Clip(p.Frames), profile.Frame{Function: profile.FunctionID(len(p.Functions))})
	cut.Samples.Stack = make([]profile.StackID, p.Samples.Len())
	stacks, done := profile.NewBuilder(profile.Meta{}), map[profile.StackID]profile.StackID{}
	var frames []profile.FrameID
	for i, stack := range p.Samples.Stack {
		if done[stack] == 0 {
			if frames = p.AppendFrames(frames[:0], stack); len(frames) > limit {
				frames = append(frames[:limit-1], profile.FrameID(len(p.Frames)))
			}
			var parent profile.StackID
			for _, frame := range slices.Backward(frames) {
				parent = stacks.Stack(parent, frame)
			}
			done[stack] = parent
		}
		cut.Samples.Stack[i] = done[stack]
	}
	cut.Stacks = stacks.Stacks
	return &cut
}

// compressor keeps gzip's tables from one request to the next.
type compressor struct{ writer *gzip.Writer }

func (c *compressor) gzip(data []byte) []byte {
	var out bytes.Buffer
	if c.writer == nil {
		c.writer, _ = gzip.NewWriterLevel(nil, gzip.BestSpeed) // the level is valid
	}
	c.writer.Reset(&out)
	_, _ = c.writer.Write(data) // a buffer does not fail
	c.writer.Close()
	return out.Bytes()
}
