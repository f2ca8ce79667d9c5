package route

import (
	"github.com/jsprof/jsprof/internal/inside/switches"
	"github.com/jsprof/jsprof/internal/outside/jsc"
	"github.com/jsprof/jsprof/internal/system/launch"
)

// checkBun returns why a Bun cannot be read from outside in full. One that is not known is calibrated now, once.
func checkBun(program string) error {
	path, _ := launch.Find(program)
	if file := mapProgram(path); file == nil || jsc.KnowsInFull(file) {
		return nil // a version manager's script, or starting it will say what is wrong
	}
	return checkAhead(path, jsc.Engine{InFull: true})
}

// mayOnlyStartKnownBun reports whether there is a Bun that a command is likely to start, and all such can be read in full.
func mayOnlyStartKnownBun(args []string) (found bool) {
	for _, program := range []string{switches.EarlyBunExecutable(args), "bun", "node_modules/.bin/bun"} {
		if path, err := launch.Find(program); program != "" && err == nil {
			if file := mapProgram(path); file == nil || !jsc.KnowsInFull(file) {
				return false
			}
			found = true
		}
	}
	return found
}
