package jsc

import (
	"io"
	"path"
	"strings"

	"github.com/jsprof/jsprof/internal/outside/jsc/bunmap"
	"github.com/jsprof/jsprof/internal/outside/target"
	"github.com/jsprof/jsprof/internal/text/bunexe"
	"github.com/jsprof/jsprof/profile"
)

// findMap gives a file the source map that Bun made when it compiled it, as it does with plain JavaScript too.
func (t *thread) findMap(s *script) {
	const untouched = "// @bun"
	if !strings.HasPrefix(s.url, "/") {
		return
	}
	url, binary, files := s.Source.URL, t.binary, t.process.Files
	if bunexe.IsEmbedded(url) {
		s.MakeMap = func() string { return binary.embeddedMap(url, files) }
	} else if blob := t.savedMap(s.provider, s.url); blob != nil {
		s.MakeMap = func() string { return bunmap.URL(blob, []bunmap.File{{Path: url}}) }
	} else if !strings.Contains(s.part(0, 256), untouched) {
		s.Source.URL += profile.GeneratedMark
	}
}

// embeddedMap returns that of a bundle in an executable, or "". It does not read the process.
func (b *Binary) embeddedMap(bundle string, open target.Files) string {
	program := b.embedded()
	m := program.Map(bundle)
	if bunmap.Size(m.Mappings) == 0 {
		return ""
	}
	files := make([]bunmap.File, len(m.Files))
	for i, name := range m.Files {
		text, _ := program.Text(name)
		files[i] = bunmap.File{Path: name, Text: &text}
		// The program may still be where it was built.
		for _, folder := range []string{b.folder, path.Dir(b.folder)} {
			if local := path.Join(folder, name); holds(open, local, text) {
				files[i].Path = local
			}
		}
	}
	return bunmap.URL(m.Mappings, files)
}

func holds(open target.Files, path, text string) bool {
	file, err := open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	content, _ := io.ReadAll(io.LimitReader(file, int64(len(text))+1))
	return string(content) == text
}

// savedMap looks a path up in the table of a provider's VirtualMachine. Collisions take the next slot.
func (m memory) savedMap(provider uint64, path string) []byte {
	const mostSlots, farthest = 1 << 24, 256
	l := &m.Maps
	machine := m.pointer(provider, l.Machine)
	slots, count := m.pointer(machine, l.Table), m.number(machine, l.Table+8)
	if l.Stride == 0 || count > mostSlots {
		return nil
	}
	hash := bunmap.Hash(path)
	for n := range min(count, farthest) {
		if slot := slots + (hash+n)%count*l.Stride; m.field(slot, l.Key) == hash {
			return m.mapAt(m.field(slot, l.Value))
		}
	}
	return nil
}

// mapAt copies a map. The pointer may have a tag in its high bits.
func (m memory) mapAt(pointer uint64) []byte {
	at := pointer & (1<<addressBits - 1)
	// Once a stack trace has needed the map, it leads to a record that points to the map.
	for _, at := range [...]uint64{at, m.pointer(at, m.Maps.Traced)} {
		if size := bunmap.Size(m.Bytes(at, bunmap.HeaderSize)); size > 0 {
			return m.Bytes(at, size)
		}
	}
	return nil
}
