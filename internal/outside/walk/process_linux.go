package walk

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"sort"
	"time"

	"github.com/jsprof/jsprof/internal/outside/sampler"
	"github.com/jsprof/jsprof/internal/outside/v8"
	"github.com/jsprof/jsprof/internal/system/proc"
)

// process is one program in one process: exec makes a new one.
type process struct {
	pid     proc.PID
	name    string
	threads int
	regions []*region // by start, and disjoint
	last    *region
	// pruned is the number of regions when they were last pruned.
	pruned int
	// engine is nil until V8 is found among the regions.
	engine *v8.Process
	// engineRegion holds it, and builtins is the anonymous copy of its built-ins, if it has one.
	engineRegion, builtins *region
	// searched is set while no region has come since V8 was last looked for.
	searched bool
	// stale is set when reports of mappings may have been lost.
	stale bool
	// rereadDebt is when the time spent on reading mappings will have been made up for.
	rereadDebt time.Duration
}

// region is executable memory.
type region struct {
	proc.Mapping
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
func (p *process) addRegion(m proc.Mapping) {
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
	if mappings, _ := p.pid.Mappings(); len(mappings) > 0 {
		p.regions = nil
		for _, m := range mappings {
			p.addRegion(m)
		}
	}
	p.pruned = len(p.regions)
}

// reread takes the mappings from /proc, for a sampler that does not report them and for reports that were lost.
func (p *process) reread() {
	mappings, _ := p.pid.Mappings()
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
	start, share := sampler.Now(), time.Duration(20)
	if p.rereadDebt > start+burst {
		return nil
	}
	p.reread()
	r := p.regionAt(address)
	if r == nil {
		share = 500
	}
	p.rereadDebt = max(p.rereadDebt, start) + min(share*(sampler.Now()-start), burst/4)
	return r
}

// isCode reports whether an address is in V8's built-ins or in generated code. If
// that is expected, it is worth a look at whether the mappings have changed.
func (r *Resolver) isCode(p *process, address uint64, expected bool) bool {
	if expected && r.PollsMappings && address > 1<<32 && address < 1<<48 {
		p.findRegion(address)
	}
	region := p.regionAt(address)
	if region == nil || region.Path == "" {
		return region != nil
	}
	r.load(p, region)
	return region.image.engine != nil && region.image.engine.IsBuiltin(address-region.bias)
}

// load gives a region of a file its image.
func (r *Resolver) load(p *process, region *region) {
	if region.image != nil {
		return
	}
	key := imageKey{region.Device, region.Inode, region.Path}
	if region.image = r.images[key]; region.image == nil {
		region.image = loadImage(p.pid, region.Mapping)
		// Another process may have better luck with a file that could not be opened.
		if region.image.file != nil {
			r.dropUnusedImages()
			r.images[key] = region.image
		}
	}
	region.bias = region.Start - region.Offset
	if file := region.image.file; file != nil {
		if address, ok := file.AddressOf(region.Offset); ok {
			region.bias = region.Start - address
		}
	}
}

func (r *Resolver) dropUnusedImages() {
	const plenty = 128
	if len(r.images) < plenty {
		return
	}
	clear(r.images)
	for _, p := range r.processes {
		for _, region := range p.regions {
			if region.image != nil && region.image.file != nil {
				r.images[imageKey{region.Device, region.Inode, region.Path}] = region.image
			}
		}
	}
}

// ErrNoEngine means that a process has no V8 with debug constants, as Node.js has.
var ErrNoEngine = errors.New("no Node.js in this process")

// findEngine looks for V8 in all of a process's files, unless it has already.
func (r *Resolver) findEngine(p *process) error {
	if p.engine != nil {
		return nil
	}
	problem := ErrNoEngine
	if p.searched {
		return problem
	}
	p.searched = true
	// The copy of the built-ins is small, so this finds the real thing, where the data lies too.
	const smallestEngine = 8 << 20
	for _, region := range p.regions {
		if region.Path == "" || region.End-region.Start < smallestEngine {
			continue
		}
		r.load(p, region)
		if region.image.engine != nil {
			p.engine = &v8.Process{
				Binary: region.image.engine, Bias: region.bias, Memory: &r.memory, Files: filesOf(p.pid), Labels: r.labels,
				Now: sampler.Now, IsCode: func(address uint64, expected bool) bool { return r.isCode(p, address, expected) },
				FindBuiltins: func(address uint64) bool { return p.builtins == nil && r.findBuiltins(p, address) },
			}
			r.SawEngine, p.engineRegion = true, region
			return nil
		}
		if region.image.problem != nil {
			problem = fmt.Errorf("%s: %w", region.Path, region.image.problem)
			r.Note(fmt.Sprintf("JavaScript frames are missing for %v.", problem))
		}
	}
	return problem
}

// findBuiltins reports whether an address in anonymous memory turns out to be in a copy of V8's built-ins.
func (r *Resolver) findBuiltins(p *process, address uint64) bool {
	start, end, bias, ok := p.engine.Binary.FindCopy(&r.memory, address)
	if ok {
		copied := *p.engineRegion
		copied.Start, copied.End, copied.bias = start, end, bias
		p.builtins = &copied
	}
	return ok
}

func filesOf(pid proc.PID) func(string) (fs.File, error) {
	files, err := pid.Files()
	if err != nil {
		return func(string) (fs.File, error) { return nil, err }
	}
	return files.Open
}
