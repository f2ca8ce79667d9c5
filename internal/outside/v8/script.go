package v8

import (
	"bytes"
	"cmp"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/jsprof/jsprof/internal/outside/site"
	"github.com/jsprof/jsprof/internal/outside/v8/calibrate"
	"github.com/jsprof/jsprof/internal/outside/v8/heap"
	"github.com/jsprof/jsprof/internal/text/jstext"
	"github.com/jsprof/jsprof/profile"
)

// script is a Script. Its id is never used again, so what is known of it outlives collections.
type script struct {
	*site.Script
	id            int32
	eval, wrapped bool
	// names says that the text may set a displayName.
	names bool
	// functions are by function_literal_id.
	functions map[int32]*identity
	size      int
	// realm is the one in which any of its functions was last seen.
	realm uint32
	// twin is nil where bytecode has its own positions.
	twin *twinScript
	// usedAt is the time of the trim after which the script was last looked up.
	usedAt time.Duration
}

// scripts holds an isolate's.
type scripts struct {
	byID map[int32]*script
	// added is the size of those that were read since trimmedAt.
	added     int
	trimmedAt time.Duration
}

// keptBytes is how much text of scripts that have not run of late is kept, and how much may be added between trims.
const keptBytes = 8 << 20

// trim keeps memory flat while a program makes ever new scripts. One that turns up again is read again.
func (all *scripts) trim(now time.Duration) {
	const keepFor = 10 * time.Second
	newestFirst := slices.SortedFunc(maps.Values(all.byID), func(a, b *script) int { return cmp.Or(cmp.Compare(b.usedAt, a.usedAt), cmp.Compare(b.id, a.id)) })
	size := 0
	for _, s := range newestFirst {
		// What ran since the last trim stays, however large it is and however long ago that was.
		if s.usedAt == all.trimmedAt {
			continue
		}
		size += s.size
		if now-s.usedAt > keepFor || size > keptBytes {
			delete(all.byID, s.id)
		}
	}
	all.added, all.trimmedAt = 0, now
}

// scriptOf returns a shared function's Script, or zero for a built-in.
func (c *catalog) scriptOf(shared heap.Value) heap.Value {
	s := c.Field(shared, c.sharedScript)
	if c.TypeOf(s) == c.types.debugInfo {
		s = c.Field(s, debugInfoScript)
	}
	return c.As(s, c.types.script)
}

// script returns a Script, which is read once. It is nil if that cannot be done now.
func (c *catalog) script(o heap.Value) *script {
	i, id := c.isolate, c.Field(o, c.scriptID).Smi()
	s := i.scripts.byID[id]
	// A script that a collection has just freed still looks sound, while its strings may be others by now.
	if s == nil && !i.sawCollection() {
		s = c.readScript(o, id)
		if s != nil {
			i.scripts.byID[id], i.scripts.added = s, i.scripts.added+s.size
			i.learnt(func() { delete(i.scripts.byID, id) })
		}
	}
	if s != nil {
		s.usedAt = i.scripts.trimmedAt
	}
	return s
}

func (c *catalog) readScript(o heap.Value, id int32) *script {
	failures := c.Memory.Failures
	// This is undefined, the function that called eval, or a wrapper's parameters. Only those are young, and may have moved on.
	origin := c.TypeOf(c.Field(o, c.scriptOrigin))
	eval := origin == c.types.shared
	source := profile.Source{LineOffset: c.Field(o, c.scriptLineOffset).Smi(), ColumnOffset: c.Field(o, c.scriptColumnOffset).Smi()}
	sound := c.Memory.Failures == failures && id != 0
	read := func(field uint64, limit int) site.Text {
		if !sound {
			return site.Text{}
		}
		text, err := c.Text(o.Slot(field), limit)
		sound = !errors.Is(err, heap.ErrMoved)
		return text
	}
	// An inline source map is a URL.
	const longest = 256 << 20
	name := read(c.scriptName, heap.MaxName).String()
	source.URL = scriptURL(name, read(c.scriptSourceURL, heap.MaxName).String())
	// Its modules are deployed, though their names lead to no file. Code from eval has no name.
	if name != "" && c.Runtime() == calibrate.Workerd {
		source.Origin = profile.OriginStatic
	}
	source.MapURL = read(c.scriptMapURL, longest).String()
	text := read(c.scriptSource, longest)
	if !sound || c.Field(o, c.scriptID).Smi() != id {
		return nil
	}
	// Deno imports a CommonJS file through a module of its own making, which has the file's name.
	if bytes.HasPrefix(text.Bytes, []byte("import { createRequire as __internalCreateRequire")) {
		source.URL += profile.GeneratedMark
	}
	s := &script{
		Script: &site.Script{Source: source, Text: text, Files: c.isolate.process.Files},
		id:     id, eval: eval, wrapped: !eval && origin != c.OddballType, names: text.Contains(".displayName"),
		functions: map[int32]*identity{}, size: len(text.Bytes) + len(source.MapURL),
	}
	if c.isolate.twins != nil {
		s.twin = c.twinOf(o, s)
	}
	return s
}

// constant implements [heap.Heap.Constant]. Each worker and each process loads the runtime's
// own scripts from the binary, and copying them again would be most of what a short one costs.
func (i *isolate) constant(address uint64, size int) []byte {
	const shortest = 1 << 10
	at := address - i.process.Bias
	if size < shortest || !i.file.IsConstant(at, uint64(size)) {
		return nil
	}
	if len(i.texts[at]) != size {
		// It is taken from the file, so that no process can give its own bytes to the others.
		text := i.file.Bytes(at, uint64(size))
		const compared = 64
		if len(text) != size || !bytes.Equal(text[:compared], i.process.Memory.Bytes(address, compared)) || i.textBytes+size > keptBytes {
			return nil
		}
		if i.texts == nil {
			i.texts = map[uint64][]byte{}
		}
		i.texts[at], i.textBytes = bytes.Clone(text), i.textBytes+size
	}
	return i.texts[at]
}

func scriptURL(name, sourceURL string) string {
	// Node gives this name to a vm script that has none.
	if sourceURL != "" && (name == "" || name == "evalmachine.<anonymous>") {
		name = sourceURL
	}
	return jstext.LocalPath(name)
}
