package codelog

import (
	"hash/maphash"
	"slices"
)

// versions lets go of the texts of scripts that a program has loaded anew, as a
// development server does. The log never says that a script has died.
type versions struct {
	// latest holds the large scripts that have no later version, and replaced the others, oldest first.
	latest, replaced []*script
	held             int
	seed             maphash.Seed
}

const (
	largeScript  = 16 << 10
	mostLatest   = 256
	mostReplaced = 16 << 20 // bytes
)

func (v *versions) add(s *script) {
	if len(s.escaped) < largeScript {
		return
	}
	if v.latest == nil {
		v.seed = maphash.MakeSeed()
	}
	s.size, s.hash = len(s.escaped), maphash.Bytes(v.seed, s.escaped)
	if at := slices.IndexFunc(v.latest, func(old *script) bool { return old.hash == s.hash }); at >= 0 {
		s.original, s.escaped = v.latest[at], nil
		s.original.copies = append(s.original.copies, s)
		return
	}
	isEarlier := func(old *script) bool {
		return old.url == s.url && s.url != "" || max(old.size-s.size, s.size-old.size) < s.size/256
	}
	if at := slices.IndexFunc(v.latest, isEarlier); at >= 0 {
		v.latest[at].used = false
		v.replaced, v.held = append(v.replaced, v.latest[at]), v.held+v.latest[at].size
		v.latest = slices.Delete(v.latest, at, at+1)
	}
	v.latest = append(v.latest[max(0, len(v.latest)-mostLatest):], s)
	for v.held > mostReplaced {
		oldest := v.replaced[0]
		v.replaced = v.replaced[1:]
		if oldest.used {
			// It still runs.
			oldest.used, v.replaced = false, append(v.replaced, oldest)
			continue
		}
		v.held -= oldest.size
		for _, s := range append(oldest.copies, oldest) {
			s.original, s.escaped, s.text, s.lines, s.released = nil, nil, "", nil, true
		}
	}
}
