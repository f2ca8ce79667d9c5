package sourcemap

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
)

// denoOutput returns what Deno last compiled a script to, and its inline map.
// Deno gives V8 the result without the map, and keeps both in its cache.
func (l *loader) denoOutput(scriptURL string) (text, mapURL string) {
	var name string
	if filepath.IsAbs(scriptURL) {
		name = filepath.Join("file", strings.Replace(scriptURL, ":", "", len(filepath.VolumeName(scriptURL))/2))
	} else if remote, err := url.Parse(scriptURL); err == nil && remote.Host != "" {
		host := strings.Replace(remote.Host, ":", "_PORT", 1)
		name = filepath.Join(remote.Scheme, host, fmt.Sprintf("%x", sha256.Sum256([]byte(remote.RequestURI()))))
	}
	if !filepath.IsLocal(name) {
		return "", ""
	}
	usual, _ := os.UserCacheDir()
	cache, _ := filepath.Abs(cmp.Or(os.Getenv("DENO_DIR"), filepath.Join(cmp.Or(os.Getenv("XDG_CACHE_HOME"), usual), "deno")))
	text, _ = l.files.read(filepath.Join(cache, "gen", name+".js"), maxOriginal)
	return text, directive(text, mapDirective)
}

// attachFromDeno gives s the map in Deno's cache, if the text that ran shows that it is of this very version.
func (l *loader) attachFromDeno(s *script, ran string) bool {
	text, mapURL := l.denoOutput(s.url)
	return isInline(mapURL) && strings.HasPrefix(text, strings.TrimRight(ran, " \n")) && l.attach(s, mapURL, nil) == nil
}
