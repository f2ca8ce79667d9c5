package testenv

import (
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jsprof/jsprof/profile"
)

// Service is a program of testdata/services.
type Service struct {
	Name string
	// Order and User are the labels of its two routes.
	Order, User string
	// Unsure is set if it does work whose request cannot be told.
	Unsure bool
}

// Services are the same two routes on each framework, and in many styles.
var Services = []Service{
	{Name: "http", Order: "GET /shops/*/orders/*", User: "DELETE /users/*"},
	{Name: "express", Order: orderRoute, User: userRoute},
	{Name: "express4", Order: orderRoute, User: userRoute},
	{Name: "fastify", Order: orderRoute, User: userRoute},
	{Name: "koa", Order: orderRoute, User: userRoute},
	{Name: "hono", Order: orderRoute, User: userRoute},
	{Name: "nest", Order: orderRoute, User: userRoute},
	{Name: "styles", Order: orderRoute, User: userRoute},
	{Name: "traps", Order: orderRoute, User: userRoute, Unsure: true},
	{Name: "next", Order: "GET /shops/[shop]/orders/[id]", User: "DELETE /users/[name]"},
}

const orderRoute, userRoute = "GET /shops/:shop/orders/:id", "DELETE /users/:name"

// ServiceNamed returns one of them, or the zero value.
func ServiceNamed(name string) Service {
	if at := slices.IndexFunc(Services, func(s Service) bool { return s.Name == name }); at >= 0 {
		return Services[at]
	}
	return Service{}
}

// Secret is in every value of the URLs that a service is sent.
const Secret = "s3cret"

// ServiceModules is where the frameworks lie, below .tools.
const ServiceModules = "npm/services/node_modules"

// Command returns the command that runs a service, under the OpenTelemetry SDK if traced. Next.js builds into folder, once.
func (s Service) Command(node, folder string, traced bool) (*exec.Cmd, error) {
	args := []string{Root("testdata/services", s.Name+".cjs")}
	if traced {
		args = append([]string{"--require", Root("testdata/services/tracing.cjs")}, args...)
	}
	command := exec.Command(node, args...)
	command.Env = append(os.Environ(), "NODE_PATH="+Root(".tools", ServiceModules), "NODE_ENV=production", "NEXT_TELEMETRY_DISABLED=1", "NEXT_APP="+folder)
	command.Stderr = os.Stderr
	if _, err := os.Stat(filepath.Join(folder, ".next")); s.Name != "next" || err == nil {
		return command, nil
	}
	err := errors.Join(
		os.CopyFS(folder, os.DirFS(Root("testdata/services/next"))),
		os.Symlink(Root(".tools", ServiceModules), filepath.Join(folder, "node_modules")),
	)
	if err != nil {
		return nil, err
	}
	build := exec.Command(node, "node_modules/next/dist/bin/next", "build")
	build.Dir, build.Env = folder, command.Env
	if out, err := build.CombinedOutput(); err != nil {
		return nil, fmt.Errorf("next build: %w\n%s", err, out)
	}
	return command, nil
}

// StartService starts a service whose load is nine orders for each user.
func StartService(command *exec.Cmd) (*Server, error) {
	server, err := StartServer(command)
	if server == nil {
		return nil, err
	}
	var count atomic.Int64
	server.Request = func() string {
		n := count.Add(1)
		// A fixed order could keep step with the samples.
		if rand.New(rand.NewPCG(uint64(n), 1)).IntN(10) == 0 {
			return fmt.Sprintf("DELETE /users/%s%d", Secret, n)
		}
		return fmt.Sprintf("GET /shops/%s/orders/%d?token=%[1]s", Secret, n)
	}
	return server, err
}

// Start runs a service until the test ends.
func (s Service) Start(t testing.TB, node string, traced bool) *Server {
	t.Helper()
	Tool(t, ServiceModules)
	command, err := s.Command(node, t.TempDir(), traced)
	if err != nil {
		t.Fatal(err)
	}
	server, err := StartService(command)
	if server != nil {
		t.Cleanup(server.Stop)
	}
	if err != nil {
		t.Fatalf("starting %s: %v", s.Name, err)
	}
	return server
}

// ServiceTruth is what a service says of itself. A kind is "order" or "user".
type ServiceTruth struct {
	// Rounds are by kind, and Spans by their ids.
	Rounds map[string]float64
	Spans  map[string]struct{ TraceID, Kind string }
}

// Truth asks a service.
func (s *Server) Truth() (truth ServiceTruth, err error) {
	client := http.Client{Transport: &http.Transport{DisableKeepAlives: true}}
	response, err := client.Get("http://" + s.address + "/truth")
	if err != nil {
		return truth, err
	}
	defer response.Body.Close()
	return truth, json.NewDecoder(response.Body).Decode(&truth)
}

// Verdicts count samples whose true label is known.
type Verdicts struct {
	Right, Missing int
	Wrong          []string
}

// Count returns how many there are.
func (v *Verdicts) Count() int { return v.Right + v.Missing + len(v.Wrong) }

func (v *Verdicts) add(got, want string) {
	switch got {
	case want:
		v.Right++
	case "":
		v.Missing++
	default:
		v.Wrong = append(v.Wrong, fmt.Sprintf("%q for %q", got, want))
	}
}

// Score is how well a recording has labelled the work of a service's handlers. A route that the service lacks is wrong on any sample.
type Score struct {
	Routes, Spans Verdicts
	// Work tallies the samples of that work that have a route, and Orders is the weight of those with the first.
	Work   Tally
	Orders float64
	// Leaks are labels that hold a value of a URL.
	Leaks []string
}

// OrderShare returns the first route's share of the work.
func (s *Score) OrderShare() float64 { return s.Orders / s.Work.sum }

// score judges the samples from the first that has a label on. Until a sample has shown that a thread runs JavaScript, it is not stopped.
func (s Service) score(p *profile.Profile, truth ServiceTruth) (score Score) {
	routes, begun := map[string]string{"order": s.Order, "user": s.User}, false
	for i, stack := range p.Samples.Stack {
		labels := map[string]string{}
		for _, a := range p.AttrSets[p.Samples.Attrs[i]] {
			labels[a.Key] = a.Value
			if strings.Contains(a.Value, Secret) {
				score.Leaks = append(score.Leaks, a.Value)
			}
		}
		route, kind, weight := labels[profile.AttrRoute], kindOfWork(p, stack), float64(p.Samples.Values[0][i])
		if kind == "" && route != "" && route != s.Order && route != s.User {
			score.Routes.add(route, "either route")
		}
		if begun = begun || route != ""; !begun || kind == "" || weight == 0 {
			continue
		}
		score.Routes.add(route, routes[kind])
		if route != "" {
			score.Work.Add(weight)
		}
		if route == s.Order {
			score.Orders += weight
		}
		if id := labels[profile.AttrSpanID]; id == "" {
			score.Spans.Missing++
		} else {
			span := truth.Spans[id]
			score.Spans.add(fmt.Sprint(labels[profile.AttrTraceID], labels[profile.AttrSpanName], kind), fmt.Sprint(span.TraceID, "load "+kind, span.Kind))
		}
	}
	return score
}

func kindOfWork(p *profile.Profile, stack profile.StackID) string {
	for ; stack != 0; stack = p.Stacks[stack].Parent {
		if name := p.FunctionOf(stack).Name; name == "orderWork" || name == "userWork" {
			return strings.TrimSuffix(name, "Work")
		}
	}
	return ""
}

// Measure loads a running service until a recording of it has as much as enough samples of equal weight of its work, and scores them.
// read returns what is recorded so far.
func (s Service) Measure(server *Server, enough int, read func() (*profile.Profile, error)) (Score, ServiceTruth, error) {
	const mostRounds = 200
	for range mostRounds {
		if _, err := server.Load(300 * time.Millisecond); err != nil {
			return Score{}, ServiceTruth{}, err
		}
		p, err := read()
		if err != nil {
			continue // nothing is saved yet
		}
		if score := s.score(p, ServiceTruth{}); score.Work.Count() >= enough {
			truth, err := server.Truth()
			return s.score(p, truth), truth, err
		}
	}
	return Score{}, ServiceTruth{}, fmt.Errorf("%s has too few samples with a label", s.Name)
}

// OrderShare returns the first route's true share of the work.
func (t ServiceTruth) OrderShare() float64 {
	return t.Rounds["order"] / (t.Rounds["order"] + t.Rounds["user"])
}
