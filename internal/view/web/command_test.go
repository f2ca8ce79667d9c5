package web_test

import (
	"bufio"
	"io"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/jsprof/jsprof/internal/analysis/analysistest"
	"github.com/jsprof/jsprof/internal/testenv"
	"github.com/jsprof/jsprof/profile"
)

func request(t *testing.T, method, address, host string) (status int, body string) {
	t.Helper()
	r, err := http.NewRequestWithContext(t.Context(), method, address, nil)
	if err != nil {
		t.Fatal(err)
	}
	r.Host = host
	response, err := (&http.Client{Transport: &http.Transport{DisableKeepAlives: true}}).Do(r)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	if err != nil {
		t.Fatal(err)
	}
	return response.StatusCode, string(text)
}

func TestTheServerGivesTheProfileToItsOwnPageOnly(t *testing.T) {
	page := serve(t, save(t, app().Profile, "app.jsprof"))
	parsed, err := url.Parse(page)
	if err != nil || parsed.Hostname() != "127.0.0.1" || len(parsed.Path) < 26 {
		t.Fatalf("the URL is %q (%v)", page, err)
	}
	origin := "http://" + parsed.Host
	for _, c := range []struct {
		method, url, host string
		want              int
	}{
		{"GET", page + "api/profile", "", 200},
		{"GET", page + "api/profile", "localhost:9000", 200},
		{"GET", page + "api/profile", "[::1]:9000", 200},
		{"GET", strings.TrimSuffix(page, "/"), "", 200},
		{"GET", page + "api/merged?left=NaN&right=Inf&from=-5&to=1e300&threads=-1,9", "", 200},
		{"GET", page + "api/profile", "example.test:" + parsed.Port(), 403},
		{"GET", page, "127.0.0.1.example.test", 403},
		{"GET", origin + "/", "", 403},
		{"GET", origin + "/api/profile", "", 403},
		{"GET", page[:len(page)-2] + "/api/profile", "", 403},
		{"POST", page + "api/profile", "", 405},
		{"GET", page + "app.jsprof", "", 404},
		{"GET", page + "../app.jsprof", "", 404},
		{"GET", page + "api/function/99", "", 404},
		{"GET", page + "api/heat/-1", "", 404},
		{"GET", page + "api/text/1/1", "", 404},
		{"GET", page + "api/changes", "", 404},
	} {
		if status, body := request(t, c.method, c.url, c.host); status != c.want || status != 200 && strings.Contains(body, "app.js") {
			t.Errorf("%s %s as %q: status %d, want %d: %.100s", c.method, c.url, c.host, status, c.want, body)
		}
	}
}

func TestTheBrowserIsGivenAURLThatWorksOnce(t *testing.T) {
	opener, ok := map[string]string{"linux": "xdg-open", "darwin": "open"}[runtime.GOOS]
	if !ok {
		t.Skip("no program on PATH can stand in for this system's way to open a browser")
	}
	dir := t.TempDir()
	opened := filepath.Join(dir, "opened")
	if err := os.WriteFile(filepath.Join(dir, opener), []byte("#!/bin/sh\necho \"$1\" >'"+opened+"'\n"), 0o700); err != nil {
		t.Fatal(err)
	}
	command := exec.Command(testenv.Binary(t), "view", save(t, app().Profile, "app.jsprof"))
	command.Env = []string{"PATH=" + dir}
	stdout, err := command.StdoutPipe()
	if err == nil {
		err = command.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	defer command.Process.Kill() //nolint:errcheck // it has ended, unless the test failed
	printed, _ := bufio.NewReader(stdout).ReadString('\n')
	var launch []byte
	for deadline := time.Now().Add(patience); len(launch) == 0 && time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
		launch, _ = os.ReadFile(opened)
	}
	if strings.Contains(string(launch), filepath.Base(strings.TrimSpace(printed))) {
		t.Errorf("the browser's command line holds the token: %s", launch)
	}
	for _, want := range []int{200, 403} {
		if status, _ := request(t, "GET", strings.TrimSpace(string(launch)), ""); status != want {
			t.Errorf("status %d, want %d", status, want)
		}
	}
	if err = command.Process.Signal(os.Interrupt); err == nil {
		err = command.Wait()
	}
	if err != nil {
		t.Errorf("after Ctrl-C: %v", err)
	}
}

func TestViewSaysWhyItCannotStart(t *testing.T) {
	file := save(t, app().Profile, "app.jsprof")
	heap := save(t, analysistest.New(profile.ValueType{Name: "space", Unit: profile.Bytes}).Run(1, "f").Profile, "heap.jsprof")
	taken, _ := url.Parse(serve(t, file))
	for _, c := range []struct {
		args   []string
		status int
		want   string
	}{
		{[]string{file, "--listen", "0.0.0.0:0"}, 2, "loopback only"},
		{[]string{file, "--listen", "8080"}, 2, "missing port"},
		{[]string{file, "--listen", taken.Host}, 1, "another port"},
		{[]string{file, file, file}, 2, "two to compare"},
		{[]string{file + ".gone"}, 1, "open " + file + ".gone"},
		{[]string{file, "--thread", "nobody"}, 1, "no thread matches"},
		{[]string{file, heap}, 1, "cannot compare"},
	} {
		result := testenv.Run(t, exec.Command(testenv.Binary(t), append([]string{"view", "--no-open"}, c.args...)...))
		if result.Status != c.status || !strings.Contains(result.Stderr, c.want) || result.Stdout != "" {
			t.Errorf("%q: got %+v, want status %d and %q", c.args, result, c.status, c.want)
		}
	}
}
