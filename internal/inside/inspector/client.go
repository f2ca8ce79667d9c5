// Package inspector talks to the debugging port of a runtime that already listens.
package inspector

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/coder/websocket"
)

const (
	dialTimeout = 10 * time.Second
	maxMessage  = 1 << 30
	maxListing  = 4 << 20
)

// ErrClosed says that the runtime has gone.
var ErrClosed = errors.New("the inspector closed the connection")

// Refusal is the runtime's answer to a method that it lacks or cannot carry out.
type Refusal struct {
	Message string `json:"message"`
}

func (r *Refusal) Error() string { return r.Message }

type message struct {
	ID     int             `json:"id"`
	Method string          `json:"method"`
	Params json.RawMessage `json:"params"`
	Result json.RawMessage `json:"result"`
	Error  *Refusal        `json:"error"`
}

// Client is one connection. Its methods are for one goroutine.
type Client struct {
	// URL is where it is connected.
	URL *url.URL
	// Others counts the targets at that address that are not profiled.
	Others int

	conn   *websocket.Conn
	lastID int
	// workerd is set by a reply that repeats its request's method, as no other runtime's does.
	workerd bool
	replies chan message
	// closed is closed with the connection, and ended already when the program has finished.
	closed, ended chan struct{}
	tracked       chan json.RawMessage
}

// direct connects to the given address and no other: through no proxy, and after no redirect.
func direct() *http.Client {
	return &http.Client{
		Transport:     &http.Transport{DisableKeepAlives: true},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
}

// Dial connects to a ws:// URL, or to the first target that HOST:PORT lists.
func Dial(ctx context.Context, address string) (*Client, error) {
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	c := &Client{replies: make(chan message, 1), closed: make(chan struct{}), ended: make(chan struct{}), tracked: make(chan json.RawMessage, 1)}
	err := c.resolve(ctx, address)
	if err == nil {
		c.conn, _, err = websocket.Dial(ctx, c.URL.String(), &websocket.DialOptions{HTTPClient: direct()})
	}
	if err != nil {
		if network, ok := errors.AsType[*net.OpError](err); ok {
			err = network.Err
		}
		return nil, fmt.Errorf("cannot reach an inspector at %s: %w; start the program with --inspect and give the URL that it prints", address, err)
	}
	c.conn.SetReadLimit(maxMessage)
	go c.receive()
	return c, nil
}

func (c *Client) resolve(ctx context.Context, address string) (err error) {
	if strings.Trim(address, ":0123456789") == "" && strings.Count(address, ":") <= 1 {
		address = "127.0.0.1:" + strings.TrimPrefix(address, ":")
	}
	if !strings.Contains(address, "://") {
		address = "ws://" + address
	}
	if c.URL, err = url.Parse(address); err != nil {
		return errors.Unwrap(err)
	}
	// A browser's own endpoint has no profiler; its pages do.
	if strings.Trim(c.URL.Path, "/") != "" && !strings.HasPrefix(c.URL.Path, "/json") && !strings.HasPrefix(c.URL.Path, "/devtools/browser") {
		return nil
	}
	listing := url.URL{Scheme: strings.Replace(c.URL.Scheme, "ws", "http", 1), Host: c.URL.Host, Path: "/json/list"}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, listing.String(), nil)
	if err != nil {
		return err
	}
	response, err := direct().Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	var targets []struct{ Type, WebSocketDebuggerURL string }
	_ = json.NewDecoder(io.LimitReader(response.Body, maxListing)).Decode(&targets) // then there are none
	c.Others = -1
	for _, target := range targets {
		announced, err := url.Parse(target.WebSocketDebuggerURL)
		if err != nil || announced.Path == "" || target.Type != "node" && target.Type != "deno" && target.Type != "page" {
			continue
		}
		// The host stays the user's: behind a tunnel the runtime does not know its own address.
		if c.Others++; c.Others == 0 {
			c.URL.Path, c.URL.RawQuery = announced.Path, announced.RawQuery
		}
	}
	if c.Others < 0 {
		return errors.New("it lists nothing to profile")
	}
	return nil
}

func (c *Client) receive() {
	end := sync.OnceFunc(func() { close(c.ended) })
	defer end()
	defer close(c.closed)
	for {
		_, data, err := c.conn.Read(context.Background())
		if err != nil {
			return
		}
		var m message
		if json.Unmarshal(data, &m) != nil {
			continue
		}
		if m.ID != 0 {
			replace(c.replies, m)
			continue
		}
		switch m.Method {
		case "ScriptProfiler.trackingComplete":
			replace(c.tracked, m.Params)
		case "NodeRuntime.waitingForDisconnect":
			end()
		case "Runtime.executionContextDestroyed":
			var context struct{ ExecutionContextID int }
			if json.Unmarshal(m.Params, &context) == nil && context.ExecutionContextID == 1 {
				end()
			}
		}
	}
}

// replace sends on a channel of one, in place of a value that nobody waited for.
func replace[T any](channel chan T, value T) {
	select {
	case <-channel:
	default:
	}
	channel <- value
}

// Ended is closed when the program has finished. It may then wait for the client to leave.
func (c *Client) Ended() <-chan struct{} { return c.ended }

// Close leaves the runtime as it was.
func (c *Client) Close() { _ = c.conn.CloseNow() }

func await[T any](ctx context.Context, c *Client, channel chan T) (value T, err error) {
	select {
	case value = <-channel:
	case <-c.closed:
		select {
		case value = <-channel:
		default:
			err = ErrClosed
		}
	case <-ctx.Done():
		err = errors.New("the program does not answer its inspector")
	}
	return value, err
}

func (c *Client) call(ctx context.Context, method string, params map[string]any) (json.RawMessage, error) {
	c.lastID++
	request := map[string]any{"id": c.lastID, "method": method}
	if params != nil {
		request["params"] = params
	}
	data, _ := json.Marshal(request)
	if c.conn.Write(ctx, websocket.MessageText, data) != nil {
		return nil, ErrClosed
	}
	for {
		reply, err := await(ctx, c, c.replies)
		switch {
		case err != nil:
			return nil, err
		case reply.ID != c.lastID:
		case reply.Error != nil:
			return nil, fmt.Errorf("%s: %w", method, reply.Error)
		default:
			c.workerd = c.workerd || reply.Method != ""
			return reply.Result, nil
		}
	}
}
