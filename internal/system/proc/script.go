package proc

import (
	"path/filepath"
	"slices"
	"strings"
)

var (
	runtimeNames     = []string{"node", "nodejs", "deno", "bun", "jsc", "js", "d8", "electron", "tsx", "ts-node"}
	evalFlags        = []string{"-e", "--eval", "-p", "--print", "eval", "-"}
	preloadFlags     = []string{"-r", "--require", "--import", "--loader", "--experimental-loader", "--preload"}
	scriptExtensions = []string{".js", ".mjs", ".cjs", ".jsx", ".ts", ".mts", ".cts", ".tsx"}
)

// ScriptOf returns the script that a runtime's command line runs. When in doubt it
// returns "", since any other argument may be a secret.
func ScriptOf(args []string, isFile func(path string) bool) string {
	if len(args) == 0 || !slices.Contains(runtimeNames, strings.TrimSuffix(filepath.Base(args[0]), ".exe")) {
		return ""
	}
	for i, arg := range args[1:] {
		before := args[i]
		mayBeValue := strings.HasPrefix(before, "-") && !strings.Contains(before, "=")
		switch {
		case slices.Contains(evalFlags, arg):
			return ""
		case strings.HasPrefix(arg, "-"), arg == "run", slices.Contains(preloadFlags, before):
		case isFile(arg) && (!mayBeValue || slices.Contains(scriptExtensions, filepath.Ext(arg))):
			return arg
		case !mayBeValue:
			return ""
		}
	}
	return ""
}
