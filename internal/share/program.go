package share

import (
	"hash/maphash"
	"path/filepath"
	"slices"
	"strings"

	"github.com/jsprof/jsprof/profile"
)

// program is what is known of the profiled program's files.
type program struct {
	// Local allows opening, as the present user, the files that a profile names.
	Local bool

	literals literals
	// judged is set if the origins of its scripts are known, and here if its files can be read.
	judged, here bool
	// embedded is set if package host made the profile.
	embedded bool
	// hasFiles is set if any script has a name.
	hasFiles bool
	// What it runs on: a runtime for servers, which may be Deno, or a browser.
	server, deno, browser bool
	// texts has the URLs whose text is among the literals, and false for one that was looked for in vain.
	texts    map[string]bool
	learned  map[uint64]bool // by a hash of the text
	unpacked map[profile.PackedText]bool
	// wasmPaths are folders and files in which its Wasm modules may be; false once they were read.
	wasmPaths map[string]bool
}

// Meet reads the files that go with a new script, as its process sees them.
func (g *program) Meet(s *profile.Source, open opener) {
	if g.Local || open == nil || !isAbsolute(s.URL) || s.Origin != profile.OriginStatic && s.Origin != profile.OriginChanged {
		return
	}
	g.start()
	g.here = true
	text := s.Text
	if text == "" || s.Origin == profile.OriginChanged {
		text = readScript(open, s.URL)
	}
	for _, path := range g.learn(s.URL, text) {
		g.literals.addModule(readFile(open, path))
	}
}

// Learn reads the literals of scripts whose text is about to be let go, and completes their origins.
func (g *program) Learn(p *profile.Profile) {
	if !slices.ContainsFunc(p.Sources, func(s profile.Source) bool { return s.Text != "" }) {
		return
	}
	g.observe(p)
	for i := range p.Sources {
		if s := &p.Sources[i]; s.Text != "" {
			if s.Origin = g.originOf(s); isTrusted(s.Origin) {
				g.learn(s.URL, s.Text)
			}
		}
	}
}

// observe finds out what sort of program p is of, and where its files are.
func (g *program) observe(p *profile.Profile) {
	g.start()
	for i := range p.Sources {
		s := &p.Sources[i]
		// Installed packages lie at the same paths on many machines.
		g.here = g.here || g.Local && !strings.Contains(s.URL, "node_modules") && s.Origin != profile.OriginRunTime && existsHere(s.URL)
		g.judged = g.judged || g.here || s.Origin != profile.OriginUnknown && (isAbsolute(s.URL) || scheme(s.URL) == "node")
		g.hasFiles = g.hasFiles || s.URL != ""
		g.server = g.server || strings.HasPrefix(s.URL, "node:internal/")
		g.deno = g.deno || scheme(s.URL) == "ext"
		g.browser = g.browser || strings.HasPrefix(s.URL, "node:electron")
	}
	g.embedded = p.Meta.Sampler == "embedded" || p.Meta.Sampler == "trace"
	g.server = g.server || p.Meta.Sampler == "cpuprofile"
	for _, t := range p.Threads {
		name := strings.ToLower(t.Process)
		g.server, g.deno = g.server || isServer(name), g.deno || name == "deno"
		g.browser = g.browser || strings.Contains(name, "chrom") || strings.Contains(name, "firefox") || strings.Contains(name, "electron")
	}
	// Bun's log of code names no scripts, so the one that it was started with is all there is to go by.
	if runtime, script, _ := strings.Cut(p.Meta.Program, " "); runtime == "bun" && g.Local && !g.judged {
		path, _ := filepath.Abs(script) // without a path nothing is learned
		g.judged, g.here = true, existsHere(path)
		g.learn(path, readScript(openLocal, path))
	}
}

func isServer(process string) bool { return process == "node" || process == "bun" || process == "deno" }

// loadsURL reports whether the runtime can have fetched a remote script. If not, the program gave that name to package vm.
func (g *program) loadsURL(s *profile.Source) bool {
	mayBeModule := s.Text == "" || strings.Contains(s.Text, "export") || strings.Contains(s.Text, "import")
	return !g.judged || !g.server || g.browser || g.deno && mayBeModule
}

func (g *program) start() {
	// A program that keeps writing new files must not fill the memory. Names are hidden until their script is seen again.
	const mostLiterals = 2 << 20
	if g.texts == nil || len(g.literals.hashes) > mostLiterals {
		g.literals, g.learned = newLiterals(), map[uint64]bool{}
	}
	if g.texts == nil {
		g.texts, g.unpacked, g.wasmPaths = map[string]bool{}, map[profile.PackedText]bool{}, map[string]bool{".": g.Local}
	}
}

// learn adds the literals of a script, and returns where the Wasm files that it names may be.
func (g *program) learn(url, text string) (wasmPaths []string) {
	g.texts[url] = g.texts[url] || text != ""
	hash := maphash.String(g.literals.seed, text)
	if g.learned[hash] {
		return nil
	}
	g.learned[hash] = true
	named := g.literals.addScript(text)
	if !isAbsolute(url) {
		return nil
	}
	folder := filepath.Dir(pathOf(url))
	for _, name := range named {
		base := filepath.Base(name[strings.LastIndexByte(name, '}')+1:]) // as in `${__dirname}/a.wasm`
		wasmPaths = append(wasmPaths, strings.Clone(name), filepath.Join(folder, name), filepath.Join(folder, base), filepath.Join(folder, "..", base))
	}
	slices.Sort(wasmPaths)
	wasmPaths = slices.Compact(wasmPaths)
	for _, path := range append(wasmPaths, folder) {
		if _, known := g.wasmPaths[path]; !known && g.Local {
			g.wasmPaths[path] = true
		}
	}
	return wasmPaths
}

// learnPacked learns one of many versions of a script, which is worth its time only for a name that the others lack.
func (g *program) learnPacked(s *profile.Source, origin profile.Origin) bool {
	if s.Packed == nil || !isTrusted(origin) || g.unpacked[s.Packed] {
		return false
	}
	g.unpacked[s.Packed] = true
	g.learn(s.URL, s.Content())
	return true
}

// survey returns the origin of each script, and learns the literals of those that are files.
func (g *program) survey(p *profile.Profile) []profile.Origin {
	g.observe(p)
	sources := p.Sources
	origins := make([]profile.Origin, len(sources))
	for i := 1; i < len(sources); i++ {
		s := &sources[i]
		origins[i] = g.originOf(s)
		_, tried := g.texts[s.URL]
		switch {
		case origins[i] == profile.OriginRunTime:
		case origins[i] != profile.OriginChanged && s.Text != "":
			g.learn(s.URL, s.Text)
		case g.Local && g.here && !tried:
			g.learn(s.URL, readScript(openLocal, s.URL))
		}
	}
	return origins
}

func (g *program) originOf(s *profile.Source) profile.Origin {
	// A text under a URL such as webpack://app/a.ts, which it does not give itself, is from a source map.
	mapped := s.Text != "" && scheme(s.URL) != ""
	switch {
	case s.Origin != profile.OriginUnknown:
		return s.Origin
	case isRemote(s.URL) && !g.loadsURL(s):
		return profile.OriginRunTime
	case !g.hasFiles:
		return profile.OriginUnknown // the profiler tells no URLs
	case g.Local && g.here && !mapped:
		return OriginOf(s, openLocal)
	case namesItself(s):
		return profile.OriginRunTime
	default:
		return originByName(s)
	}
}
