package agent

import (
	"encoding/json"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/jsprof/jsprof/internal/testenv"
)

func TestUploadsLinkSamplesToTheirTraces(t *testing.T) {
	for kind, flag := range backendFlags {
		t.Run(kind, func(t *testing.T) {
			backend, url := startBackend(t, kind)
			service := testenv.ServiceNamed("fastify")
			server := service.Start(t, testenv.Node(t, "24"), true)
			agent := startAgent(t, nil, flag, url, "--requests", "--rate=500", "--pid", strconv.Itoa(server.PID()))
			agent.await("samples with a span", func() bool {
				if _, err := server.Load(200 * time.Millisecond); err != nil {
					t.Fatal(err)
				}
				return strings.Count(backend.output(), `"load order"`) > 100
			})
			agent.stop()
			truth, err := server.Truth()
			if err != nil {
				t.Fatal(err)
			}
			linked := 0
			for line := range strings.Lines(backend.output()) {
				var s struct {
					Own   map[string]string
					Stack []string
				}
				if err := json.Unmarshal([]byte(line), &s); err != nil || strings.Contains(line, testenv.Secret) {
					t.Fatalf("%v in %s", err, line)
				}
				traceID, spanID := s.Own["trace_id"], s.Own["span_id"]
				if kind == "collector" {
					traceID, spanID, _ = strings.Cut(s.Own["link"], "/")
				}
				if spanID == "" || !slices.Contains(s.Stack, "orderWork") {
					continue
				}
				linked++
				if span := truth.Spans[spanID]; span.TraceID != traceID || span.Kind != "order" || s.Own["route"] != service.Order {
					t.Fatalf("the SDK has %+v for %s", span, line)
				}
			}
			if linked == 0 {
				t.Error("no sample is linked to a span")
			}
		})
	}
}
