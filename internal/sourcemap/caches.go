package sourcemap

import (
	"cmp"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"io/fs"
	"iter"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Compilers that work as a program loads keep their output on disk, with maps that outlive the process.

// output is what a script was compiled to, with its map as a data: URL.
type output struct {
	text, mapURL string
	// made is set if the map does not hold the original, which must then be older.
	made time.Time
}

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

// Modified returns when a file was written, or zero.
func Modified(path string) time.Time {
	if info, err := os.Stat(path); err == nil {
		return info.ModTime()
	}
	return time.Time{}
}

// newestFirst lists the files in the folder for temporary files that match a pattern.
func newestFirst(pattern string, limit int) []string {
	names, _ := fs.Glob(os.DirFS(os.TempDir()), pattern)
	times := map[string]time.Time{}
	for i, name := range names {
		names[i] = filepath.Join(os.TempDir(), name)
		times[names[i]] = Modified(names[i])
	}
	slices.SortFunc(names, func(a, b string) int { return times[b].Compare(times[a]) })
	return names[:min(len(names), limit)]
}

// jestCache lists the files of Jest's cache by the names that it gives scripts: their own, without punctuation.
func jestCache() map[string][]string {
	const limit = 1 << 16
	folder, byName := "jest", map[string][]string{}
	if user := os.Getuid(); user >= 0 {
		folder += "_" + strconv.FormatInt(int64(user), 36)
	}
	for _, path := range newestFirst(folder+"/jest-transform-cache-*/??/*[0-9a-f]", limit) {
		if end := strings.LastIndexByte(filepath.Base(path), '_'); end >= 0 {
			name := filepath.Base(path)[:end]
			byName[name] = append(byName[name], path)
		}
	}
	return byName
}

// tsxCache lists the files of tsx's cache by the scripts that they were made from.
func (l *loader) tsxCache() map[string][]string {
	const limit = 2000
	byScript := map[string][]string{}
	for _, path := range newestFirst(fmt.Sprintf("tsx-%d/*-*", os.Getuid()), limit) {
		if _, script := l.tsxOutput(path); script != "" {
			byScript[script] = append(byScript[script], path)
		}
	}
	return byScript
}

func (l *loader) tsxOutput(path string) (_ output, script string) {
	var entry struct {
		Code string         `json:"code"`
		Map  jsontext.Value `json:"map"`
	}
	var names struct {
		Sources []string `json:"sources"`
	}
	text, _ := l.files.read(path, maxOriginal)
	if json.Unmarshal([]byte(text), &entry) != nil || json.Unmarshal(entry.Map, &names) != nil || len(names.Sources) != 1 {
		return output{}, ""
	}
	return output{text: entry.Code, mapURL: "data:application/json;base64," + base64.StdEncoding.EncodeToString(entry.Map)}, resolve("", names.Sources[0])
}

// caches are those of the loaders that a profile shows. They are read when they are first needed.
type caches struct{ jest, tsx map[string][]string }

// outputsOf yields what a script may have been compiled to, the newest first.
func (r *reconciler) outputsOf(scriptURL string) iter.Seq[output] {
	if r.usesJest && r.jest == nil {
		r.jest = jestCache()
	}
	if r.usesTSX && r.tsx == nil {
		r.tsx = r.tsxCache()
	}
	// A project may have hundreds of files called index.
	const maxTried = 512
	name := filepath.Base(scriptURL)
	inJest := r.jest[regexp.MustCompile(`\W`).ReplaceAllString(strings.TrimSuffix(name, filepath.Ext(name)), "")]
	return func(yield func(output) bool) {
		for _, path := range inJest[:min(len(inJest), maxTried)] {
			text, _ := r.files.read(path, maxOriginal)
			// The first line is a checksum.
			if _, text, _ = strings.Cut(text, "\n"); !yield(output{text: text, mapURL: directive(text, mapDirective)}) {
				return
			}
		}
		for _, path := range r.tsx[scriptURL] {
			out, _ := r.tsxOutput(path)
			if out.made = Modified(path); !yield(out) {
				return
			}
		}
	}
}
