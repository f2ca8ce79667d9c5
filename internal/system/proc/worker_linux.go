package proc

import (
	"os"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Worker reads from the environment that a process started with which of pm2's or of a
// cluster's workers it is, and the script that pm2 has it run. It returns no other variable.
func (pid PID) Worker() (worker, script string) {
	environment, _ := os.ReadFile(pid.Path("environ")) // another user's cannot be read
	return workerOf(strings.Split(string(environment), "\x00"))
}

func workerOf(environment []string) (worker, script string) {
	variables := map[string]string{}
	for _, pair := range environment {
		if name, value, ok := strings.Cut(pair, "="); ok {
			variables[name] = value
		}
	}
	id, name, script := variables["pm_id"], variables["name"], variables["pm_exec_path"]
	// In cluster mode, pm2 passes all of them in one.
	var packed struct {
		ID     jsontext.Value `json:"pm_id"`
		Name   string         `json:"name"`
		Script string         `json:"pm_exec_path"`
	}
	if json.Unmarshal([]byte(variables["pm2_env"]), &packed) == nil {
		id, name, script = strings.Trim(string(packed.ID), `"`), packed.Name, packed.Script
	}
	switch {
	case id != "":
		return "pm2 " + name + " " + id, script
	case variables["NODE_UNIQUE_ID"] != "":
		return "cluster worker " + variables["NODE_UNIQUE_ID"], ""
	default:
		return "", ""
	}
}
