package inspector

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/jsprof/jsprof/format/cpuprofile"
	"github.com/jsprof/jsprof/internal/jitlog/pace"
	"github.com/jsprof/jsprof/internal/text/jstext"
	"github.com/jsprof/jsprof/profile"
)

// Profiler drives the sampler of V8 or of JavaScriptCore.
type Profiler struct {
	Engine profile.Engine
	client *Client
	period time.Duration
}

// Profiler finds out which engine is at the other end, and prepares its sampler.
func (c *Client) Profiler(ctx context.Context, period time.Duration) (*Profiler, error) {
	p := &Profiler{Engine: profile.V8, client: c, period: period}
	_, err := c.call(ctx, "Profiler.enable", nil)
	if _, refused := errors.AsType[*Refusal](err); refused {
		p.Engine = profile.JavaScriptCore
		_, err = c.call(ctx, "Inspector.enable", nil)
	} else if err == nil {
		_, err = c.call(ctx, "Profiler.setSamplingInterval", map[string]any{"interval": period.Microseconds()})
	}
	return p, err
}

// Release lets a program go on that waits for a debugger, and asks to hear of its end.
func (p *Profiler) Release(ctx context.Context) {
	// Each runtime knows only some of these.
	c := p.client
	if p.Engine == profile.JavaScriptCore {
		_, _ = c.call(ctx, "Inspector.initialized", nil)
		return
	}
	// Deno needs this domain to tell of its end. In Node.js or a page it would only slow console.log down.
	if _, notNode := c.call(ctx, "NodeTracing.getCategories", nil); notNode != nil && !strings.HasPrefix(c.URL.Path, "/devtools/") {
		_, _ = c.call(ctx, "Runtime.enable", nil)
	}
	_, _ = c.call(ctx, "NodeRuntime.notifyWhenWaitingForDisconnect", map[string]any{"enabled": true})
	_, _ = c.call(ctx, "Runtime.runIfWaitingForDebugger", nil)
}

// Start starts sampling.
func (p *Profiler) Start(ctx context.Context) (err error) {
	if p.Engine == profile.V8 {
		_, err = p.client.call(ctx, "Profiler.start", nil)
	} else {
		_, err = p.client.call(ctx, "ScriptProfiler.startTracking", map[string]any{"includeSamples": true})
	}
	return err
}

// Stop ends sampling, and returns the samples with times that count from Start.
func (p *Profiler) Stop(ctx context.Context) (*profile.Profile, error) {
	if p.Engine == profile.JavaScriptCore {
		if _, err := p.client.call(ctx, "ScriptProfiler.stopTracking", nil); err != nil {
			return nil, err
		}
		tracked, err := await(ctx, p.client, p.client.tracked)
		if err != nil {
			return nil, err
		}
		return readTracked(tracked)
	}
	reply, err := p.client.call(ctx, "Profiler.stop", nil)
	var result struct{ Profile json.RawMessage }
	if err == nil {
		err = json.Unmarshal(reply, &result)
	}
	if err != nil {
		return nil, err
	}
	samples, err := cpuprofile.Read(bytes.NewReader(result.Profile))
	if err == nil && p.client.workerd {
		dropGaps(samples, p.period)
	}
	return samples, err
}

// dropGaps keeps the time between two requests, in which workerd takes no samples, from the second.
// The reader of files does the same, but must guess the period from samples that may be very few.
func dropGaps(p *profile.Profile, period time.Duration) {
	for i, weight := range p.Samples.Values[0] {
		if weight > int64(2*period) && p.FunctionOf(p.Samples.Stack[i]).Name != profile.NameIdle {
			p.Samples.Values[0][i] = int64(period)
		}
	}
}

// trackingPeriod is JavaScriptCore's, which the protocol cannot change.
const trackingPeriod = time.Millisecond

func readTracked(text []byte) (*profile.Profile, error) {
	type position struct{ Line, Column int32 }
	var tracked struct {
		Samples struct {
			StackTraces []struct {
				Timestamp   float64
				StackFrames []struct {
					position
					Name, URL          string
					ExpressionLocation position
				}
			}
		}
	}
	if err := json.Unmarshal(text, &tracked); err != nil {
		return nil, fmt.Errorf("reading JavaScriptCore's samples: %w", err)
	}
	b := profile.NewBuilder(profile.Meta{ValueTypes: []profile.ValueType{profile.WallTime}})
	meter, traces := pace.New(trackingPeriod), tracked.Samples.StackTraces
	for _, trace := range traces {
		var stack profile.StackID
		for _, frame := range slices.Backward(trace.StackFrames) {
			function := profile.Function{Name: cmp.Or(frame.Name, profile.NameAnonymous), Kind: profile.KindBuiltin}
			var at position
			if frame.URL != "" {
				function.Kind, function.Source = profile.KindJS, b.Source(profile.Source{URL: jstext.LocalPath(frame.URL)})
				function.Line, function.Column, at = max(frame.Line, 0), max(frame.Column, 0), frame.ExpressionLocation
			}
			row := profile.Frame{Function: b.Function(function), Line: max(at.Line, 0), Column: max(at.Column, 0), Category: profile.CategoryJS}
			stack = b.Stack(stack, b.Frame(row))
		}
		at := time.Duration((trace.Timestamp - traces[0].Timestamp) * float64(time.Second))
		if weight := meter.Weigh(at); stack != 0 {
			b.AddSample(profile.Sample{Time: max(at, 0), Stack: stack}, int64(weight))
		}
	}
	return b.Profile, nil
}
