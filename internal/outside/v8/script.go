package v8

import (
	"time"

	"github.com/jsprof/jsprof/internal/outside/site"
	"github.com/jsprof/jsprof/internal/text/jstext"
	"github.com/jsprof/jsprof/profile"
)

type script struct {
	*site.Script
	id            int32
	eval, wrapped bool
	// names says that the text may set a displayName.
	names bool
	// disabled holds the functions that were reported as never to be optimized.
	disabled map[int32]bool
	// renamed holds the name that all closures of a function have been seen with, if that is not
	// its own, or severalNames.
	renamed map[int32]string
	usedAt  time.Duration
}

// scriptOf returns a shared function's Script, or zero for a built-in.
func (i *Isolate) scriptOf(shared object) object {
	s := i.field(shared, i.sharedScript)
	if i.typeOf(s) == i.types.debugInfo {
		s = i.field(s, debugInfoScript)
	}
	return i.as(s, i.types.script)
}

// script reads a Script, once for each id.
func (i *Isolate) script(o object) *script {
	id := i.field(o, scriptID).smi()
	s := i.scripts[id]
	if s == nil {
		source := i.field(o, scriptSource)
		text, ok := i.text(source, maxSource)
		// A string that is being moved can be read a moment later. Some kinds never can.
		const attempts = 8
		if !ok && i.unreadable < attempts {
			i.unreadable++
			return nil
		}
		i.unreadable = 0
		mapURL, _ := i.text(i.field(o, scriptMapURL), maxURL)
		origin := i.typeOf(i.field(o, scriptOrigin))
		s = &script{id: id, eval: origin == i.types.shared, wrapped: origin == i.types.fixedArray, names: mentionsDisplayName(text)}
		s.Script = &site.Script{Text: text, Files: i.process.Files, Source: profile.Source{
			URL:          scriptURL(i.name(i.field(o, scriptName)), i.name(i.field(o, scriptSourceURL))),
			LineOffset:   i.field(o, scriptLineOffset).smi(),
			ColumnOffset: i.field(o, scriptColumnOffset).smi(),
			MapURL:       mapURL.String(),
		}}
		i.scripts[id] = s
	}
	s.usedAt = i.changedAt
	return s
}

func scriptURL(name, sourceURL string) string {
	// Node gives this name to a vm script that has none.
	if sourceURL != "" && (name == "" || name == "evalmachine.<anonymous>") {
		name = sourceURL
	}
	return jstext.LocalPath(name)
}

// dropUnusedScripts keeps memory flat while a program makes ever new scripts.
// One that turns up again is read again.
func (i *Isolate) dropUnusedScripts() {
	const keep = 10 * time.Second
	var latest time.Duration
	for _, s := range i.scripts {
		latest = max(latest, s.usedAt)
	}
	for id, s := range i.scripts {
		if latest-s.usedAt > keep {
			delete(i.scripts, id)
		}
	}
}
