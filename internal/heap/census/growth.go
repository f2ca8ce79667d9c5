package census

import (
	"cmp"
	"slices"
	"strings"

	"github.com/jsprof/jsprof/internal/heap/graph"
)

// Compare returns what changed between two censuses of a process, the largest growth of the program's objects first.
//
// All that holds a leak grows with it, up to the global object. So a class whose objects did not
// become more numerous is left out if a class that they hold accounts for its growth: it is in that one's path.
func Compare(before, after *Census) *Census {
	c := *after
	c.Compared, c.UsedChange, c.Stopped = true, after.Used-before.Used, before.Stopped+after.Stopped
	c.Notes = slices.Compact(slices.Sorted(slices.Values(slices.Concat(before.Notes, after.Notes))))
	gone := map[rowKey]*Row{}
	for n := range before.Rows {
		gone[before.Rows[n].key()] = &before.Rows[n]
	}
	var added int64
	for _, row := range after.Rows {
		added += max(0, row.Self-cmp.Or(gone[row.key()], &Row{}).Self)
	}
	c.Rows = nil
	var holders []Row
	for _, row := range after.Rows {
		old := cmp.Or(gone[row.key()], &Row{})
		delete(gone, row.key())
		row.CountChange, row.RetainedChange = row.Count-old.Count, row.Retained-old.Retained
		row.Incidental = false
		multiplied := row.RetainedChange <= 0 || row.followGrowth(old)
		// More than all classes gained is old memory, to which a request under way can be the only way for a moment.
		if row.RetainedChange > added+added/4+Noise {
			row.RetainedChange, multiplied = added, false
		}
		switch {
		case row.CountChange == 0 && row.RetainedChange == 0:
		case multiplied:
			c.Rows = append(c.Rows, row)
		default:
			holders = append(holders, row)
		}
	}
	for _, old := range gone {
		row := *old
		row.Count, row.Self, row.Retained, row.CountChange, row.RetainedChange = 0, 0, 0, -old.Count, -old.Retained
		c.Rows = append(c.Rows, row)
	}
	c.addHolders(holders)
	c.dropCallers()
	slices.SortFunc(c.Rows, func(a, b Row) int {
		return cmp.Or(cmp.Compare(b.RetainedChange, a.RetainedChange), cmp.Compare(b.CountChange, a.CountChange), compareNames(&a, &b))
	})
	// Code and caches grow for minutes, and must not hide a slow leak.
	const most = 10
	if n := slices.IndexFunc(c.Rows, func(r Row) bool { return r.IsProgram() }); n > 0 && c.Rows[n].RetainedChange >= max(Noise, c.Rows[0].RetainedChange/most) {
		leak := c.Rows[n]
		c.Rows = slices.Insert(slices.Delete(c.Rows, n, n+1), 0, leak)
	}
	return &c
}

// Noise is how many bytes any process moves in caches and in requests that are under way.
const Noise = 64 << 10

// followGrowth sets the path to that of the share which grew most, and reports whether that grew by gaining objects.
func (r *Row) followGrowth(old *Row) (multiplied bool) {
	was := map[shareKey]share{}
	for _, s := range old.shares {
		sum := was[s.shareKey]
		was[s.shareKey] = share{count: sum.count + s.count, retained: sum.retained + s.retained}
	}
	// linked counts the new objects that others of their class hold. All that a list gains is retained by its head.
	var most, linked int64
	for _, s := range r.shares {
		before := was[s.shareKey]
		// A shorter path can have moved objects here from another share.
		added := min(s.count-before.count, r.CountChange)
		if strings.HasPrefix(s.holder, r.Name+".") {
			linked += added
		}
		if growth := s.retained - before.retained; growth > most && s.path != nil {
			// One new object is a new holder.
			most, r.Path, multiplied = growth, s.path, added > 1 && 4*added*(s.retained/s.count) >= min(growth, r.RetainedChange)
		}
	}
	return multiplied || linked > 1 && 2*linked >= r.CountChange
}

// dropCallers leaves out Node's timers if they multiplied with a callback of the program's, which unlike them has a file and a line.
func (c *Census) dropCallers() {
	callbacks := map[string]int64{}
	for _, row := range c.Rows {
		if last := len(row.Path) - 1; row.Kind == graph.Function && last > 0 && row.File != "" && !strings.HasPrefix(row.File, "node:") {
			owner, _, _ := strings.Cut(row.Path[last-1], "._")
			callbacks[owner] = max(callbacks[owner], row.RetainedChange)
		}
	}
	c.Rows = slices.DeleteFunc(c.Rows, func(row Row) bool {
		return (row.Name == "Timeout" || row.Name == "Immediate") && row.RetainedChange > 0 && explains*callbacks[row.Name] >= row.RetainedChange
	})
}

// A row accounts for the growth of one that holds it if it has one part in this many.
const explains = 5

// addHolders adds those whose growth no other row accounts for, the innermost first.
func (c *Census) addHolders(holders []Row) {
	slices.SortFunc(holders, func(a, b Row) int {
		return cmp.Or(cmp.Compare(a.RetainedChange, b.RetainedChange), len(b.Path)-len(a.Path), compareNames(&a, &b))
	})
	// below has, for each class, the largest growth of a row whose path leads through it.
	below := map[string]int64{}
	var largest int64
	note := func(row *Row) {
		largest = max(largest, row.RetainedChange)
		for _, name := range row.Path[:max(len(row.Path)-1, 0)] {
			below[name] = max(below[name], row.RetainedChange)
			if dot := strings.LastIndexByte(name, '.'); dot > 0 {
				below[name[:dot]] = max(below[name[:dot]], row.RetainedChange)
			}
		}
	}
	for n := range c.Rows {
		note(&c.Rows[n])
	}
	for _, row := range holders {
		// An object can dominate what the shortest path reaches without it, as a closure does its module's variables.
		explained := below[row.Name]
		if 4*row.Self < row.RetainedChange {
			explained = largest
		}
		if explains*explained < row.RetainedChange {
			c.Rows = append(c.Rows, row)
			note(&row)
		}
	}
}
