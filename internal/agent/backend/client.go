package backend

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"sync/atomic"
	"time"
	"unicode"

	"github.com/klauspost/compress/gzip"
)

// Verdict is what becomes of a request.
type Verdict int

// Verdicts on a request.
const (
	Accepted Verdict = iota
	Refused
	Retry
	// RetryLast lets other requests go first, since this one may be at fault.
	RetryLast
)

// Result is how one try ended.
type Result struct {
	Verdict Verdict
	// Wait is what the server asked for, or 0.
	Wait time.Duration
	// Throttled is set if the server blames a limit on the rate.
	Throttled bool
	// Rejected counts the profiles that were refused in a request that was accepted.
	Rejected int64
	// Message says what went wrong. It holds no credentials.
	Message string
}

// Client talks to one back end.
type Client struct {
	protocol   Protocol
	url        *url.URL
	header     http.Header
	http       *http.Client
	compress   bool
	secrets    []string
	compressor compressor
	maxBytes   atomic.Int64
}

// Protocol returns the kind of the back end.
func (c *Client) Protocol() *Protocol { return &c.protocol }

// String returns the back end's address, without the parts that may be secret.
func (c *Client) String() string { return c.url.Scheme + "://" + c.url.Host + c.url.EscapedPath() }

// Destination is the same for clients whose requests end up in the same place, whatever their passwords.
func (c *Client) Destination() string {
	return strings.Join([]string{c.String(), c.url.User.Username(), c.header.Get("X-Scope-OrgID")}, " ")
}

// Send tries a request that Encode made. tries includes this one.
func (c *Client) Send(ctx context.Context, body []byte, tries int) Result {
	result := c.send(ctx, body, tries)
	// A server may echo what it was sent.
	for _, secret := range c.secrets {
		result.Message = strings.ReplaceAll(result.Message, secret, "…")
	}
	if runes := []rune(result.Message); len(runes) > 300 {
		result.Message = string(runes[:300]) + "…"
	}
	return result
}

func (c *Client) send(ctx context.Context, body []byte, tries int) Result {
	request, err := c.request(ctx, body)
	if err != nil {
		return Result{Verdict: Refused, Message: withoutURL(err)}
	}
	response, err := c.http.Do(request)
	if err != nil {
		return Result{Verdict: Retry, Message: withoutURL(err)}
	}
	defer response.Body.Close()
	answer, _ := io.ReadAll(io.LimitReader(response.Body, 64<<10)) // the status has said what matters
	status := response.StatusCode
	if status/100 == 2 {
		var result Result
		if c.protocol.rejected != nil && strings.Contains(response.Header.Get("Content-Type"), "protobuf") {
			result.Rejected, result.Message = c.protocol.rejected(answer)
		}
		return result
	}
	if status == http.StatusRequestEntityTooLarge {
		c.shrinkBelow(body, 16<<10)
	}
	words := strings.FieldsFunc(strings.ToValidUTF8(string(answer), " "), func(r rune) bool { return !unicode.IsGraphic(r) || r == ' ' })
	return Result{
		Throttled: status == http.StatusTooManyRequests,
		Verdict:   c.protocol.judge(status, tries),
		Wait:      retryAfter(response.Header.Get("Retry-After")),
		Message:   strings.TrimSpace(fmt.Sprintf("%d %s %s", status, http.StatusText(status), strings.Join(words, " "))),
	}
}

func (c *Client) request(ctx context.Context, body []byte) (request *http.Request, err error) {
	header := c.header.Clone()
	if c.protocol.gzipped && c.compress {
		header.Set("Content-Encoding", "gzip")
	} else if c.protocol.gzipped {
		if body, err = gunzip(body); err != nil {
			return nil, fmt.Errorf("the spooled request is damaged: %w", err)
		}
	}
	if request, err = http.NewRequestWithContext(ctx, http.MethodPost, c.url.String(), bytes.NewReader(body)); err == nil {
		request.Header, request.Host = header, header.Get("Host")
	}
	return request, err
}

func gunzip(data []byte) ([]byte, error) {
	reader, err := gzip.NewReader(bytes.NewReader(data))
	if err != nil {
		return nil, err
	}
	return io.ReadAll(reader)
}

// Suspect makes later requests smaller than one that is throttled time and again, since it may be above
// the server's burst. A server that is only busy does not drive them down to where they would cost it more.
func (c *Client) Suspect(body []byte) { c.shrinkBelow(body, 128<<10) }

// shrinkBelow makes later requests smaller than one that the server found too large.
// It goes by that one's size, so a backlog of them does not shrink the limit over and over.
func (c *Client) shrinkBelow(body []byte, floor int64) {
	size := len(body)
	if start := bytes.Index(body, []byte("\x1f\x8b\x08")); start >= 0 {
		if raw, err := gunzip(body[start:]); err == nil {
			size = len(raw)
		}
	}
	c.maxBytes.Store(min(c.maxBytes.Load(), max(int64(size)/2, floor)))
}

func withoutURL(err error) string {
	if urlErr, ok := errors.AsType[*url.Error](err); ok {
		err = urlErr.Err
	}
	return err.Error()
}

func retryAfter(value string) time.Duration {
	const longest = time.Hour
	if seconds, err := strconv.ParseUint(value, 10, 64); err == nil {
		return time.Duration(min(seconds, uint64(longest/time.Second))) * time.Second
	}
	if date, err := http.ParseTime(value); err == nil {
		return min(max(time.Until(date), 0), longest)
	}
	return 0
}
