// Package server serves the viewer to a browser on the same machine.
package server

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"github.com/jsprof/jsprof/internal/view/web"
)

// ErrNotLoopback is the cause of the error for an address that other machines could reach.
var ErrNotLoopback = errors.New("the viewer listens on loopback only")

// Viewer is a page and the answers to its questions.
type Viewer interface {
	Page() (*web.Page, error)
	Answer(path string, values url.Values) ([]byte, error)
}

// Server holds a port and the secrets that open it.
type Server struct {
	listener      net.Listener
	token, ticket string
	ticketUsed    atomic.Bool
}

// Listen opens a loopback address. One with no host, such as ":8080", means 127.0.0.1.
func Listen(address string) (*Server, error) {
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		return nil, err
	}
	if host == "" || host == "localhost" {
		host = "127.0.0.1"
	}
	if !isLoopback(host) {
		return nil, fmt.Errorf("%w; to reach it from elsewhere, forward its port with ssh -L", ErrNotLoopback)
	}
	listener, err := net.Listen("tcp", net.JoinHostPort(host, port))
	if err != nil {
		return nil, err
	}
	return &Server{listener: listener, token: rand.Text(), ticket: rand.Text()}, nil
}

func isLoopback(host string) bool {
	address, err := netip.ParseAddr(host)
	return err == nil && address.IsLoopback() || strings.EqualFold(host, "localhost")
}

// URL is the page's address, which holds the token.
func (s *Server) URL() string { return "http://" + s.listener.Addr().String() + "/" + s.token + "/" }

// LaunchURL leads to URL once. It is for a browser's command line, which other users can read.
func (s *Server) LaunchURL() string { return "http://" + s.listener.Addr().String() + "/" + s.ticket }

// Close gives up the port.
func (s *Server) Close() error { return s.listener.Close() }

// Serve answers until ctx is done.
func (s *Server) Serve(ctx context.Context, viewer Viewer) error {
	page, err := viewer.Page()
	if err != nil {
		return err
	}
	html := page.HTML(nil)
	server := &http.Server{
		ReadHeaderTimeout: 10 * time.Second,
		Handler:           http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { s.handle(w, r, viewer, html) }),
	}
	defer context.AfterFunc(ctx, func() { server.Close() })()
	if err := server.Serve(s.listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

func (s *Server) handle(w http.ResponseWriter, r *http.Request, viewer Viewer, html []byte) {
	header := w.Header()
	header.Set("Cache-Control", "no-store")
	header.Set("Content-Security-Policy", "frame-ancestors 'none'")
	header.Set("Cross-Origin-Resource-Policy", "same-origin")
	header.Set("Referrer-Policy", "no-referrer")
	header.Set("X-Content-Type-Options", "nosniff")

	secret, path, inFolder := strings.Cut(strings.TrimPrefix(r.URL.Path, "/"), "/")
	is := func(want string) bool { return subtle.ConstantTimeCompare([]byte(secret), []byte(want)) == 1 }
	question, isQuestion := strings.CutPrefix(path, "api/")
	switch {
	// Another site can point a name of its own at loopback. Any port will do, since ssh may forward one.
	case !isLoopback((&url.URL{Host: r.Host}).Hostname()):
		http.Error(w, "This viewer answers only to localhost.", http.StatusForbidden)
	case r.Method != http.MethodGet && r.Method != http.MethodHead:
		header.Set("Allow", "GET, HEAD")
		http.Error(w, "This viewer is read-only.", http.StatusMethodNotAllowed)
	case !inFolder && (is(s.token) || is(s.ticket) && !s.ticketUsed.Swap(true)):
		http.Redirect(w, r, "/"+s.token+"/", http.StatusSeeOther)
	case !is(s.token):
		http.Error(w, "Open the whole URL that jsprof view printed.", http.StatusForbidden)
	case path == "":
		header.Set("Content-Type", "text/html; charset=utf-8")
		_, _ = w.Write(html)
	case isQuestion:
		answer(w, viewer, question, r.URL.Query())
	default:
		http.NotFound(w, r)
	}
}

func answer(w http.ResponseWriter, viewer Viewer, question string, values url.Values) {
	switch body, err := viewer.Answer(question, values); {
	case errors.Is(err, web.ErrNoAnswer):
		http.Error(w, err.Error(), http.StatusNotFound)
	case err != nil:
		http.Error(w, err.Error(), http.StatusInternalServerError)
	default:
		w.Header().Set("Content-Type", "application/json")
		_, _ = w.Write(body)
	}
}
