package walk

import (
	"slices"
	"sort"
	"time"

	"github.com/jsprof/jsprof/internal/outside/engine"
	"github.com/jsprof/jsprof/internal/outside/target"
)

// process is one program in one process: exec makes a new one.
type process struct {
	target.Target
	now     func() time.Duration
	name    string
	threads int
	regions []*region // by start, and disjoint
	last    *region
	// pruned is the number of regions when they were last pruned.
	pruned int
	// engine is nil until one is found among the regions.
	engine *engine.Process
	// engineRegion holds it, and builtins is the anonymous copy of its built-ins, if it has one.
	engineRegion, builtins *region
	// searched is set while no region has come since an engine was last looked for.
	searched bool
	// shown is set once a browser's process has run a page's script.
	shown bool
	// stale is set when reports of mappings may have been lost.
	stale bool
	// rereadDebt is when the time spent on reading mappings will have been made up for.
	rereadDebt time.Duration
	// samples counts all, and cut those whose stacks could not be followed beyond their copy. Both fade.
	samples, cut int
}

// region is executable memory.
type region struct {
	target.Mapping
	// image is nil for anonymous memory, and for a file until it is needed.
	image *image
	// bias leads from the image's addresses to the process's. V8 maps its built-ins twice, with two.
	bias uint64
}

func (p *process) regionAt(address uint64) *region {
	if r := p.builtins; r != nil && address-r.Start < r.End-r.Start {
		return r
	}
	if r := p.last; r != nil && address-r.Start < r.End-r.Start {
		return r
	}
	i := sort.Search(len(p.regions), func(i int) bool { return p.regions[i].End > address })
	if i == len(p.regions) || address < p.regions[i].Start {
		return nil
	}
	p.last = p.regions[i]
	return p.last
}

// addRegion replaces whatever the mapping covers.
func (p *process) addRegion(m target.Mapping) {
	first := sort.Search(len(p.regions), func(i int) bool { return p.regions[i].End > m.Start })
	end := first
	for end < len(p.regions) && p.regions[end].Start < m.End {
		end++
	}
	if end == first+1 && p.regions[first].Mapping == m {
		return
	}
	replacement := []*region{{Mapping: m}}
	if first < end {
		if below := *p.regions[first]; below.Start < m.Start {
			below.End = m.Start
			replacement = slices.Insert(replacement, 0, &below)
		}
		if above := *p.regions[end-1]; above.End > m.End {
			above.Start, above.Offset = m.End, above.Offset+m.End-above.Start
			replacement = append(replacement, &above)
		}
	}
	p.regions, p.last = slices.Replace(p.regions, first, end, replacement...), nil
	p.searched = p.searched && m.Path == ""
	for i := min(first+1, len(p.regions)-2); i >= max(first-1, 1); i-- {
		p.rejoin(i)
	}
}

// rejoin undoes --use-largepages, which moves the middle of Node's code into anonymous memory in place.
func (p *process) rejoin(i int) {
	if i+1 >= len(p.regions) {
		return
	}
	below, middle, above := p.regions[i-1].Mapping, p.regions[i].Mapping, p.regions[i+1].Mapping
	if middle.Path == "" && below.Path != "" && below.Path == above.Path && below.Inode == above.Inode &&
		below.End == middle.Start && middle.End == above.Start && below.Start-below.Offset == above.Start-above.Offset {
		below.End = above.End
		p.regions, p.searched = slices.Replace(p.regions, i-1, i+2, &region{Mapping: below}), false
	}
}

// prune drops what has been unmapped, which no sampler reports, each time that the list has doubled.
func (p *process) prune() {
	const few = 4096
	if len(p.regions) < max(few, 2*p.pruned) {
		return
	}
	if mappings := p.Mappings(); len(mappings) > 0 {
		p.regions = nil
		for _, m := range mappings {
			p.addRegion(m)
		}
	}
	p.pruned = len(p.regions)
}

// reread takes the mappings from /proc, for a sampler that does not report them and for reports that were lost.
func (p *process) reread() {
	mappings := p.Mappings()
	for _, m := range mappings {
		p.addRegion(m)
	}
	p.stale = false
	p.prune()
}

// findRegion is regionAt, with a look at whether the mappings have changed if there is none.
func (p *process) findRegion(address uint64) *region {
	if r := p.regionAt(address); r != nil {
		return r
	}
	// Reading holds a lock that the target needs, so it gets a small share of the
	// time: a far smaller one when it is in vain.
	const burst = 4 * time.Second
	start, share := p.now(), time.Duration(20)
	if p.rereadDebt > start+burst {
		return nil
	}
	p.reread()
	r := p.regionAt(address)
	if r == nil {
		share = 500
	}
	p.rereadDebt = max(p.rereadDebt, start) + min(share*(p.now()-start), burst/4)
	return r
}
