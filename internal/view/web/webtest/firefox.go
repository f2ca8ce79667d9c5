package webtest

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/chromedp/chromedp/kb"
	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"

	"github.com/jsprof/jsprof/internal/testenv"
)

// Firefox is a headless Firefox, driven over WebDriver BiDi.
type Firefox struct {
	ctx    context.Context
	socket *websocket.Conn
	tab    string
	lastID int
}

type object = map[string]any

// StartFirefox starts the firefox-esr on PATH, with its profile in a folder. Each page first runs the script.
func StartFirefox(ctx context.Context, folder, script string) (f *Firefox, stop func(), err error) {
	proxy := httptest.NewServer(http.NotFoundHandler())
	address, _ := url.Parse(proxy.URL)
	command := exec.CommandContext(ctx, "firefox-esr", "--headless", "--new-instance", "--profile", folder, "--remote-debugging-port", "0")
	log, err := command.StderrPipe()
	if err = errors.Join(err, os.WriteFile(filepath.Join(folder, "user.js"), []byte(testenv.FirefoxPreferences(address.Port())), 0o600)); err == nil {
		err = command.Start()
	}
	if err != nil {
		proxy.Close()
		return nil, nil, err
	}
	f = &Firefox{ctx: ctx}
	stop = func() {
		if f.socket == nil || f.call("browser.close", object{}, nil) != nil {
			_ = command.Process.Kill()
		}
		_ = command.Wait()
		proxy.Close()
	}
	if err := f.connect(log, script); err != nil {
		stop()
		return nil, nil, fmt.Errorf("starting Firefox: %w", err)
	}
	return f, stop, nil
}

func (f *Firefox) connect(log io.Reader, script string) (err error) {
	var address string
	for lines := bufio.NewScanner(log); address == "" && lines.Scan(); {
		_, address, _ = strings.Cut(lines.Text(), "WebDriver BiDi listening on ")
	}
	go io.Copy(io.Discard, log)                                                        //nolint:errcheck // it ends with the browser
	if f.socket, _, err = websocket.Dial(f.ctx, address+"/session", nil); err != nil { //nolint:bodyclose // Dial does
		return err
	}
	f.socket.SetReadLimit(-1)
	if err := f.call("session.new", object{"capabilities": object{}}, nil); err != nil {
		return err
	}
	return f.call("script.addPreloadScript", object{"functionDeclaration": "() => " + script}, nil)
}

func (f *Firefox) call(method string, params object, result any) error {
	f.lastID++
	if err := wsjson.Write(f.ctx, f.socket, object{"id": f.lastID, "method": method, "params": params}); err != nil {
		return err
	}
	for {
		var reply struct {
			ID             int
			Error, Message string
			Result         json.RawMessage
		}
		switch err := wsjson.Read(f.ctx, f.socket, &reply); {
		case err != nil:
			return err
		case reply.ID != f.lastID:
		case reply.Error != "":
			return fmt.Errorf("%s: %s: %s", method, reply.Error, reply.Message)
		case result == nil:
			return nil
		default:
			return json.Unmarshal(reply.Result, result)
		}
	}
}

// Navigate loads a page in a new tab. In the old one, a late change to the URL's fragment would pass for the end of loading.
func (f *Firefox) Navigate(address string) error {
	if f.tab != "" {
		if err := f.call("browsingContext.close", object{"context": f.tab}, nil); err != nil {
			return err
		}
	}
	var tab struct{ Context string }
	if err := f.call("browsingContext.create", object{"type": "tab"}, &tab); err != nil {
		return err
	}
	f.tab = tab.Context
	return errors.Join(
		f.call("browsingContext.setViewport", object{"context": f.tab, "viewport": object{"width": Width, "height": Height}}, nil),
		f.call("browsingContext.navigate", object{"context": f.tab, "url": address, "wait": "complete"}, nil),
	)
}

// Evaluate returns the string that an expression's promise gives.
func (f *Firefox) Evaluate(expression string) (string, error) {
	var reply struct {
		Result           struct{ Value string }
		ExceptionDetails struct{ Text string }
	}
	err := f.call("script.evaluate", object{"expression": expression, "target": object{"context": f.tab}, "awaitPromise": true}, &reply)
	if err == nil && reply.ExceptionDetails.Text != "" {
		err = errors.New(reply.ExceptionDetails.Text)
	}
	return reply.Result.Value, err
}

func (f *Firefox) perform(device string, actions ...object) error {
	return f.call("input.performActions", object{"context": f.tab, "actions": []object{{"type": device, "id": device, "actions": actions}}}, nil)
}

// Point moves the pointer, and clicks as many times.
func (f *Firefox) Point(x, y float64, clicks int) error {
	actions := []object{{"type": "pointerMove", "x": int(x), "y": int(y)}}
	for range clicks {
		actions = append(actions, object{"type": "pointerDown", "button": 0}, object{"type": "pointerUp", "button": 0})
	}
	// Releasing the actions keeps the next click from counting as a further one of these.
	return errors.Join(f.perform("pointer", actions...), f.call("input.releaseActions", object{"context": f.tab}, nil))
}

// Press types a character, or one of the keys of chromedp's package kb.
func (f *Firefox) Press(key string) error {
	if code, special := webDriverKeys[key]; special {
		key = code
	}
	return f.perform("key", object{"type": "keyDown", "value": key}, object{"type": "keyUp", "value": key})
}

var webDriverKeys = map[string]string{
	kb.Enter: "\ue006", kb.Escape: "\ue00c", kb.ArrowLeft: "\ue012", kb.ArrowUp: "\ue013", kb.ArrowRight: "\ue014", kb.ArrowDown: "\ue015",
}
