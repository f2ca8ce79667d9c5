package testenv

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

// Server is a running workloads/server.js.
type Server struct {
	// Connections is how many requests Load has under way at once.
	Connections int
	// Request, if set, returns the method and the URL of each request.
	Request func() string

	command *exec.Cmd
	address string
}

// StartServer runs a command that prints the loopback port on which it listens.
func StartServer(command *exec.Cmd) (*Server, error) {
	out, err := command.StdoutPipe()
	if err == nil {
		err = command.Start()
	}
	if err != nil {
		return nil, err
	}
	port, err := bufio.NewReader(out).ReadString('\n')
	return &Server{Connections: 16, command: command, address: "127.0.0.1:" + strings.TrimSpace(port)}, err
}

// PID returns the server's process id.
func (s *Server) PID() int { return s.command.Process.Pid }

// Stop ends the server.
func (s *Server) Stop() {
	_ = s.command.Process.Kill()
	_ = s.command.Wait()
}

// Load keeps the server busy for a while, and returns how many requests it answered. None may fail.
func (s *Server) Load(d time.Duration) (requests int64, err error) {
	var answered atomic.Int64
	var clients sync.WaitGroup
	failures, end := make([]error, s.Connections), time.Now().Add(d)
	for i := range failures {
		clients.Go(func() { failures[i] = s.request(end, &answered) })
	}
	clients.Wait()
	return answered.Load(), errors.Join(failures...)
}

func (s *Server) request(end time.Time, answered *atomic.Int64) error {
	conn, err := net.Dial("tcp", s.address)
	if err != nil {
		return err
	}
	defer conn.Close()
	_ = conn.SetDeadline(end.Add(20 * time.Second))
	for reader := bufio.NewReader(conn); time.Now().Before(end); answered.Add(1) {
		request := "GET /items"
		if s.Request != nil {
			request = s.Request()
		}
		if _, err := io.WriteString(conn, request+" HTTP/1.1\r\nHost: localhost\r\n\r\n"); err != nil {
			return err
		}
		response, err := http.ReadResponse(reader, nil)
		if err != nil {
			return err
		}
		if _, err := io.Copy(io.Discard, response.Body); err != nil || response.StatusCode != http.StatusOK {
			return errors.Join(err, fmt.Errorf("a response with status %s", response.Status))
		}
	}
	return nil
}

// Harass attaches to the loaded server again and again, and interrupts or kills each
// recorder at a random moment. record returns the command for some further arguments.
func (s *Server) Harass(rounds int, record func(args ...string) *exec.Cmd) (requests int64, err error) {
	random := rand.New(rand.NewPCG(1, 2))
	for round := range rounds {
		sampler := []string{"ptrace", "ptrace", "perf"}[round%3]
		recorder := record("--pid", strconv.Itoa(s.PID()), "--sampler", sampler, "--rate", "5000", fmt.Sprintf("--wall=%t", random.IntN(2) == 0))
		if err := recorder.Start(); err != nil {
			return requests, err
		}
		signal, lifetime := []os.Signal{os.Kill, os.Kill, os.Interrupt}[random.IntN(3)], time.Duration(random.IntN(120))*time.Millisecond
		time.AfterFunc(lifetime, func() { _ = recorder.Process.Signal(signal) })
		answered, err := s.Load(lifetime + 10*time.Millisecond)
		_ = recorder.Wait()
		if requests += answered; err != nil {
			return requests, fmt.Errorf("round %d, with %s: %w", round, sampler, err)
		}
	}
	return requests, nil
}
