package request

import (
	"iter"
	"slices"
	"strings"

	"github.com/jsprof/jsprof/internal/outside/v8/heap"
	"github.com/jsprof/jsprof/profile"
)

// Search collects the values around one sample or one suspended function, and then says whose they are.
type Search struct {
	reader *Reader
	seen   map[heap.Value]bool
	clues  []clue
	spans  []heap.Value
	// callbacks are the contexts of the closures among the values.
	callbacks []heap.Value
	// steps counts the holders that were followed, and misses is the memory's count at the start.
	steps, misses int
	// conflict is set once Route has found two requests.
	conflict bool
}

// clue is a holder that was met, and the message that it leads to.
type clue struct {
	object, message heap.Value
	holder          *holder
	kind            *message
	// argument is set if a function on the stack was called with it.
	argument bool
}

// Search starts a search, and ends the one before.
func (r *Reader) Search() *Search {
	s := &r.search
	if s.seen == nil {
		s.seen = map[heap.Value]bool{}
	}
	clear(s.seen)
	clear(r.passing)
	s.steps, s.misses = 0, r.heap.Memory.Misses
	s.reader, s.clues, s.spans, s.callbacks = r, s.clues[:0], s.spans[:0], s.callbacks[:0]
	return s
}

// gaveUp reports whether the search has kept the thread waiting for some milliseconds. It then finds nothing.
func (s *Search) gaveUp() bool {
	const most = 2000
	return s.steps > most || s.reader.heap.Memory.Misses-s.misses > most
}

// isNew reports whether an object is met for the first time.
func (s *Search) isNew(o heap.Value) bool {
	if s.seen[o] {
		return false
	}
	s.seen[o] = true
	return true
}

// Argument takes the receiver or an argument of a function on the stack. These come before all other values.
func (s *Search) Argument(v heap.Value) { s.take(s.reader.thingOf(v), true) }

// Held takes a value that may be left over from an earlier request, such as a register.
func (s *Search) Held(v heap.Value) { s.take(s.reader.thingOf(v), false) }

func (s *Search) take(t thing, argument bool) {
	switch {
	case !t.matters() || !s.isNew(t.Value):
	case t.holder:
		s.follow(t.Value, argument, 0)
	case t.context != 0:
		s.callbacks = append(s.callbacks, t.context)
	}
}

// Callbacks yields the contexts of the closures among the values, for as long as nothing has led to a request.
// Code that passes callbacks along may have none nearer. Values that are taken meanwhile add to them.
func (s *Search) Callbacks() iter.Seq[heap.Value] {
	const most = 12
	return func(yield func(heap.Value) bool) {
		for n := 0; n < min(len(s.callbacks), most) && !s.HasClue(); n++ {
			if !yield(s.callbacks[n]) {
				return
			}
		}
	}
}

// follow adds the clues on the way from a holder to its message.
func (s *Search) follow(o heap.Value, argument bool, depth int) (end clue) {
	const deepest = 4
	r := s.reader
	if s.steps++; s.gaveUp() {
		return end
	}
	rows := r.shapeOf(o).holders
	for _, row := range rows {
		switch {
		case end.message != 0:
		case row.message != nil:
			end = clue{message: o, kind: row.message}
		case row.via != nil && depth < deepest:
			next := r.get(o, row.via...)
			end = s.follow(next, argument, depth+1)
			for t := range r.captured(r.thingOf(next).context) {
				if t.holder && end.message == 0 {
					end = s.follow(t.Value, argument, depth+1)
				}
			}
		}
	}
	if end.message != 0 {
		for _, row := range rows {
			s.clues = append(s.clues, clue{object: o, message: end.message, holder: row, kind: end.kind, argument: argument})
		}
	}
	return end
}

// Context takes the variables that a function can see.
func (s *Search) Context(context heap.Value) {
	for t := range s.reader.captured(context) {
		s.take(t, false)
	}
}

// HasClue reports whether any value so far belongs to a request.
func (s *Search) HasClue() bool { return len(s.clues) > 0 }

// Route returns the method and the template, or "" unless the values agree on one request.
//
// Contexts, registers and stores outlive their request, so they count only while its response is open.
// For a server with no router, inOwnCode says whether the program's own code is at work, and has its paths learnt.
func (s *Search) Route(inOwnCode func() bool) string {
	r := s.reader
	var open, passed []clue
	var checked []heap.Value
	for _, c := range s.clues {
		if slices.Contains(checked, c.message) || len(open) > 1 {
			continue
		}
		checked = append(checked, c.message)
		switch {
		case r.text(r.get(c.message, c.kind.method...)) == "":
			// It is the response to a request that the program has made.
		case c.kind.open(r, c.message):
			open = append(open, c)
		case c.argument:
			passed = append(passed, c)
		}
	}
	if open == nil {
		open = passed
	}
	if s.conflict = len(open) > 1; len(open) != 1 || s.gaveUp() {
		return ""
	}
	method := methodName(r.text(r.get(open[0].message, open[0].kind.method...)))
	if template := s.template(open[0], method, inOwnCode); template != "" {
		const longest = 256
		return method + " " + strings.ToValidUTF8(template[:min(len(template), longest)], "")
	}
	return ""
}

func (s *Search) template(request clue, method string, inOwnCode func() bool) string {
	r := s.reader
	server := func() heap.Value { return r.get(request.message, request.kind.server...) }
	if template, routed := s.routerTemplate(request.message, method); routed {
		// It takes a few reads to tell the server, and most programs have one.
		const recheck = 16
		if n := r.program.routedSamples; n < recheck || n%recheck == 0 {
			remember(r.program.routed, server(), true)
		}
		r.program.routedSamples++
		return template
	}
	// On a server with a router, the request has not got to its route. Node's own work comes before anyone can tell.
	if r.program.routed[server()] || !inOwnCode() {
		return ""
	}
	// The program's own listener may only be about to call a router, which the next samples would show.
	const enough = 4
	if r.program.plainSamples++; r.program.plainSamples < enough {
		return ""
	}
	return r.program.Paths.Template(r.text(r.get(request.message, request.kind.url...)))
}

// routerTemplate reports whether a message has met a router, and returns its template if that has found one.
func (s *Search) routerTemplate(message heap.Value, method string) (template string, routed bool) {
	r := s.reader
	for i := 0; i < len(r.holders) && template == ""; i++ {
		row := &r.holders[i]
		at := slices.IndexFunc(s.clues, func(c clue) bool { return c.holder == row && c.message == message })
		switch {
		case at >= 0 && row.route != nil:
			template = row.route(r, s.clues[at].object, method)
		case at >= 0 && row.template != nil:
			template = r.template(r.get(s.clues[at].object, row.template...))
		default:
			continue
		}
		routed = routed || template != "" || !row.routerless
	}
	return template, routed
}

// methodName keeps out what a client has made up, as HTTP/2 lets it.
func methodName(method string) string {
	switch method {
	case "GET", "HEAD", "POST", "PUT", "DELETE", "CONNECT", "OPTIONS", "TRACE", "PATCH", "QUERY":
		return method
	}
	return "OTHER"
}

// Labels returns the route and the span, as far as they are certain.
func (s *Search) Labels(inOwnCode func() bool) (attrs []profile.Attr) {
	route := s.Route(inOwnCode)
	if route != "" {
		attrs = append(attrs, profile.Attr{Key: profile.AttrRoute, Value: route})
	}
	// When one request calls another's callback, the span is the caller's.
	if len(s.spans) == 1 && !s.conflict {
		attrs = s.reader.appendSpan(attrs, s.spans[0], route)
	}
	return attrs
}
