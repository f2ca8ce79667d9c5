// Package heapcopy gets a process's heaps as they were at one moment: by copying them during a short stop, or from a core file.
package heapcopy

import (
	"errors"
	"slices"

	"github.com/jsprof/jsprof/internal/outside/target"
	"github.com/jsprof/jsprof/internal/outside/v8/reach"
	"github.com/jsprof/jsprof/internal/outside/v8/spaces"
)

// isolate is one with its tables, which never move.
type isolate struct {
	*spaces.Isolate
	tables spaces.Tables
}

type isolates []isolate

// errCollecting means that objects may be moving, so that references cannot be followed.
var errCollecting = errors.New("it is in the middle of a garbage collection")

func find(memory target.Memory, ranges []spaces.Range) (isolates, error) {
	found, err := spaces.Find(memory, ranges)
	var all isolates
	for _, i := range found {
		// A worker that is just starting has no tables yet, and nothing of the program's.
		if tables, err := i.FindTables(); err == nil {
			all = append(all, isolate{Isolate: i, tables: tables})
		}
	}
	if err == nil && len(all) == 0 {
		err = spaces.ErrUnknown
	}
	return all, err
}

func (all isolates) collecting() bool {
	return slices.ContainsFunc(all, func(i isolate) bool { return i.Collections().Running && i.Alive() })
}

// survey lists the pages and the roots of isolates that stand still.
func (all isolates) survey(threads []target.Thread) (*reach.Heaps, error) {
	if all.collecting() {
		return nil, errCollecting
	}
	return all.list(threads)
}

func (all isolates) list(threads []target.Thread) (*reach.Heaps, error) {
	h := &reach.Heaps{Layout: all[0].Layout}
	for _, i := range all {
		if !i.Alive() {
			continue
		}
		pages, err := i.Pages()
		if err != nil {
			return nil, err
		}
		h.Pages, h.Roots = append(h.Pages, pages...), append(h.Roots, i.Roots(i.tables, threads))
	}
	if len(h.Roots) == 0 {
		return nil, errors.New("its heap is gone")
	}
	return h, nil
}
