package request

import (
	"slices"
	"strings"

	"github.com/jsprof/jsprof/internal/outside/v8/heap"
	"github.com/jsprof/jsprof/profile"
)

// AsyncLocalStorage keeps its stores in a frame, which is a Map that V8 hands from a promise to its
// reactions. Before Node.js 24 it keeps them in the resource whose callback runs.

// mostStores bounds the stores of a frame, and the values that are looked at in each.
const mostStores = 32

// IsFrame reports whether a value may be an AsyncContextFrame.
func (r *Reader) IsFrame(v heap.Value) bool {
	t := r.thingOf(v)
	return !t.unset && r.heap.TypeOf(t.Value) == r.layout.Map
}

// Frame takes the stores of an AsyncContextFrame.
func (s *Search) Frame(frame heap.Value) {
	r := s.reader
	frame = r.follow(frame)
	for _, store := range r.heap.Entries(r.heap.As(frame, r.layout.Map), mostStores) {
		s.store(store)
	}
}

// Resource takes the stores of an async resource, such as a promise.
func (s *Search) Resource(resource heap.Value) {
	r := s.reader
	// A promise and a native handle are no plain objects.
	resource = r.follow(resource)
	for _, p := range r.anyShapeOf(resource).properties {
		if p.name == "@kResourceStore" {
			s.store(r.value(resource, &p))
		}
	}
}

// RunningResource returns what async_hooks.executionAsyncResource would, given the hook that V8 calls before a promise's reaction.
// It is zero if there is no such hook.
func (r *Reader) RunningResource(promiseHook heap.Value) heap.Value {
	context := r.thingOf(promiseHook).context
	if context == 0 {
		return 0
	}
	if r.program.resourcesIndex == 0 && context != r.searchedHooks {
		r.searchedHooks, r.program.resourcesIndex = context, r.findResources(context)
	}
	resources := r.heap.As(r.variableAt(context, r.program.resourcesIndex), r.layout.Array)
	resource := r.item(resources, r.heap.ItemCount(resources)-1)
	if public := r.value(resource, r.anyShapeOf(resource).find("@resource_symbol")); public != 0 && r.heap.TypeOf(public) != r.heap.OddballType {
		return public
	}
	return resource
}

// findResources returns where the module async_hooks keeps its stack of resources. It has too
// many variables for V8 to list their names, but one is a binding that has the same array by name.
func (r *Reader) findResources(context heap.Value) uint64 {
	const mostVariables = 256
	var variables []heap.Value
	for n := range min(r.heap.Length(context), mostVariables) {
		variables = append(variables, r.variableAt(context, uint64(n)))
	}
	for _, v := range variables {
		if resources := r.value(v, r.anyShapeOf(v).find("execution_async_resources")); resources != 0 {
			return uint64(max(slices.Index(variables, resources), 0))
		}
	}
	return 0
}

// store takes a request, an object or a Map that holds one, or OpenTelemetry's context.
func (s *Search) store(store heap.Value) {
	const spanKey = "@OpenTelemetry Context Key SPAN"
	r := s.reader
	store = r.follow(store)
	s.Held(store)
	shape := r.shapeOf(store)
	switch context := shape.find("_currentContext"); {
	case shape.holders != nil:
	case context != nil:
		for key, span := range r.heap.Entries(r.heap.As(r.value(store, context), r.layout.Map), mostStores) {
			if span = r.follow(span); r.name(key) == spanKey && !slices.Contains(s.spans, span) {
				s.spans = append(s.spans, span)
			}
		}
	default:
		for _, p := range shape.properties {
			if slices.Contains(requestNames, p.name) {
				s.Held(r.value(store, &p))
			}
		}
		for _, v := range r.heap.Entries(r.heap.As(store, r.layout.Map), mostStores) {
			s.Held(v)
		}
	}
}

// requestNames are the properties in which stores commonly have a request.
var requestNames = []string{"req", "request", "res", "response", "reply", "ctx", "context", "@CLS_REQUEST"}

// appendSpan adds a span that is being recorded. A context that outlives its request, as that of a pool's connection does, has one that has ended.
func (r *Reader) appendSpan(attrs []profile.Attr, span heap.Value, route string) []profile.Attr {
	const traceDigits, spanDigits = 32, 16
	if !r.isFalse(r.get(span, "_ended")) {
		return attrs
	}
	traceID, spanID := r.text(r.get(span, "_spanContext", "traceId")), r.text(r.get(span, "_spanContext", "spanId"))
	if !isID(traceID, traceDigits) || !isID(spanID, spanDigits) {
		return attrs
	}
	attrs = append(attrs, profile.Attr{Key: profile.AttrTraceID, Value: traceID}, profile.Attr{Key: profile.AttrSpanID, Value: spanID})
	if name := spanName(r.text(r.get(span, "name")), route); name != "" {
		attrs = append(attrs, profile.Attr{Key: profile.AttrSpanName, Value: name})
	}
	return attrs
}

func isID(text string, digits int) bool {
	return len(text) == digits && strings.Trim(text, "0123456789abcdef") == ""
}

// spanName takes URLs and paths out of a name, unless they are a part of the template. Next.js names a span after the URL until it ends.
func spanName(name, route string) string {
	const longest = 128
	words := strings.Fields(name)
	for i, word := range words {
		if (word[0] == '/' || strings.Contains(word, "://") || strings.Contains(word, "?")) && !strings.Contains(route, word) {
			words[i] = anyValue
		}
	}
	name = strings.Join(words, " ")
	return strings.ToValidUTF8(name[:min(len(name), longest)], "")
}
