package proc

import (
	"strings"
	"testing"
)

func TestWorkersAreToldApart(t *testing.T) {
	for environment, want := range map[string]string{
		"NODE_UNIQUE_ID=2 name=secret":                                                           "cluster worker 2|",
		"pm_id=0 name=api pm_exec_path=/app/a.js KEY=x":                                          "pm2 api 0|/app/a.js",
		`NODE_UNIQUE_ID=7 pm2_env={"KEY":"x","name":"api","pm_id":3,"pm_exec_path":"/app/a.js"}`: "pm2 api 3|/app/a.js",
		"name=secret pm2_env={":                                                                  "|",
	} {
		if worker, script := workerOf(strings.Fields(environment)); worker+"|"+script != want {
			t.Errorf("%s: got %q and %q, want %q", environment, worker, script, want)
		}
	}
}
