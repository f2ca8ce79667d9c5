package backend

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/jsprof/jsprof/format"
	"github.com/jsprof/jsprof/profile"
)

func TestMain(m *testing.M) {
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "OTEL_") {
			os.Unsetenv(name)
		}
	}
	os.Exit(m.Run())
}

func client(t *testing.T, protocol Protocol, address string, headers ...string) *Client {
	t.Helper()
	c, err := New(protocol, address, headers, "test")
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func serve(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func TestOnlyWhatABackEndCallsRetryableIsRetried(t *testing.T) {
	var status int
	address := serve(t, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Location", "/elsewhere")
		w.WriteHeader(status)
	})
	otlp, pyroscope := client(t, OTLP, address), client(t, Pyroscope, address)
	for code, want := range map[int][2]Verdict{
		200: {Accepted, Accepted}, 302: {Refused, Refused}, 400: {Refused, Refused}, 401: {Refused, Refused},
		408: {Refused, Retry}, 413: {Refused, Refused}, 422: {Refused, RetryLast}, 429: {Retry, Retry},
		500: {Refused, RetryLast}, 502: {Retry, Retry}, 503: {Retry, Retry}, 504: {Retry, Retry},
	} {
		status = code
		if got := [2]Verdict{otlp.Send(t.Context(), nil, 1).Verdict, pyroscope.Send(t.Context(), nil, 1).Verdict}; got != want {
			t.Errorf("%d: verdicts %v, want %v", code, got, want)
		}
	}
	if status = 422; pyroscope.Send(t.Context(), nil, 3).Verdict != Refused {
		t.Error("422 is retried without end")
	}
	hangUp := serve(t, func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })
	if got := client(t, OTLP, hangUp).Send(t.Context(), nil, 1); got.Verdict != Retry {
		t.Errorf("a lost connection: %+v", got)
	}
}

func TestRetryAfter(t *testing.T) {
	for value, want := range map[string]time.Duration{
		"120": 2 * time.Minute, "99999999999": time.Hour, "-1": 0, "soon": 0,
		time.Now().Add(10 * time.Minute).UTC().Format(http.TimeFormat): 10 * time.Minute,
	} {
		if got := retryAfter(value); got.Round(time.Minute) != want {
			t.Errorf("%s: %v, want %v", value, got, want)
		}
	}
}

func TestPartialSuccessIsFinal(t *testing.T) {
	address := serve(t, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/x-protobuf")
		_, _ = w.Write(appendField(nil, 1, appendField([]byte{1 << 3, 2}, 2, []byte("too deep"))))
	})
	if got, want := client(t, OTLP, address).Send(t.Context(), nil, 1), (Result{Rejected: 2, Message: "too deep"}); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func FuzzPartialSuccess(f *testing.F) {
	f.Add(appendField(nil, 1, []byte{1 << 3, 2}))
	f.Fuzz(func(t *testing.T, answer []byte) {
		if count, message := partialSuccess(answer); count < 0 || len(message) > len(answer) {
			t.Errorf("%d, %q", count, message)
		}
	})
}

func TestAddresses(t *testing.T) {
	const base = "http://127.0.0.1:4318"
	for _, c := range []struct{ flag, common, profiles, want string }{
		{flag: base, profiles: base + "/ignored", want: base + OTLP.path},
		{flag: base + "/otlp/", want: base + "/otlp" + OTLP.path},
		{flag: base + OTLP.path, want: base + OTLP.path},
		{common: base, want: base + OTLP.path},
		{common: base + "/ignored", profiles: base + "/exact", want: base + "/exact"},
	} {
		t.Setenv(commonPrefix+"ENDPOINT", c.common)
		t.Setenv(profilesPrefix+"ENDPOINT", c.profiles)
		if got := client(t, OTLP, c.flag).String(); got != c.want {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}

func TestCredentialsAreSentAndNeverQuoted(t *testing.T) {
	var got http.Header
	address := serve(t, func(w http.ResponseWriter, r *http.Request) {
		got = r.Header
		http.Error(w, fmt.Sprint(r.URL, r.Header), http.StatusUnauthorized)
	})
	t.Setenv(commonPrefix+"HEADERS", "X-Key=Bearer%20secret1, X-Other = secret2")
	c := client(t, OTLP, strings.Replace(address, "//", "//user:secret3@", 1)+"?token=secret4", "X-Scope-OrgID: secret5")
	said := c.Send(t.Context(), nil, 1).Message + c.String()
	if got.Get("X-Key") != "Bearer secret1" || got.Get("X-Other") != "secret2" || got.Get("X-Scope-OrgID") != "secret5" || got.Get("Authorization") != "Basic dXNlcjpzZWNyZXQz" {
		t.Errorf("sent %v", got)
	}
	for _, bad := range [][2]string{{"http://user:secret@127.0.0.1:port", "A: b"}, {address, "secret"}, {address, "A: secret\n1"}} {
		_, err := New(OTLP, bad[0], bad[1:], "test")
		if said += fmt.Sprint(err); err == nil {
			t.Errorf("%q was accepted", bad)
		}
	}
	if strings.Contains(said, "secret") || strings.Contains(said, "dXNlcjpzZWNyZXQz") || !strings.Contains(said, "401") {
		t.Errorf("said %s", said)
	}

	t.Setenv(commonPrefix+"ENDPOINT", "http://127.0.0.2:4318")
	if client(t, Pyroscope, address).Send(t.Context(), nil, 1); got.Get("X-Key") != "" {
		t.Error("the headers for one server went to another")
	}
}

func TestMutualTLS(t *testing.T) {
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	server.TLS = &tls.Config{ClientAuth: tls.RequireAnyClientCert}
	server.StartTLS()
	defer server.Close()
	key, err := x509.MarshalPKCS8PrivateKey(server.TLS.Certificates[0].PrivateKey)
	if err != nil {
		t.Fatal(err)
	}
	path := filepath.Join(t.TempDir(), "pair.pem")
	pair := append(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})...)
	if err := os.WriteFile(path, pair, 0o600); err != nil {
		t.Fatal(err)
	}
	for _, names := range [][]string{{"CERTIFICATE"}, {"CLIENT_CERTIFICATE", "CLIENT_KEY"}} {
		if got := client(t, OTLP, server.URL).Send(t.Context(), nil, 1); got.Verdict != Retry {
			t.Errorf("without %s: %+v", names, got)
		}
		for _, name := range names {
			t.Setenv(commonPrefix+name, path)
		}
	}
	if got := client(t, OTLP, server.URL).Send(t.Context(), nil, 1); got.Verdict != Accepted {
		t.Errorf("%+v", got)
	}
}

// wide has samples of weight 1 in functions of their own, shared among three processes.
func wide(samples, nameBytes int) *profile.Builder {
	b := profile.NewBuilder(profile.Meta{ValueTypes: []profile.ValueType{profile.CPUTime}})
	for i := range samples {
		function := b.Function(profile.Function{Name: fmt.Sprintf("%0*d", nameBytes, i), Kind: profile.KindJS})
		b.AddSample(profile.Sample{Thread: b.Thread(profile.Thread{PID: 1 + i%3}), Stack: b.Stack(0, b.Frame(profile.Frame{Function: function}))}, int64(time.Millisecond))
	}
	return b
}

func twoServices(pid int) []profile.Attr {
	return []profile.Attr{{Key: "service.name", Value: fmt.Sprint("service", pid%2)}}
}

// unpack returns the profile in a request, and its size.
func unpack(t *testing.T, c *Client, body []byte) (*profile.Profile, int) {
	t.Helper()
	if c.protocol.oneSeries {
		for _, number := range []protowire.Number{1, 2, 1} {
			body, _ = protowire.ConsumeBytes(field(body, number, protowire.BytesType))
		}
	}
	raw, err := gunzip(body)
	if err != nil {
		t.Fatal(err)
	}
	p, err := format.Read(bytes.NewReader(raw))
	if err != nil {
		t.Fatal(err)
	}
	return p, len(raw)
}

// cpuTime adds up what Pyroscope files under process_cpu: a count of samples with a period, or in its own protocol the time itself.
func cpuTime(p *profile.Profile) (total time.Duration) {
	values, unit := p.Column(profile.CPUTime), time.Nanosecond
	if values == nil {
		values, unit = p.Column(profile.SampleCount), p.Meta.Period
	}
	for _, value := range values {
		total += time.Duration(value) * unit
	}
	return total
}

func TestRequestsStayWithinTheLimitsAndLoseNothing(t *testing.T) {
	for _, protocol := range []Protocol{OTLP, Pyroscope} {
		for samples, nameBytes := range map[int]int{30_000: 5, 900: 10_000} {
			c := client(t, protocol, "http://127.0.0.1:1")
			b := wide(samples, nameBytes)
			huge := b.Function(profile.Function{Name: strings.Repeat("x", 4<<20)})
			b.AddSample(profile.Sample{Thread: 1, Stack: b.Stack(0, b.Frame(profile.Frame{Function: huge}))}, 1)
			requests, tooLarge := c.Encode(b.Profile, twoServices)
			var counted, weight int64
			for _, request := range requests {
				p, size := unpack(t, c, request.Body)
				if size > protocol.maxBytes || p.Samples.Len() > protocol.maxSamples {
					t.Errorf("%s: %d bytes with %d samples", protocol.Name, size, p.Samples.Len())
				}
				counted += request.Samples
				weight += int64(cpuTime(p) / time.Millisecond)
			}
			if counted != int64(samples) || weight != counted || tooLarge != 1 {
				t.Errorf("%s: %d of %d samples with weight %d, and %d too large", protocol.Name, counted, samples, weight, tooLarge)
			}
		}
	}
}

func TestRequestsShrinkAfter413(t *testing.T) {
	c := client(t, OTLP, serve(t, func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		w.WriteHeader(http.StatusRequestEntityTooLarge)
	}))
	p := wide(1000, 200).Profile
	before, _ := c.Encode(p, twoServices)
	for range 5 {
		c.Send(t.Context(), before[0].Body, 1)
	}
	if after, _ := c.Encode(p, twoServices); len(before) != 1 || len(after) < 2 || len(after) > 4 {
		t.Errorf("%d requests before and %d after", len(before), len(after))
	}
}

func TestPyroscopeGetsTheInnerEndOfADeepStack(t *testing.T) {
	b := wide(1500, 4)
	var stack profile.StackID
	for frame := range 1500 {
		stack = b.Stack(stack, profile.FrameID(frame+1))
	}
	b.ClearEvents()
	b.AddSample(profile.Sample{Stack: stack}, 1)
	c := client(t, Pyroscope, "http://127.0.0.1:1")
	requests, _ := c.Encode(b.Profile, twoServices)
	p, _ := unpack(t, c, requests[0].Body)
	frames := p.AppendFrames(nil, p.Samples.Stack[0])
	name := func(i int) string { return p.Functions[p.Frames[frames[i]].Function].Name }
	if len(frames) != 1000 || name(0) != "1499" || name(999) != profile.NameTruncated {
		t.Errorf("%d frames from %s to %s", len(frames), name(len(frames)-1), name(0))
	}
}

func TestPyroscopeLabelsAreValid(t *testing.T) {
	got := seriesLabels(profile.CPUTime, []profile.Attr{{Key: "service.name", Value: "a\xff"}, {Key: "service_name", Value: "twin"}, {Key: "__name__", Value: "x"}, {Key: "9é", Value: "b"}})
	if want := []profile.Attr{{Key: "__name__", Value: "process_cpu"}, {Key: "service_name", Value: "a"}, {Key: "_9_", Value: "b"}}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestAllocationsAreAProfileOfTheirOwn(t *testing.T) {
	b := profile.NewBuilder(profile.Meta{Period: time.Millisecond, ValueTypes: []profile.ValueType{profile.CPUTime, profile.AllocBytes}})
	sample := profile.Sample{Thread: b.Thread(profile.Thread{PID: 1}), Stack: b.Stack(0, b.Frame(profile.Frame{Function: b.Function(profile.Function{Name: "f"})}))}
	b.AddSample(sample, int64(7*time.Millisecond), 0)
	b.AddSample(sample, 0, 4096)
	for _, protocol := range []Protocol{OTLP, Pyroscope} {
		c := client(t, protocol, "http://127.0.0.1:1")
		requests, _ := c.Encode(b.Profile, twoServices)
		if len(requests) != 2 || requests[0].Samples != 1 || requests[1].Samples != 1 {
			t.Fatalf("%s: want two requests with a sample each, got %v", protocol.Name, requests)
		}
		times, _ := unpack(t, c, requests[0].Body)
		allocated, _ := unpack(t, c, requests[1].Body)
		if got := allocated.Column(profile.ValueType{Name: "alloc_space", Unit: "bytes"}); !slices.Equal(got, []int64{4096}) ||
			times.Samples.Len() != 1 || times.Samples.Values[0][0] < 7 || times.Column(profile.AllocBytes) != nil {
			t.Errorf("%s: %v in %v, and %v in %v", protocol.Name, times.Samples.Values, times.Meta.ValueTypes, got, allocated.Meta.ValueTypes)
		}
		if protocol.oneSeries && (!bytes.Contains(requests[1].Body, []byte("memory")) || !bytes.Contains(requests[1].Body, []byte("__delta__"))) {
			t.Error("Pyroscope is not told that these are bytes of one interval")
		}
	}
}
