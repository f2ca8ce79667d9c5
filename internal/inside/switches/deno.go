package switches

import (
	"crypto/sha256"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/jsprof/jsprof/internal/text/jstext"
	"github.com/jsprof/jsprof/profile"
)

// DenoSourceMap returns the source map of a script that Deno transpiled, or "".
// Deno gives V8 the result without its map, and keeps both in its cache.
func DenoSourceMap(source profile.Source) string {
	if source.Text == "" || slices.Contains([]string{".js", ".mjs", ".cjs"}, filepath.Ext(source.URL)) {
		return ""
	}
	cache := os.Getenv("DENO_DIR")
	if cache == "" {
		if cache = os.Getenv("XDG_CACHE_HOME"); cache == "" {
			cache, _ = os.UserCacheDir()
		}
		cache = filepath.Join(cache, "deno")
	}
	var name string
	if filepath.IsAbs(source.URL) {
		name = filepath.Join("file", strings.Replace(source.URL, ":", "", len(filepath.VolumeName(source.URL))/2))
	} else if remote, err := url.Parse(source.URL); err == nil && remote.Host != "" {
		host := strings.Replace(remote.Host, ":", "_PORT", 1)
		name = filepath.Join(remote.Scheme, host, fmt.Sprintf("%x", sha256.Sum256([]byte(remote.RequestURI()))))
	}
	if !filepath.IsLocal(name) {
		return ""
	}
	emitted, _ := os.ReadFile(filepath.Join(cache, "gen", name+".js"))
	// The text shows that the cache is of this very version of the file.
	if rest, same := strings.CutPrefix(string(emitted), strings.TrimRight(source.Text, " \n")); same {
		return jstext.Directive(rest, "sourceMappingURL")
	}
	return ""
}
