// Package jsimport finds which modules a script names, and the files that Node.js takes those names for.
package jsimport

import (
	"regexp"
	"slices"
	"strings"
	"sync"
)

// Import is one module that a script asks for.
type Import struct {
	Specifier string
	Line      int32
	// Dynamic is set for import(), which may never run.
	Dynamic bool
}

// statement matches at the keyword. Its groups are the specifier of a static import or export, and that of import().
var statement = sync.OnceValue(func() *regexp.Regexp {
	const clause = `(?:[\w$\s,*]|\{[^{}]*\})+?`
	return regexp.MustCompile(`^(?:(?:import\s*|(?:import|export)\b` + clause + `from\s*)["']([^"'\n]+)["']|import\(\s*["']([^"'\n]+)["']\s*\))`)
})

// longestStatement bounds the work for each keyword.
const longestStatement = 8 << 10

// Scan returns the imports of a script, and whether it has the syntax of an ES module. It does not
// parse, since scripts can be large: a keyword counts where a statement can start, outside of
// comments that start their line.
func Scan(text string) (imports []Import, isESM bool) {
	line, counted := int32(1), 0
	for from := 0; ; {
		found := strings.Index(text[from:], "port")
		if found < 0 {
			return imports, isESM
		}
		from += found + len("port")
		at := from - len("import")
		if at < 0 || from == len(text) || text[at:from] != "import" && text[at:from] != "export" || !strings.ContainsAny(text[from:from+1], " \t\r\n{*\"'(") {
			continue
		}
		before := text[max(0, at-longestStatement/32):at]
		before = strings.TrimLeft(before[strings.LastIndexAny(before, "\r\n")+1:], " \t\ufeff")
		before = strings.TrimRight(before, " \t")
		dynamic, rest := text[from] == '(', text[at:min(len(text), at+longestStatement)]
		startsStatement := before == "" || strings.HasSuffix(before, ";") || strings.HasSuffix(before, "}")
		if strings.HasPrefix(before, "//") || strings.HasPrefix(before, "*") || strings.HasPrefix(before, "/*") || !dynamic && !startsStatement {
			continue
		}
		isESM = isESM || !dynamic
		if strings.HasPrefix(rest[len("import"):], " type ") {
			continue
		}
		if match := statement().FindStringSubmatch(rest); match != nil {
			line, counted = line+int32(strings.Count(text[counted:at], "\n")), at
			imports = append(imports, Import{Specifier: match[1] + match[2], Line: line, Dynamic: dynamic})
		}
	}
}

var requireCall = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile("\\w*[rR]equire[\\w$]*\\(\\s*[\"'`]([^\"'`$]+)[\"'`]\\s*\\)")
})

// Required returns the literal that a call of require names, given its line cut in two at
// the position of the call. It is empty if there is none.
func Required(before, after string) string {
	const reach = 300
	before, after = before[max(0, len(before)-reach):], after[:min(len(after), reach)]
	line := before + after
	calls := requireCall().FindAllStringSubmatchIndex(line, -1)
	for _, call := range calls {
		if call[0] <= len(before) && len(before) < call[1] || len(calls) == 1 && strings.Count(line, "equire") == 1 {
			return line[call[2]:call[3]]
		}
	}
	return ""
}

var builtins = strings.Fields(`assert async_hooks buffer child_process cluster console constants crypto dgram diagnostics_channel dns domain
	events fs http http2 https inspector module net os path perf_hooks process punycode querystring readline repl stream string_decoder
	timers tls trace_events tty url util v8 vm wasi worker_threads zlib`)

// IsBuiltin reports whether a specifier names one of Node's own modules.
func IsBuiltin(specifier string) bool {
	name := strings.TrimSuffix(strings.TrimSuffix(specifier, "/promises"), "/strict")
	return strings.HasPrefix(specifier, "node:") || slices.Contains(builtins, name)
}

// IsPath reports whether a specifier names a file and not a package.
func IsPath(specifier string) bool {
	return strings.HasPrefix(specifier, ".") || strings.HasPrefix(specifier, "/")
}
