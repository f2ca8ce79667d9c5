// Package jsc reads the samples of JavaScriptCore's own sampler, as Bun and the jsc shell give them.
package jsc

import (
	"bytes"
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/jsprof/jsprof/internal/jitlog/pace"
	"github.com/jsprof/jsprof/profile"
)

// Options say where a thread's samples go.
type Options struct {
	Thread profile.Thread
	Period time.Duration
	// Helper is the file of the script that drives the sampler. Its frames are left out.
	Helper string
	// Load returns the script that the engine calls url, with its text if that can be had.
	Load func(url string) profile.Source
	// AddSource adds a script to the builder.
	AddSource func(profile.Source) profile.SourceID
}

// Sampler is the state of one thread's sampler.
type Sampler struct {
	Options
	// Written is the time in the profile of the last batch.
	Written time.Duration

	pace pace.Meter
	// origin is the time in the profile at which the engine's clock read zero.
	origin, now time.Duration
	urls        map[uint32]string
	// evaluated has the source maps, if any, of the batch's scripts that are not from files.
	evaluated map[uint32]string

	// The rest holds ids, and so lasts as long as the builder.
	builder *profile.Builder
	scripts map[scriptKey]*script
	// originals has the functions of bundles that Bun has placed in their original files.
	originals map[functionKey]profile.Function
	// frames are keyed by their JSON, which spares decoding it again.
	frames map[string]frame
}

// New returns the state before the first batch.
func New(options Options) *Sampler {
	options.Thread.Engine = profile.JavaScriptCore
	return &Sampler{Options: options, pace: pace.New(options.Period), origin: math.MaxInt64, urls: map[uint32]string{}, evaluated: map[uint32]string{}}
}

type batch struct {
	Traces []struct {
		Timestamp float64          `json:"timestamp"`
		Frames    []jsontext.Value `json:"frames"`
	} `json:"traces"`
	Sources []struct {
		ID        uint32 `json:"sourceID"`
		URL       string `json:"url"`
		SourceURL string `json:"sourceURL"`
		MapURL    string `json:"sourceMappingURL"`
		// Evaluated is added by the preload, for the output of a loader.
		Evaluated bool `json:"evaluated"`
	} `json:"sources"`
}

// lenient accepts the lone surrogates that a JavaScript name may hold.
func lenient() json.Options {
	return json.JoinOptions(jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))
}

// Apply adds one batch to b. The line holds the clock time at which it was taken, in
// milliseconds, and the sampler's JSON.
func (s *Sampler) Apply(b *profile.Builder, line []byte) error {
	clock, text, _ := bytes.Cut(line, []byte{' '})
	milliseconds, err := strconv.ParseInt(string(clock), 10, 64)
	var taken batch
	if err == nil {
		err = json.Unmarshal(text, &taken, lenient())
	}
	if err != nil {
		return fmt.Errorf("reading JavaScriptCore's samples: %w", err)
	}
	if s.Written = time.UnixMilli(milliseconds).Sub(b.Meta.Start); len(taken.Traces) == 0 {
		return nil
	}
	if b != s.builder {
		s.builder, s.scripts, s.frames = b, map[scriptKey]*script{}, map[string]frame{}
		s.originals = map[functionKey]profile.Function{}
	}
	clear(s.urls)
	clear(s.evaluated)
	for _, source := range taken.Sources {
		s.urls[source.ID] = cmp.Or(source.URL, source.SourceURL)
		if source.Evaluated || source.URL == "" {
			s.evaluated[source.ID] = source.MapURL
		}
	}
	// No sample is later than its batch, so each batch bounds the difference between the clocks.
	seconds := func(value float64) time.Duration { return time.Duration(value * float64(time.Second)) }
	last := seconds(taken.Traces[len(taken.Traces)-1].Timestamp)
	s.origin = min(s.origin, s.Written-last)

	thread := b.Thread(s.Thread)
	for _, trace := range taken.Traces {
		at := seconds(trace.Timestamp)
		weight := s.pace.Weigh(at)
		stack, state := s.stack(trace.Frames)
		if state == roleHelper || state == roleWaiting && b.Meta.ValueTypes[0] != profile.WallTime {
			continue
		}
		s.now = max(s.now, s.origin+at)
		sample := profile.Sample{Time: s.now, Thread: thread, Stack: stack}
		if state == roleWaiting {
			sample.Attrs = b.AttrSet(profile.Waiting)
		}
		b.AddSample(sample, int64(weight))
	}
	return nil
}

// role is what a frame says about its sample.
type role uint8

const (
	// roleEngine frames say nothing: they work for their caller.
	roleEngine role = iota
	roleProgram
	roleHelper
	roleWaiting
)

// stack joins frames, which are innermost first. The innermost that has a role decides it.
func (s *Sampler) stack(frames []jsontext.Value) (stack profile.StackID, state role) {
	for _, text := range slices.Backward(frames) {
		f, ok := s.frames[string(text)]
		if !ok {
			f = s.describe(text)
			s.frames[string(text)] = f
		}
		if state = cmp.Or(f.role, state); f.role != roleHelper {
			stack = s.builder.Stack(stack, f.id)
		}
	}
	if stack == 0 {
		stack = s.builder.Stack(0, s.builder.Label(profile.NameUnknown, profile.CategoryOther))
	}
	return stack, state
}

type frame struct {
	id   profile.FrameID
	role role
}

// none is the engine's value for a missing source, line or column.
const none = math.MaxUint32

type rawFrame struct {
	Source uint32 `json:"sourceID"`
	Name   string `json:"name"`
	// Location is the hash of the function's text, its tier and the bytecode, as in #ELv0VX:FTL:bc#68.
	Location string `json:"location"`
	URL      string `json:"sourceURL"`
	Line     uint32 `json:"line"`
	Column   uint32 `json:"column"`
	Category string `json:"category"`
	Flags    uint32 `json:"flags"`
}

const flagBuiltin = 1

func tierOf(category string) (tier profile.Tier, wasm bool) {
	switch category {
	case "LLInt":
		return profile.TierInterpreter, false
	case "Baseline":
		return profile.TierBaseline, false
	case "DFG":
		return profile.TierMid, false
	case "FTL":
		return profile.TierOptimized, false
	case "IPInt", "WasmLLInt":
		return profile.TierInterpreter, true
	case "BBQ":
		return profile.TierBaseline, true
	case "OMG":
		return profile.TierOptimized, true
	}
	return profile.TierNone, category == "Wasm"
}

// blocks reports whether a host function spends its time asleep. The sampler goes on meanwhile.
func blocks(name string) bool {
	return name == "wait" || name == "sleepSync" || name == "sleepSeconds" || name == "spawnSync"
}

func (s *Sampler) describe(text jsontext.Value) frame {
	b := s.builder
	var raw rawFrame
	if json.Unmarshal(text, &raw, lenient()) != nil {
		return frame{id: b.Label(profile.NameUnknown, profile.CategoryOther)}
	}
	url := cmp.Or(raw.URL, s.urls[raw.Source])
	if url == s.Helper {
		return frame{role: roleHelper}
	}
	var result frame
	var row profile.Frame
	var wasm bool
	row.Tier, wasm = tierOf(raw.Category)
	function := profile.Function{Name: raw.Name}
	switch {
	case wasm:
		function = wasmFunction(raw.Name, row.Tier)
	case raw.Category == "RegExp":
		function.Kind = profile.KindRegExp
		if end := strings.LastIndexByte(raw.Name, '/'); end > 0 {
			function.Name = "RegExp: " + raw.Name[1:end]
		}
	case raw.Category == "C/C++":
		function.Kind = profile.KindNative
	case raw.Name == profile.NameUnknown:
	case raw.Source == none:
		if function.Kind = profile.KindHost; raw.Name == "" || raw.Name == "anonymous" {
			function.Name = profile.NameHost
		}
		if blocks(raw.Name) {
			result.role = roleWaiting
		}
	case raw.Flags&flagBuiltin != 0 && url == "":
		function.Kind, function.Internal = profile.KindBuiltin, raw.Name == ""
		function.Name = cmp.Or(raw.Name, profile.NameAnonymous)
	default:
		function = s.locate(&raw, url, &row)
		if raw.Flags&flagBuiltin == 0 {
			result.role = roleProgram
		}
	}
	row.Function, row.Category = b.Function(function), function.Kind.Category()
	result.id = b.Frame(row)
	return result
}

// wasmFunction reads a name such as module.wasm-function[spin]. Code without a tier is a stub.
func wasmFunction(name string, tier profile.Tier) profile.Function {
	_, inner, ok := strings.Cut(name, "wasm-function[")
	if !ok {
		return profile.Function{Name: cmp.Or(name, profile.NameWasm), Kind: profile.KindWasm, Internal: tier == profile.TierNone}
	}
	inner = strings.TrimSuffix(inner, "]")
	if _, err := strconv.Atoi(inner); err == nil {
		inner = "wasm-function[" + inner + "]"
	}
	return profile.Function{Name: inner, Kind: profile.KindWasm}
}
