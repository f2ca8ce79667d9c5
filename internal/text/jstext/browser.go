package jstext

import "strings"

// IsBrowsersOwn reports whether a script belongs to the browser itself, and not to a page or an extension.
func IsBrowsersOwn(url string) bool {
	scheme, _, _ := strings.Cut(url, ":")
	switch scheme {
	case "", "chrome", "chrome-untrusted", "chrome-search", "chrome-error", "devtools", "edge", "extensions", "v8/LoadTimes",
		"resource", "self-hosted", "moz-src", "jar", "about", "moz-extension", "debugger eval code":
		return true
	}
	return false
}
