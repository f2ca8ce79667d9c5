package sourcemap

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/jsprof/jsprof/internal/text/jstext"
	"github.com/jsprof/jsprof/profile"
)

// loader reads the maps and originals of one script.
type loader struct {
	files Files
	// imported is set when the script comes from a profile file, which anyone may have written.
	imported bool
	// size is about how much memory all that it has read takes.
	size int
}

// failure is a map that cannot be used.
type failure struct {
	mapURL string
	cause  error
}

// isRoutine reports whether the map is absent for no fault of the user's: a package leaves its
// maps out, or the comment is in mid-file, where it is an example or was bundled with a library.
func (f *failure) isRoutine(source *profile.Source) bool {
	absent := errors.Is(f.cause, fs.ErrNotExist) || errors.Is(f.cause, errRemote)
	return absent && (isInstalled(source.URL) || source.Text != "" && directive(source.Text, mapDirective) == "")
}

func notePrefix(scriptURL string) string {
	const longest = 300
	if isInline(scriptURL) || len(scriptURL) > longest {
		scriptURL = ""
	}
	return fmt.Sprintf("Positions in %s are those of generated code: ", cmp.Or(scriptURL, "a script with no file"))
}

func (f *failure) note(scriptURL string) string {
	subject := "its inline source map"
	if !isInline(f.mapURL) {
		subject = fmt.Sprintf("its source map %.300s", f.mapURL)
	}
	var predicate string
	switch {
	case errors.Is(f.cause, fs.ErrNotExist):
		predicate = "is missing; supply it with --source-maps DIR"
	case errors.Is(f.cause, errRemote):
		predicate = "is not a local file; download it and supply it with --source-maps DIR"
	case errors.Is(f.cause, errStale):
		predicate = "is stale, made for another build"
	case errors.As(f.cause, new(brokenError)):
		predicate = fmt.Sprintf("is broken (%v)", f.cause)
	default:
		cause := f.cause
		if pathErr, ok := errors.AsType[*fs.PathError](cause); ok {
			cause = pathErr.Err
		}
		predicate = fmt.Sprintf("cannot be read (%v)", cause)
	}
	return notePrefix(scriptURL) + subject + " " + predicate + "."
}

type brokenError struct{ error }

// locate fills in the map's URL and the text of a script that came without them.
// It reports whether it found the script on disk.
func (l *loader) locate(source *profile.Source) (onDisk bool) {
	if source.Text != "" {
		// A recording keeps the comment, but drops the URL of a map that it has applied.
		if source.MapURL == "" && !l.imported {
			source.MapURL = directive(source.Text, mapDirective)
		}
		return false
	}
	f, err := l.files.open(source.URL, MaxScript)
	if err != nil {
		return false
	}
	defer f.close()
	if f.mayNameMap() {
		text := f.text()
		// If the two differ, a loader compiled the file on its way in.
		if named := directive(text, mapDirective); named != "" && (source.MapURL == "" || source.MapURL == named) {
			source.Text, source.MapURL = text, named
		}
	}
	return true
}

// mapLocation returns where the map that a script names is.
func mapLocation(scriptURL, mapURL string) string {
	if isInline(mapURL) {
		return mapURL
	}
	return resolve(scriptURL, withoutQuery(mapURL))
}

// attach reads a map for s, and keeps it if it fits. starts are where a profile has the script's functions.
func (l *loader) attach(s *script, location string, starts []Position) *failure {
	m, err := l.readMap(location)
	if err != nil {
		return &failure{location, err}
	}
	if s.wrapper > 0 {
		m = &Map{Files: m.Files, DebugID: m.DebugID, size: m.size, sections: []section{{offset: Position{Column: s.wrapper}, Map: m}}}
	}
	// Many packages name a map that they do not ship, and their text is then not worth indexing.
	if s.text == nil {
		s.text = jstext.NewText(s.unindexed)
	}
	if s.Map, s.originals = m, map[*File]*script{}; s.mapURL == "" {
		s.mapURL = location
		if isInline(location) {
			s.mapURL = s.url
		}
	}
	if s.text != nil && !s.fitsText() || !l.fitsFunctions(s, starts) {
		s.Map, s.originals, s.fitting = nil, nil, nil
		return &failure{location, errStale}
	}
	l.size += m.size
	s.findSelf()
	return nil
}

func (l *loader) readMap(location string) (*Map, error) {
	var m *Map
	var err error
	if isInline(location) {
		m, err = ParseInline(location)
	} else {
		f, openErr := l.files.open(location, MaxMap)
		if openErr != nil {
			return nil, openErr
		}
		defer f.close()
		m, err = Parse(f)
	}
	if err != nil {
		return nil, brokenError{err}
	}
	return m, nil
}

func (l *loader) loadOriginal(generated *script, m Mapping, depth int) *script {
	s := &script{url: generated.url, ignored: m.File.Ignored || generated.ignored, text: jstext.NewText(m.File.Content())}
	if m.File.URL != "" {
		s.url = resolve(generated.mapURL, m.File.URL)
	}
	isHeld := s.text != nil
	if s.text == nil && m.File.URL != "" && (!l.imported || looksLikeCode(s.url)) {
		written, _ := l.files.read(s.url, maxOriginal)
		if t := jstext.NewText(written); t != nil && generated.fitsOriginal(m, t) {
			s.text, s.private = t, l.imported
		}
	}
	if s.text == nil {
		return s
	}
	l.size += len(s.text.String())
	// A bundler that was not told to read its inputs' maps leaves a chain of them.
	const maxChain = 4
	if next := directive(s.text.String(), mapDirective); next != "" && depth < maxChain {
		// Bun compiles even a bundle again, under its own name.
		isRecompiled := !isHeld && generated.text != nil && generated.text.String() != s.text.String()
		if location := mapLocation(s.url, next); location != generated.mapURL && (s.url != generated.url || isRecompiled) {
			l.attach(s, location, nil)
		}
	} else if isHeld && depth < maxChain {
		l.alignOriginal(s, generated)
	}
	return s
}

func looksLikeCode(file string) bool {
	return slices.ContainsFunc([]string{".js", ".mjs", ".cjs", ".jsx", ".ts", ".mts", ".cts", ".tsx", ".vue", ".svelte"},
		func(extension string) bool { return strings.HasSuffix(file, extension) })
}
