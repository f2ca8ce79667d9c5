package sourcemap

import (
	"maps"
	"slices"
	"strings"

	"github.com/jsprof/jsprof/profile"
)

// bytecodeMap returns the supplied map of the Hermes bytecode that a profile ran, or nil.
// A profile does not name that file, but a map lists the address of each function, so the right one has all that ran.
func (r *rewriter) bytecodeMap(folders *Folders) *generated {
	starts := map[int32]bool{}
	for _, f := range r.Functions {
		if r.Sources[f.Source].URL == profile.URLBytecode {
			starts[f.Column-1] = true
		}
	}
	var paths []string
	if folders != nil {
		paths = slices.Concat(slices.Collect(maps.Values(folders.byName))...)
		slices.Sort(paths)
	}
	var fitting []*mapped
	for _, path := range paths {
		m := &mapped{loader: loader{files: LocalFiles, imported: true}, script: &script{url: profile.URLBytecode}}
		if m.attach(m.script, path, nil) == nil && m.hasFunctions(starts) {
			fitting = append(fitting, m)
		}
	}
	otherBuild := func(m *mapped) bool { return !slices.Equal(m.functionOffsets, fitting[0].functionOffsets) }
	prefix := notePrefix(profile.URLBytecode)
	r.Notes = slices.DeleteFunc(r.Notes, func(note string) bool { return strings.HasPrefix(note, prefix) })
	switch {
	case len(fitting) > 0 && !slices.ContainsFunc(fitting, otherBuild):
		// React Native keeps both the compiler's map, to the bundle, and the one that goes on to the files.
		return newGenerated(slices.MaxFunc(fitting, func(a, b *mapped) int { return len(a.Files) - len(b.Files) }))
	case len(fitting) > 1:
		r.Notes = append(r.Notes, prefix+"several of the supplied source maps fit it; supply only that of the build that ran.")
	case len(paths) > 0:
		r.Notes = append(r.Notes, prefix+"none of the supplied source maps is that of the Hermes build that ran.")
	default:
		r.Notes = append(r.Notes, prefix+"a column is an address in Hermes' bytecode. Supply the map from hermesc -output-source-map with --source-maps DIR.")
	}
	return nil
}

// hasFunctions reports whether a function of bytecode starts at each address.
func (m *Map) hasFunctions(addresses map[int32]bool) bool {
	for address := range addresses {
		if _, ok := slices.BinarySearch(m.functionOffsets, address); !ok {
			return false
		}
	}
	return true
}
