package request

import (
	"slices"
	"strings"

	"github.com/jsprof/jsprof/internal/outside/v8/heap"
)

// path is a series of own properties. A symbol or a private name is "@" and its description.
type path []string

// holder is a kind of object that stands for one request.
type holder struct {
	// keys are properties that tell it from all other objects.
	keys path
	// via leads to a holder that is nearer to Node's own message, or to a closure that has captured one.
	via path
	// message is set in place of via for Node's own.
	message *message
	// template leads to the route's template. Where that takes more, route finds it.
	template path
	route    func(r *Reader, o heap.Value, method string) string
	// routerless is set if the framework has no router of its own.
	routerless bool
}

// message says how to read an incoming message of Node's.
type message struct {
	method, url path
	// server leads to a number that the server alone has.
	server path
	// open reports whether the response is still to be finished.
	open func(r *Reader, o heap.Value) bool
}

// holders are in the order in which their templates count: a framework that can run inside another comes first.
var holders = []holder{
	// Next.js
	{keys: path{"page", "route", "afterContext"}, via: path{"afterContext", "onClose"}, template: path{"route"}},
	{keys: path{"@NextInternalRequestMeta"}, template: path{"@NextInternalRequestMeta", "match", "definition", "pathname"}},
	{keys: path{"@NextInternalRequestMeta", "_req"}, via: path{"_req"}},
	{keys: path{"destination", "_res"}, via: path{"_res"}},
	// Hono
	{keys: path{"@#matchResult", "@#rawRequest", "env"}, via: path{"env", "incoming"}, route: honoRoute},
	// Koa
	{keys: path{"req", "res", "app", "originalUrl", "state"}, via: path{"req"}, route: koaRoute, routerless: true},
	{keys: path{"req", "res", "app", "ctx"}, via: path{"ctx"}},
	// Fastify, and NestJS on it
	{keys: path{"@fastify.context", "raw"}, via: path{"raw"}, template: path{"@fastify.context", "config", "url"}},
	{keys: path{"@fastify.reply.headers", "request"}, via: path{"request"}},
	// Express, and NestJS on it
	{keys: path{"baseUrl", "originalUrl", "next"}, route: expressRoute},
	// Node.js
	{keys: path{"rawHeaders", "method", "url", "socket", "_dumped"}, message: &message{
		method: path{"method"}, url: path{"url"}, server: path{"socket", "server", "@async_id_symbol"}, open: http1Open,
	}},
	{keys: path{"outputData", "_sent100", "req"}, via: path{"req"}},
	{keys: path{"@rawHeaders", "@headers", "@stream", "@state"}, message: &message{
		method: path{"@headers", ":method"}, url: path{"@headers", ":path"},
		server: path{"@stream", "@session", "@server", "@async_id_symbol"}, open: http2Open,
	}},
	{keys: path{"@trailers", "@headers", "@stream", "@state", "req"}, via: path{"req"}},
}

func (r *Reader) recognise(s *shape) {
	s.subscriber = s.find("isStopped") != nil && s.find("destination") != nil
	for i := range r.holders {
		if !slices.ContainsFunc(r.holders[i].keys, func(key string) bool { return s.find(key) == nil }) {
			s.holders = append(s.holders, &r.holders[i])
		}
	}
}

// http1Open asks the socket, which keeps a response until that is finished. One that is pipelined
// has not got the socket yet. Node dumps what is unread of a request once it is answered.
func http1Open(r *Reader, o heap.Value) bool {
	response := r.get(o, "socket", "_httpMessage")
	if r.get(response, "req") == o {
		return r.isFalse(r.get(response, "finished"))
	}
	return r.shapeOf(response) != noShape && r.isFalse(r.get(o, "_dumped")) && r.isFalse(r.get(o, "_consuming"))
}

func http2Open(r *Reader, o heap.Value) bool { return r.isFalse(r.get(o, "@state", "closed")) }

// koaRoute looks through the layers that match the path. Those of middleware have no methods, and are no routes.
func koaRoute(r *Reader, ctx heap.Value, method string) string {
	running, first := r.get(ctx, "_matchedRoute"), heap.Value(0)
	for _, layer := range r.items(r.get(ctx, "matched")) {
		for _, takes := range r.items(r.get(layer, "methods")) {
			switch template := r.get(layer, "path"); {
			case r.text(takes) != method:
			case template == running:
				return r.koaMounted(ctx, r.template(template))
			case first == 0:
				first = template
			}
		}
	}
	return r.koaMounted(ctx, r.template(first))
}

// koaMounted adds the prefix that koa-mount has taken off the URL. Of several, only the innermost is known.
func (r *Reader) koaMounted(ctx heap.Value, template string) string {
	prefix := strings.TrimSuffix(r.text(r.get(ctx, "mountPath")), "/")
	if prefix == "" || template == "" {
		return template
	}
	taken := len(segmentsOf(r.text(r.get(ctx, "originalUrl")))) - len(segmentsOf(r.text(r.get(ctx, "req", "url"))))
	if unknown := taken - len(segmentsOf(prefix)); unknown >= 0 {
		return joinPaths(strings.Repeat("/"+anyValue, unknown)+prefix, template)
	}
	return template
}

// honoRoute looks through the handlers that match, from the running one on. Middleware is
// for all methods, so the first that is not has the route, or else the last.
func honoRoute(r *Reader, c heap.Value, _ string) string {
	running, route := int(r.get(c, "@#req", "routeIndex").Smi()), heap.Value(0)
	for n, match := range r.items(r.item(r.get(c, "@#matchResult"), 0)) {
		route = r.item(r.item(match, 0), 1)
		if n >= running && r.text(r.get(route, "method")) != "ALL" {
			break
		}
	}
	return r.template(r.get(route, "path"))
}

// template returns what a program gave its router as a path.
func (r *Reader) template(v heap.Value) string { return strings.Join(r.templates(v), ",") }

// templates reads a string, a regular expression, or an array of those.
func (r *Reader) templates(v heap.Value) (all []string) {
	add := func(v heap.Value) {
		if text := r.text(v); text != "" {
			all = append(all, text)
		} else if source := r.regexpSource(v); source != "" {
			all = append(all, patternOfRegexp(source, nil).String())
		}
	}
	if add(v); all == nil {
		for _, one := range r.items(v) {
			add(one)
		}
	}
	return all
}

func (r *Reader) regexpSource(regexp heap.Value) string {
	return r.text(r.heap.Follow(r.heap.Field(r.heap.As(regexp, r.layout.Regexp), r.layout.RegexpSource)))
}
