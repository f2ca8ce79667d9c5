// Package sink is where every sampler's output meets: it holds the profile
// being built, completes new rows, and hands them to a store.
package sink

import (
	"io/fs"

	"github.com/jsprof/jsprof/internal/share"
	"github.com/jsprof/jsprof/internal/sourcemap"
	"github.com/jsprof/jsprof/profile"
)

// Files opens a file that a profiled process named, as that process would see it.
type Files = sourcemap.Files

// Store keeps what a recording has gathered.
type Store interface {
	// Save takes the table rows added since the last call and all of p's samples and
	// markers, which are cleared afterwards. If it returns restart, the next call
	// has a new profile with empty tables.
	Save(p *profile.Profile) (restart bool, err error)
}

// Recording is a profile on its way to a store. It is not safe for concurrent use.
type Recording struct {
	// Met, if set, is told of each new script and of the files of its process.
	Met func(*profile.Source, func(path string) (fs.File, error))

	builder *profile.Builder
	store   Store
	maps    sourcemap.Live
}

// New starts a recording. Until the first Flush, a sampler may still complete meta through the builder.
func New(meta profile.Meta, store Store) *Recording {
	return &Recording{builder: profile.NewBuilder(meta), store: store}
}

// Builder returns the builder to add rows to. After a Flush it may be another
// one, in which earlier ids mean nothing.
func (r *Recording) Builder() *profile.Builder { return r.builder }

// AddSource adds a script whose source map and package are to be looked up in files.
func (r *Recording) AddSource(source profile.Source, files Files) profile.SourceID {
	if source.Origin == profile.OriginUnknown {
		source.Origin = share.OriginOf(&source, files)
	}
	known := len(r.builder.Sources)
	id := r.builder.Source(source)
	if int(id) >= known {
		r.maps.Add(id, files)
		if r.Met != nil {
			r.Met(&source, files)
		}
	}
	return id
}

// Flush saves what was added. Samplers call it at least once a second, and at their end.
// It rewrites the frames of scripts that have source maps, so a sampler must not read those back.
func (r *Recording) Flush() error {
	r.maps.Update(r.builder.Profile)
	restart, err := r.store.Save(r.builder.Profile)
	if restart {
		r.builder = profile.NewBuilder(r.builder.Meta)
	} else {
		r.builder.ClearEvents()
	}
	return err
}

// ExpectEnd lets a store do now what it would else do at the end, since little more is likely to come.
func (r *Recording) ExpectEnd() {
	if store, ok := r.store.(interface{ ExpectEnd() }); ok {
		store.ExpectEnd()
	}
}
