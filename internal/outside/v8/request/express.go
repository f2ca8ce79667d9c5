package request

import (
	"cmp"
	"slices"
	"strings"

	"github.com/jsprof/jsprof/internal/outside/v8/heap"
)

// Express keeps only the last part of a route with the request; its baseUrl has the URL's values. But each router
// that a request passes makes a closure, next, which knows the layer that it is at and the router to go back to.

func expressRoute(r *Reader, req heap.Value, _ string) string {
	route, next := r.get(req, "route"), r.get(req, "next")
	switch layer, found := r.runningLayer(next); {
	case !found && route != 0:
		// A minifier has renamed the variables.
		return joinPaths(r.prefixFromLiterals(r.text(r.get(req, "baseUrl"))), r.pathOfRoute(route, req))
	case route != 0 && r.get(layer, "route") == route:
		return joinPaths(r.mountedAt(next), r.pathOfRoute(route, req))
	default:
		return r.middlewareRoute(next, layer, req)
	}
}

func joinPaths(prefix, last string) string {
	switch {
	case last == "":
		return ""
	case last == "/" && prefix != "":
		return prefix
	}
	return prefix + last
}

// pathOfRoute picks the one that matches, if a route has several.
func (r *Reader) pathOfRoute(route, req heap.Value) string {
	written := r.get(route, "path")
	paths := r.templates(written)
	if paths == nil && r.heap.IsInternalized(written) {
		return "/" // for the empty string
	}
	if len(paths) > 1 {
		segments := segmentsOf(r.text(r.get(req, "url")))
		if at := slices.IndexFunc(paths, func(path string) bool { return patternOfText(path).isAllOf(segments) }); at >= 0 {
			return paths[at]
		}
	}
	return strings.Join(paths, ",")
}

// middlewareRoute names middleware that has a path of its own, as a GraphQL server or a proxy has. Any other is on the way to some route.
func (r *Reader) middlewareRoute(next, layer, req heap.Value) string {
	removed, _ := r.variable(next, "removed")
	if layer == 0 || r.text(removed) == "" || slices.Contains([]string{"router", "mounted_app", "app"}, r.text(r.get(layer, "name"))) {
		return ""
	}
	template := r.mountedAt(next) + r.mountOf(layer, r.text(removed))
	if len(segmentsOf(r.text(r.get(req, "url")))) > 0 {
		template += "/" + anyValue
	}
	return template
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
		next = r.outerNext(next)
		layer, found := r.runningLayer(next)
		if !found {
			return r.prefixFromLiterals(taken) + prefix
		}
		removed, _ := r.variable(next, "removed")
		prefix = r.mountOf(layer, r.text(removed)) + prefix
	}
	return prefix
}

// outerNext returns the next of the router around one. It is the second of the properties that done will restore.
func (r *Reader) outerNext(next heap.Value) heap.Value {
	done, _ := r.variable(next, "done")
	// It is wrapped for OPTIONS.
	wrapped, _ := r.variable(done, "old")
	saved, _ := r.variable(cmp.Or(wrapped, done), "vals")
	return r.item(saved, 1)
}

// mountOf returns the template with which a layer has matched a part of the URL.
func (r *Reader) mountOf(layer heap.Value, matched string) string {
	segments := segmentsOf(matched)
	if len(segments) == 0 {
		return ""
	}
	for _, p := range r.patternsOf(layer) {
		if p.isAllOf(segments) {
			return p.String()
		}
	}
	return r.prefixFromLiterals(matched)
}

// patternsOf reads a layer's paths as written (since Express 5.3), as its regular expression (4), or as those of its matchers (5).
func (r *Reader) patternsOf(layer heap.Value) (patterns []pattern) {
	for _, written := range r.templates(r.get(layer, "rawPath")) {
		patterns = append(patterns, patternOfText(written))
	}
	if patterns != nil {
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
