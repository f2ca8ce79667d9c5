package share

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/jsprof/jsprof/profile"
)

func scheme(url string) string {
	name, _, ok := strings.Cut(url, ":")
	if !ok || len(name) < 2 || strings.ContainsAny(name, `/\ `) { // one letter is a drive
		return ""
	}
	return strings.ToLower(name)
}

// isInline reports whether a URL is the script's text, or a handle to text that the program made.
func isInline(url string) bool {
	return slices.Contains([]string{"data", "blob", "javascript"}, scheme(url))
}

// isRemote reports whether a runtime or a browser can load a script from a URL that is no file.
func isRemote(url string) bool {
	return slices.Contains([]string{
		"http", "https", "jsr", "npm", "about", "app", "chrome", "chrome-extension", "chrome-untrusted", "devtools", "extensions",
		"moz-extension", "moz-src", "resource", "safari-extension", "safari-web-extension",
	}, scheme(url))
}

var (
	runtimeURL = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^(node|bun|ext|deno|internal):[a-z][A-Za-z0-9_/.-]*$|^(native( [a-z0-9]+\.js)?|\[native code\]|self-hosted)$`)
	})
	// derivedURL matches what Firefox appends to the URL of the script that called eval.
	derivedURL = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`( line \d+ > \w+)+$`) })
	// fileSuffix finds a query or a fragment on a path, whose folders may have such signs in their names.
	fileSuffix = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\?|\.\w{1,6}(#)|(#)[^/\\]*$`) })
	urlInText  = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?i)\b(?:data:[\w/+.;=-]*,|javascript:\S|blob:\S)(?s:.*)|\b[a-z][a-z0-9+.-]*://\S+|\S+\.(?:[cm]?[jt]sx?|map|html?)[?#]\S+`)
	})
)

func isDerivedURL(url string) bool {
	return strings.Contains(url, " > ") && isRemote(url) && derivedURL().MatchString(url)
}

// cleanURL drops the query, fragment and credentials of a URL or a path, and the content of an inline one.
func cleanURL(url string) string {
	if name, marked := strings.CutSuffix(url, profile.GeneratedMark); marked {
		return cleanURL(name) + profile.GeneratedMark
	}
	switch {
	case isInline(url):
		return scheme(url) + ":…"
	case isDerivedURL(url):
		at := derivedURL().FindStringIndex(url)[0]
		return cleanURL(url[:at]) + url[at:]
	}
	start, rest, hasHost := strings.Cut(url, "://")
	if !hasHost || scheme(url) == "" || scheme(url) == "file" {
		return cleanPath(url)
	}
	// A password that was not escaped may hold any sign but a slash.
	host, _, _ := strings.Cut(rest, "/")
	if at := strings.LastIndexByte(host, '@'); at >= 0 && (strings.Contains(host[:at], ":") || !strings.ContainsAny(host[:at], "?#")) && at > 0 {
		rest = rest[at+1:]
	}
	if end := strings.IndexAny(rest, "?#;"); end >= 0 {
		rest = rest[:end]
	}
	return start + "://" + rest
}

func cleanPath(path string) string {
	const longPrefix = `\\?\`
	if rest, ok := strings.CutPrefix(path, longPrefix); ok {
		return longPrefix + cleanPath(rest)
	}
	if !strings.ContainsAny(path, "?#") {
		return path
	}
	at := fileSuffix().FindStringSubmatchIndex(path)
	if at == nil {
		return path
	}
	return path[:max(at[0], at[2], at[4])]
}

// cleanURLs applies cleanURL to each URL in a text. An inline one has no certain end, so it takes the rest with it.
func cleanURLs(text string) string {
	if !strings.Contains(text, ":") && !strings.ContainsAny(text, "?#") {
		return text
	}
	// Nearly all that remain are names of C++, which the expression is too slow for.
	if !strings.ContainsAny(text, "?#/") && strings.Count(text, ":") == 2*strings.Count(text, "::") {
		return text
	}
	return urlInText().ReplaceAllStringFunc(text, func(url string) string {
		// What closes a sentence or a bracket around the URL stays.
		bare := strings.TrimRight(url, ".,;:)")
		return cleanURL(bare) + url[len(bare):]
	})
}
