package share_test

import (
	"context"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/dop251/goja"

	"github.com/jsprof/jsprof/format"
	"github.com/jsprof/jsprof/host"
	"github.com/jsprof/jsprof/host/gojaprof"
)

const rules = `
function spin() { for (const end = Date.now() + 10; Date.now() < end; ); }
var code = "(function f_" + secret + "() { spin(); })()";
eval(code);
eval(code + "\n//# sourceURL=/app/" + secret + ".js");
new Function(code)();
performance.mark(secret);
console.profile(secret); spin(); console.profileEnd(secret);
`

func TestTheHandlerOfAHostSendsNothingMadeAtRunTime(t *testing.T) {
	var profiler host.Profiler
	vm := goja.New()
	runtime, err := gojaprof.Attach(&profiler, vm, host.Options{Name: "pricing"})
	if err != nil {
		t.Fatal(err)
	}
	defer runtime.Close()
	if err := vm.Set("secret", secret); err != nil {
		t.Fatal(err)
	}
	for query, holdsSecret := range map[string]bool{"format=jsprof": false, "format=pprof": false, "format=cpuprofile": false, "format=jsprof&sources=1": true} {
		response := httptest.NewRecorder()
		serving, served := context.WithCancel(t.Context())
		go func() {
			defer served()
			profiler.ServeHTTP(response, httptest.NewRequest(http.MethodGet, "/?seconds=1&"+query, nil))
		}()
		for serving.Err() == nil {
			if _, err := vm.RunScript("rules.js", rules); err != nil {
				t.Fatal(err)
			}
		}
		p, err := format.Read(response.Body)
		if err != nil {
			t.Fatal(err)
		}
		text, _ := json.Marshal(p)
		if strings.Contains(string(text), secret) != holdsSecret || !strings.Contains(string(text), `"spin"`) {
			t.Errorf("%s: %s", query, text)
		}
	}
}
