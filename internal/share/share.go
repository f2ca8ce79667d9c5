// Package share takes out of a profile all that its program made at run time, where
// its secrets are. Every export, upload and page of Markdown passes through here.
//
// A name is shown if the program's files spell it out. What cannot be checked, as in
// a file from another tool and machine, is judged by its form alone.
package share

import (
	"fmt"
	"hash/fnv"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/jsprof/jsprof/profile"
)

// Note tells the reader of a profile in which something was hidden.
const Note = "Names and patterns that the program made at run time are hidden, since they may hold secrets; --with-sources shows them."

// Profile returns a profile that is safe to share and holds no source text. It keeps the ids of p, and shares its other tables.
func Profile(p *profile.Profile) *profile.Profile { return new(Rule).applyWithNote(p) }

// Quotable is [Profile] for a report that quotes lines: the program's files keep their text.
func Quotable(p *profile.Profile) *profile.Profile {
	return (&Rule{keepText: true}).applyWithNote(p)
}

// Rule serves a recording that is shared piece by piece, and whose texts are let go
// on the way. The zero value is ready for use, and opens no file by itself.
type Rule struct {
	// Hid is set once something was hidden.
	Hid bool

	keepText bool
	program
}

func (r *Rule) applyWithNote(p *profile.Profile) *profile.Profile {
	r.Local = true
	out := r.Apply(p)
	out.Notes = slices.Compact(out.Notes)
	if r.Hid && !slices.Contains(out.Notes, Note) {
		out.Notes = append(out.Notes, Note)
	}
	return out
}

// Apply is [Profile], and adds no note. Each table keeps its length.
func (r *Rule) Apply(p *profile.Profile) *profile.Profile {
	origins := r.survey(p)
	out := *p
	out.Meta.Program = cleanURLs(p.Meta.Program)
	out.Sources = slices.Clone(p.Sources)
	for i := range out.Sources {
		r.source(&out.Sources[i], origins[i])
	}
	out.Functions = slices.Clone(p.Functions)
	for i := range out.Functions {
		f := &out.Functions[i]
		f.Name = r.functionName(f, &p.Sources[f.Source], origins[f.Source])
	}
	out.Threads = slices.Clone(p.Threads)
	for i := range out.Threads {
		r.thread(&out.Threads[i])
	}
	out.Markers = slices.Clone(p.Markers)
	for i := range out.Markers {
		r.marker(&out.Markers[i])
	}
	out.AttrSets = slices.Clone(p.AttrSets)
	for i, set := range out.AttrSets {
		out.AttrSets[i] = r.attrs(set)
	}
	out.Notes = slices.Clone(p.Notes)
	for i, note := range out.Notes {
		out.Notes[i] = cleanNote(note, p.Sources, origins)
	}
	return &out
}

const hiddenPrefix = "(hidden "

// hide returns a name that is the same wherever text is hidden. Its 16 bits tell
// the rows of one profile apart, and are too few to find a token by.
func (r *Rule) hide(text string) string {
	if len(text) == len(hiddenPrefix+"0000)") && strings.HasPrefix(text, hiddenPrefix) {
		return text
	}
	r.Hid = true
	hash := fnv.New32a()
	hash.Write([]byte(text))
	return fmt.Sprintf("%s%04x)", hiddenPrefix, uint16(hash.Sum32()>>16^hash.Sum32()))
}

func (r *Rule) ifSpelled(text string) string {
	if text == "" || r.literals.has(text) {
		return text
	}
	return r.hide(text)
}

// unnamedScripts are what runtimes call a script that has no name.
var unnamedScripts = []string{
	"", "evalmachine.<anonymous>", "[eval]", "[eval]-wrapper", "[stdin]", "[stdin]-wrapper", "[worker eval]", "[worker eval]-wrapper", "<eval>", "<anonymous>",
}

func (r *Rule) source(s *profile.Source, origin profile.Origin) {
	if !isTrusted(origin) || !r.keepText {
		s.Text, s.Packed = "", nil
	}
	s.MapURL = ""
	if origin != profile.OriginUnknown {
		s.Origin = origin
	}
	switch clean := cleanURL(s.URL); {
	case isWasmURL(s.URL):
		s.URL = r.wasmURL(s.URL)
	case origin != profile.OriginRunTime, slices.Contains(unnamedScripts, s.URL), r.literals.has(s.URL), r.literals.has(clean):
		s.URL = clean
	case isDerivedURL(s.URL):
		// Firefox names code from eval after the script that called it.
		s.URL = clean
	default:
		s.URL, s.Package = r.hide(s.URL), ""
	}
}

const regexpPrefix = "RegExp: "

func (r *Rule) functionName(f *profile.Function, in *profile.Source, origin profile.Origin) string {
	if pattern, ok := patternOf(f); ok {
		if pattern == profile.NameUnknown || r.literals.hasPattern(pattern) {
			return f.Name
		}
		return regexpPrefix + r.hide(pattern)
	}
	shown := true
	switch {
	case f.Kind == profile.KindWasm && !strings.Contains(f.Name, wasmFunction):
		shown = f.Internal || isRemote(in.URL) || r.showsWasm(f.Name)
	case strings.Contains(f.Name, wasmFunction):
		module, name, _ := strings.Cut(strings.TrimSuffix(f.Name, "]"), wasmFunction)
		shown = (module == "<?>" || r.showsWasm(module)) && r.showsWasm(name)
	case r.judged && strings.HasPrefix(f.Name, "bound "), f.Kind == profile.KindJS && r.canCheck(f, in, origin):
		shown = r.literals.hasName(f.Name) || r.learnPacked(in, origin) && r.literals.hasName(f.Name)
	}
	if !shown {
		return r.hide(f.Name)
	}
	return cleanURLs(f.Name)
}

// patternOf returns the pattern of a regular expression, which JavaScriptCore names as /pattern/flags.
func patternOf(f *profile.Function) (pattern string, ok bool) {
	end := strings.LastIndexByte(f.Name, '/')
	if f.Source == 0 && end > 0 && f.Name[0] == '/' && strings.Trim(f.Name[end+1:], "dgimsuvy") == "" && f.Kind != profile.KindNative {
		return f.Name[1:end], true
	}
	pattern, ok = strings.CutPrefix(f.Name, regexpPrefix)
	return pattern, ok || f.Kind == profile.KindRegExp
}

// canCheck reports whether a function's name must be among the literals, if it is not made at run time.
func (r *Rule) canCheck(f *profile.Function, in *profile.Source, origin profile.Origin) bool {
	switch {
	case f.Source == 0:
		// Some formats have no scripts at all. In the others, this is code from eval.
		return r.judged || r.embedded && r.hasFiles
	case origin == profile.OriginChanged, origin == profile.OriginRunTime:
		return true
	default:
		return r.texts[in.URL] || in.Packed != nil
	}
}

// runtimeThreads matches what runtimes, and libraries that they often load, call their threads. Linux cuts names at 15 bytes.
var runtimeThreads = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(main|MainThread|node-MainThread|[Ww]orker|WorkerThread|node|deno|bun|\(kernel\)|\(not sampled\)|` +
		`V8 ?(Default)?Worker?|node-V8Worker|libuv-worker|DelayedTaskSche|SignalInspector|InspectorIo|TraceEventsAgen|iou-(sqp|wrk)|` +
		`tokio-(runtime-w|rt-worker)|rayon|rolldown-worker|Bun Pool|HeapHelper|JITWorker|HTTP Client|File Watcher|` +
		`Cr(Renderer|Browser|Gpu|Utility)Main|(Dedicated|Shared|Service)Worker( thread)?|ThreadPool(Fore|Back|Serv)[A-Za-z]*|Compositor|GeckoMain|DOM Worker)[ #-]*[0-9]{0,7}$`)
})

// thread hides the name of a worker and process.title, which other threads may inherit.
func (r *Rule) thread(t *profile.Thread) {
	t.Process = cleanURLs(t.Process)
	if !r.judged && !isServer(t.Process) || strings.HasPrefix(t.Process, t.Name) || runtimeThreads().MatchString(t.Name) {
		t.Name = cleanURLs(t.Name)
		return
	}
	t.Name = r.ifSpelled(t.Name)
}

func (r *Rule) marker(m *profile.Marker) {
	switch m.Kind {
	case profile.MarkerUser, profile.MarkerProfile:
		m.Name, m.Detail = r.ifSpelled(m.Name), r.ifSpelled(m.Detail)
	case profile.MarkerEvent:
		// The name is the engine's, but the detail may be a line of a log or an element's id.
		m.Name, m.Detail = cleanURLs(m.Name), r.ifSpelled(m.Detail)
		if r.embedded {
			// A host passes on what performance.mark is given.
			m.Name = r.ifSpelled(m.Name)
		}
	default:
		m.Name, m.Detail = cleanURLs(m.Name), cleanURLs(m.Detail)
	}
}

// attrs keeps labels, which are given in order to be exported. Those that jsprof has read from the heap are checked.
func (r *Rule) attrs(set []profile.Attr) []profile.Attr {
	set = slices.Clone(set)
	for i := range set {
		switch a := &set[i]; {
		case a.Key == profile.AttrTitle:
			a.Value = r.ifSpelled(a.Value)
		case a.Key == profile.AttrRoute && r.judged:
			a.Value = r.route(a.Value)
		case a.Key == profile.AttrSpanName && r.judged:
			a.Value = r.spanName(a.Value)
		default:
			a.Value = cleanURLs(a.Value)
		}
	}
	return set
}

const hiddenScriptNote = "A note about a script that was made at run time, or about its source map, is left out."

// cleanNote replaces a note that names a script made at run time, or the map of one.
func cleanNote(note string, sources []profile.Source, origins []profile.Origin) string {
	for i := range sources {
		s := &sources[i]
		mentionsMap := s.MapURL != "" && strings.Contains(note, "source map")
		switch origins[i] {
		case profile.OriginRunTime:
			if mentions(note, s.URL) || mentionsMap && !namesOther(note, sources, origins) {
				return hiddenScriptNote
			}
		case profile.OriginChanged:
			if mentionsMap && mentions(note, s.URL) {
				return hiddenScriptNote
			}
		default:
			if clean := cleanURL(s.URL); clean != s.URL {
				note = strings.ReplaceAll(note, s.URL, clean)
			}
		}
	}
	return cleanURLs(note)
}

// mentions allows for a note that cuts a long URL.
func mentions(note, url string) bool {
	url = strings.TrimSuffix(url, profile.GeneratedMark)
	return url != "" && strings.Contains(note, url[:min(len(url), 100)])
}

// namesOther reports whether a note is about one of the program's own scripts.
func namesOther(note string, sources []profile.Source, origins []profile.Origin) bool {
	for i := range sources {
		if sources[i].URL != "" && origins[i] != profile.OriginRunTime && strings.Contains(note, " "+sources[i].URL+" ") {
			return true
		}
	}
	return false
}
