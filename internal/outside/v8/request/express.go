package request

import (
	"cmp"
	"strings"

	"github.com/jsprof/jsprof/internal/outside/v8/heap"
)

// Express keeps only the last part of a route with the request; its baseUrl has the URL's values. But each router
// that a request passes makes a closure, next, which knows the layer that it is at and the router to go back to.

func expressRoute(r *Reader, req heap.Value, _ string) string {
	route, next := r.get(req, "route"), r.get(req, "next")
	last := r.template(r.get(route, "path"))
	var prefix string
	switch layer, found := r.runningLayer(next); {
	case last == "":
		return ""
	case !found:
		// A minifier has renamed the variables.
		prefix = r.prefixFromLiterals(r.text(r.get(req, "baseUrl")))
	case r.get(layer, "route") != route:
		// The request has left that route, which may have passed it on.
		return ""
	default:
		prefix = r.mountedAt(next)
	}
	if last == "/" && prefix != "" {
		return prefix
	}
	return prefix + last
}

// runningLayer returns the layer that a router's next has called.
func (r *Reader) runningLayer(next heap.Value) (layer heap.Value, found bool) {
	index, found := r.variable(next, "idx")
	if !found {
		return 0, false
	}
	stack, _ := r.variable(next, "stack")
	return r.item(stack, int(index.Smi())-1), true
}

// mountedAt returns the template of what the routers around one have taken off the URL.
func (r *Reader) mountedAt(next heap.Value) (prefix string) {
	const deepest = 16
	for range deepest {
		base, _ := r.variable(next, "parentUrl")
		taken := r.text(base)
		if taken == "" {
			break
		}
		done, _ := r.variable(next, "done")
		if next = r.outerNext(done, 4); next == 0 {
			return r.prefixFromLiterals(taken) + prefix
		}
		layer, _ := r.runningLayer(next)
		removed, _ := r.variable(next, "removed")
		prefix = r.mountOf(layer, r.text(removed)) + prefix
	}
	return prefix
}

// callbackNames are what the wrappers of a router's callback call the one that they wrap: those
// that restore the request, answer OPTIONS, leave a mounted application, and trace.
var callbackNames = []string{"fn", "old", "next", "callback"}

// outerNext unwraps a router's callback, down to the next of the router around it.
func (r *Reader) outerNext(callback heap.Value, depth int) heap.Value {
	if _, found := r.runningLayer(callback); found {
		return callback
	}
	for _, name := range callbackNames {
		if inner, found := r.variable(callback, name); found && depth > 0 {
			if next := r.outerNext(inner, depth-1); next != 0 {
				return next
			}
		}
	}
	return 0
}

// mountOf returns the template with which a layer has matched a part of the URL.
func (r *Reader) mountOf(layer heap.Value, matched string) string {
	segments := segmentsOf(matched)
	if len(segments) == 0 {
		return ""
	}
	for _, p := range r.patternsOf(layer) {
		if len(p) == len(segments) && p.matches(segments) {
			return p.String()
		}
	}
	return r.prefixFromLiterals(matched)
}

// patternsOf reads a layer's paths as written (since Express 5.3), as its regular expression (4), or as those of its matchers (5).
func (r *Reader) patternsOf(layer heap.Value) (patterns []pattern) {
	if written := r.template(r.get(layer, "rawPath")); written != "" {
		for one := range strings.SplitSeq(written, ",") {
			patterns = append(patterns, patternOfText(one))
		}
		return patterns
	}
	add := func(regexp, keys heap.Value) {
		var names []string
		for _, key := range r.items(keys) {
			names = append(names, r.text(r.get(key, "name")))
		}
		patterns = append(patterns, patternOfRegexp(r.regexpSource(regexp), names))
	}
	add(r.get(layer, "regexp"), r.get(layer, "keys"))
	for _, matcher := range r.items(r.get(layer, "matchers")) {
		regexp, _ := r.variable(matcher, "regexp")
		given, _ := r.variable(matcher, "_path")
		keys, _ := r.variable(matcher, "keys")
		add(cmp.Or(regexp, given), keys)
	}
	return patterns
}

func (r *Reader) prefixFromLiterals(part string) string {
	return strings.TrimSuffix(r.program.Paths.Template(part), "/")
}
