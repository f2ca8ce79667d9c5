package request

import (
	"cmp"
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
	s.reader, s.clues, s.spans, s.callbacks = r, s.clues[:0], s.spans[:0], s.callbacks[:0]
	return s
}

// isNew follows a value, and reports whether it is an object that is met for the first time.
func (s *Search) isNew(v heap.Value) (heap.Value, bool) {
	const most = 1 << 10
	if !v.IsPointer() || s.seen[v] || len(s.seen) >= most {
		return 0, false
	}
	s.seen[v] = true
	return s.reader.heap.Follow(v), true
}

// Argument takes the receiver or an argument of a function on the stack. These come before all other values.
func (s *Search) Argument(v heap.Value) { s.take(v, true) }

// Held takes a value that may be left over from an earlier request, such as a register.
func (s *Search) Held(v heap.Value) { s.take(v, false) }

func (s *Search) take(v heap.Value, argument bool) {
	v, isNew := s.isNew(v)
	if !isNew {
		return
	}
	if context := s.reader.scopes.ContextOf(v); context != 0 {
		s.callbacks = append(s.callbacks, context)
	}
	s.follow(v, argument, 0)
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
	rows := r.shapeOf(o).holders
	for _, row := range rows {
		switch {
		case end.message != 0:
		case row.message != nil:
			end = clue{message: o, kind: row.message}
		case row.via != nil && depth < deepest:
			next := r.get(o, row.via...)
			end = s.follow(next, argument, depth+1)
			for v := range r.captured(next) {
				if end = s.follow(v, argument, depth+1); end.message != 0 {
					break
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
	for context, scope := range s.reader.contexts(context) {
		if _, isNew := s.isNew(context); !isNew {
			return
		}
		for v := range s.reader.constants(context, scope) {
			s.Held(v)
		}
	}
}

// HasClue reports whether any value so far belongs to a request.
func (s *Search) HasClue() bool { return len(s.clues) > 0 }

// Resolvers yields the closures that a function can see, one of which may settle the promise that it works for.
// RxJS, on which the interceptors of NestJS run, keeps that closure at the end of a line of subscribers.
func (r *Reader) Resolvers(context heap.Value) iter.Seq[heap.Value] {
	const longestLine = 64
	return func(yield func(heap.Value) bool) {
		for context, scope := range r.contexts(context) {
			for v := range r.constants(context, scope) {
				for n := 0; n < longestLine && r.shapeOf(v).find("isStopped") != nil; n++ {
					v = r.get(v, "destination")
				}
				if !yield(cmp.Or(r.get(v, "partialObserver", "error"), v)) {
					return
				}
			}
		}
	}
}

// Route returns the method and the template, or "" unless the values agree on one request.
//
// Contexts, registers and stores outlive their request, so they count only while its response is open.
// For a server with no router, inOwnCode says whether the program's own code is at work, and has its paths learnt.
func (s *Search) Route(inOwnCode func() bool) string {
	r := s.reader
	var open, passed []clue
	var checked []heap.Value
	for _, c := range s.clues {
		if slices.Contains(checked, c.message) {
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
	if len(open) != 1 {
		return ""
	}
	method := methodName(r.text(r.get(open[0].message, open[0].kind.method...)))
	if template := s.template(open[0], method, inOwnCode); template != "" {
		const longest = 256
		return method + " " + strings.ToValidUTF8(template[:min(len(template), longest)], "")
	}
	return ""
}

func (s *Search) template(request clue, method string, inOwnCode func() bool) (template string) {
	r := s.reader
	server := r.get(request.message, request.kind.server...)
	for i := range r.holders {
		row := &r.holders[i]
		switch at := slices.IndexFunc(s.clues, func(c clue) bool { return c.holder == row && c.message == request.message }); {
		case at < 0:
		case row.route != nil:
			template = row.route(r, s.clues[at].object, method)
		case row.template != nil:
			template = r.template(r.get(s.clues[at].object, row.template...))
		}
		if template != "" {
			if r.program.routed == nil || len(r.program.routed) >= remembered {
				r.program.routed = map[heap.Value]bool{}
			}
			r.program.routed[server] = true
			return template
		}
	}
	// On a server with a router, the request has not got to its route. Node's own work comes before anyone can tell.
	if r.program.routed[server] || !inOwnCode() {
		return ""
	}
	return r.program.Paths.Template(r.text(r.get(request.message, request.kind.url...)))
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
	if len(s.spans) == 1 {
		attrs = s.reader.appendSpan(attrs, s.spans[0], route)
	}
	return attrs
}
