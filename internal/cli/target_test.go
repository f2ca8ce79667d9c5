package cli

import (
	"os"
	"strings"
	"testing"
)

func TestProgramNameHoldsNoArgumentButTheScript(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, name := range []string{"app.js", "hook.js", "secret.js", "cli", ".env"} {
		if err := os.WriteFile(name, nil, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	for line, want := range map[string]string{
		"/usr/bin/node app.js secret.js":          "node app.js",
		"node --title secret -r hook.js app.js":   "node app.js",
		"node --env-file .env --stack-size=9 cli": "node cli",
		"node cli --out secret.js":                "node cli",
		"node app secret.js":                      "node",
		"node -e code secret.js":                  "node",
		"deno run -A app.js":                      "deno app.js",
		"npx vite build":                          "vite",
		"npx --yes tsx@4 app.js secret.js":        "tsx app.js",
		"pnpm exec jest secret.js":                "jest",
		"npx --token secret vite":                 "npx",
		"npx https://secret@host/a.tgz":           "npx",
		"npm run secret.js":                       "npm",
	} {
		if got := (&target{command: strings.Fields(line)}).program(); got != want {
			t.Errorf("%s: got %q, want %q", line, got, want)
		}
	}
}
