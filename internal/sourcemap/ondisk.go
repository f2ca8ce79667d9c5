package sourcemap

import (
	"errors"
	"io/fs"
	"net/url"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/jsprof/jsprof/internal/text/jstext"
	"github.com/jsprof/jsprof/profile"
)

// A loader such as Vitest's runs generated code under the name of the user's file.

func markGenerated(row *profile.Source) {
	if row.URL != "" && !strings.HasSuffix(row.URL, profile.GeneratedMark) {
		row.URL += profile.GeneratedMark
	}
}

// needsCompiler reports whether no engine could run a file as it is written.
func needsCompiler(name string) bool {
	if isInline(name) {
		return false
	}
	switch path.Ext(withoutParameters(name)) {
	case ".ts", ".mts", ".cts", ".tsx", ".jsx", ".vue", ".svelte", ".astro", ".mdx", ".coffee":
		return true
	}
	return false
}

// withoutParameters drops what Vite adds to a path, as in "App.vue?type=script".
func withoutParameters(name string) string {
	name, _, _ = strings.Cut(name, "?")
	return name
}

// showsLoader reports whether a script's name, or the wrapper around it, shows that it was compiled.
func showsLoader(source *profile.Source) bool {
	const wrapper = 128
	return needsCompiler(source.URL) || source.ColumnOffset < 0 || strings.Contains(source.Text[:min(len(source.Text), wrapper)], "__vite_ssr_")
}

// otherPath returns where else a script's file may be, or "". Vite escapes
// a path as if it were a URL, and an executable has paths from where it was built.
func otherPath(name string) string {
	switch _, isLocal := localPath(name); {
	case isLocal && strings.Contains(name, "%"):
		plain, _ := url.PathUnescape(name)
		return plain
	case !isLocal && !hasScheme(name) && looksLikeCode(name):
		absolute, _ := filepath.Abs(name)
		return absolute
	}
	return ""
}

// findFile gives a script with a known text the path of its file, if its name is not quite that.
func (l *loader) findFile(row *profile.Source) {
	other := otherPath(row.URL)
	if other == "" || row.Text == "" || !filepath.IsAbs(row.URL) && directive(row.Text, mapDirective) == "" || l.files.stat(row.URL) != nil {
		return
	}
	if written, err := l.files.read(other, MaxScript); err == nil && (written == row.Text || filepath.IsAbs(row.URL)) {
		if row.URL, row.Origin = other, profile.OriginChanged; written == row.Text {
			row.Origin = profile.OriginStatic
		}
	}
}

// mayDiffer tells without reading them that most scripts are their files. A file that
// was written after the time given was edited, and the script is an earlier version of it.
func (l *loader) mayDiffer(source *profile.Source, edited time.Time) bool {
	switch {
	case source.Text == "" || l.files == nil:
		return false
	case showsLoader(source):
		return true
	case isInstalled(source.URL), source.Origin == profile.OriginStatic, source.Origin == profile.OriginRunTime:
		return false
	}
	info := l.files.stat(source.URL)
	return info != nil && info.Size() != int64(len(source.Text)) && (edited.IsZero() || info.ModTime().Before(edited))
}

// alignWithFile looks for the positions of a script that has no map, and may not be its file. It reports whether s
// now has a map. If it has none, row is marked as generated, unless its positions are the file's.
func (l *loader) alignWithFile(s *script, row *profile.Source) bool {
	const maxAligned = 2 << 20
	ran := s.unindexed
	written, err := l.files.read(withoutParameters(s.url), maxOriginal)
	isShifted := row.LineOffset != 0 || row.ColumnOffset != 0
	switch {
	case err == nil && !isShifted && keepsPlaces(ran, written):
		if !l.imported {
			row.Text = written
		}
		return false
	case err == nil && row.LineOffset >= 0 && row.ColumnOffset >= 0 && isShifted && len(written) > len(ran) && strings.Contains(written, ran):
		return false // a script in a page
	case l.attachFromDeno(s, ran):
		return true
	case written == "" || max(len(ran), len(written)) > maxAligned:
		// Node.js names a script in this way when it has only blanked its types.
		isStripped := !isShifted && directive(ran, "sourceURL") != "" && !strings.Contains(ran, "__vite_ssr_")
		hasNoFile := errors.Is(err, fs.ErrNotExist) || errors.Is(err, errRemote)
		if err == nil || !isStripped && (needsCompiler(s.url) || !hasNoFile) {
			markGenerated(row)
		}
		return false
	}
	original := &script{url: withoutParameters(s.url), text: jstext.NewText(written), private: l.imported}
	s.text, s.self = jstext.NewText(ran), &File{URL: original.url}
	s.Map, s.originals = align(s.text, original.text, s.self), map[*File]*script{s.self: original}
	l.size += s.size + len(written)
	if next := directive(written, mapDirective); next != "" {
		l.attach(original, mapLocation(original.url, next), nil)
	}
	return true
}

// alignOriginal is for a map whose original is a compiler's output in its turn, as those of deno bundle are.
// That shows in a file of the same name that differs, and has not been edited since the build.
func (l *loader) alignOriginal(s, generated *script) {
	if s.url == generated.url || isInstalled(s.url) || !looksLikeCode(s.url) {
		return
	}
	row := profile.Source{URL: s.url, Text: s.text.String()}
	info := l.files.stat(s.url)
	if info == nil || info.Size() == int64(len(row.Text)) {
		return
	}
	if built := l.files.stat(generated.url); built == nil || !info.ModTime().Before(built.ModTime()) {
		return
	}
	if s.unindexed = row.Text; l.alignWithFile(s, &row) {
		markGenerated(&row)
	}
	s.url = row.URL
}

// keepsPlaces reports whether ran is written, but for types that are blanked out and comments at its end.
func keepsPlaces(ran, written string) bool {
	if len(ran) < len(written) || jstext.BlankLength(ran[len(written):]) < len(ran)-len(written) {
		return false
	}
	if strings.HasPrefix(ran, written) {
		return true
	}
	for i := range len(written) {
		// A stripper may put a semicolon or a bracket among the blanks, and has blanks of several bytes.
		if c := ran[i]; c != written[i] && (written[i] == '\n' || c < 0x80 && !strings.ContainsRune(" ;()", rune(c))) {
			return false
		}
	}
	return true
}

// findSelf notes which of a map's files, if any, has the script's own name.
func (s *script) findSelf() {
	const fewFiles = 4
	if len(s.Files) > fewFiles {
		return
	}
	name := withoutParameters(s.url)
	if i := slices.IndexFunc(s.Files, func(f *File) bool { return f.URL != "" && resolve(s.mapURL, f.URL) == name }); i >= 0 {
		s.self = s.Files[i]
	}
}

// isMisnamed reports whether what a script's map leaves out would seem to be in the user's file.
func (s *script) isMisnamed() bool { return s.self != nil || needsCompiler(s.url) }
