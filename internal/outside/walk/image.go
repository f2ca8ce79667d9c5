package walk

import (
	"errors"
	"fmt"
	"path/filepath"

	"github.com/jsprof/jsprof/internal/outside/engine"
	"github.com/jsprof/jsprof/internal/outside/libuv"
	"github.com/jsprof/jsprof/internal/outside/objfile"
	"github.com/jsprof/jsprof/internal/outside/site"
	"github.com/jsprof/jsprof/internal/outside/target"
	"github.com/jsprof/jsprof/internal/outside/unwind"
	"github.com/jsprof/jsprof/profile"
)

// image is an executable or a library, shared by all processes that map it.
type image struct {
	mapping profile.Mapping
	// file is nil if it could not be read.
	file   *objfile.File
	frames *unwind.Table
	engine engine.Binary
	// engines classify its functions.
	engines []engine.Engine
	// problem says why the file, or the engine in it, cannot be read.
	problem error
	// unlucky is set if that came from the process, which had ended or could not be probed.
	unlucky bool

	// pool is libuv's, if the file holds that. It is looked for when it is first needed.
	pool       *libuv.Pool
	poolSought bool

	places    map[uint64]*place // by address, inverted for an interrupted frame
	functions map[uint64]*site.Function
}

// place is what is known of one address in an image.
type place struct {
	// builtin is set in an engine's own code, and then nothing else is.
	builtin engine.Builtin
	site    *site.Site
	rule    unwind.Rule
	hasRule bool
	// inferred are the rules that the code suggests, if there is no table.
	inferred []unwind.Rule
	// framed is set in place of those, if the engine says that the code keeps frame pointers.
	framed *unwind.Exit
	// start is where the function starts that the rule is of.
	start uint64
	// stripped is set in place of a rule, once a walk for a log has been here.
	stripped *strippedPlace
}

type imageKey struct {
	device, inode uint64
	path          string
}

func (w *Walker) loadImage(process target.Target, m target.Mapping) *image {
	im := &image{mapping: profile.Mapping{Path: m.Path}, engines: w.Engines, places: map[uint64]*place{}, functions: map[uint64]*site.Function{}}
	im.file, im.problem = process.Binary(m)
	if im.problem != nil {
		return im
	}
	im.mapping.BuildID = im.file.BuildID
	im.frames = unwind.NewTable(im.file.Bytes, im.file.FrameHeader)
	host := engine.Host{Target: process, Bias: im.biasAt(m), Prober: w.proberOf(process, m, im)}
	for _, e := range w.Engines {
		if im.engine == nil && im.problem == nil {
			im.engine, im.problem = e.Recognise(im.file, im.frames, host)
		}
	}
	w.sawBrowser = w.sawBrowser || im.isBrowser()
	im.unlucky = im.problem != nil && (errors.Is(im.problem, target.ErrConfined) || process.Executable() == "")
	return im
}

// isShared is false where another process may have better luck with the same file.
func (im *image) isShared() bool { return im.file != nil && !im.unlucky }

func (w *Walker) proberOf(process target.Target, m target.Mapping, im *image) target.Prober {
	if probing, ok := process.(target.Probing); ok {
		return probing.Prober(m, im.mapping.BuildID, w.Probes)
	}
	return target.NoProber{}
}

// load gives a region of a file its image.
func (w *Walker) load(p *process, region *region) {
	if region.image != nil {
		return
	}
	key := imageKey{device: region.Device, inode: region.Inode, path: region.Path}
	region.image = w.images[key]
	if region.image == nil {
		region.image = w.loadImage(p.Target, region.Mapping)
		if region.image.isShared() {
			w.dropUnusedImages()
			w.images[key] = region.image
		}
	}
	region.bias = region.image.biasAt(region.Mapping)
}

func (im *image) biasAt(m target.Mapping) uint64 {
	if im.file != nil {
		if address, ok := im.file.AddressOf(m.Offset); ok {
			return m.Start - address
		}
	}
	return m.Start - m.Offset
}

func (w *Walker) dropUnusedImages() {
	const plenty = 128
	if len(w.images) < plenty {
		return
	}
	clear(w.images)
	for _, p := range w.processes {
		for _, region := range p.regions {
			if region.image != nil && region.image.isShared() {
				w.images[imageKey{device: region.Device, inode: region.Inode, path: region.Path}] = region.image
			}
		}
	}
}

// placeOf describes a frame whose program counter, in the file's addresses, is pc.
func (im *image) placeOf(pc uint64, interrupted bool) *place {
	key, address := pc, pc-1
	if interrupted {
		key, address = ^pc, pc
	}
	p := im.places[key]
	if p != nil {
		return p
	}
	p = &place{}
	im.places[key] = p
	if im.engine != nil && im.engine.IsBuiltin(address) {
		p.builtin = im.engine.Builtin(pc, interrupted, &im.mapping)
		return p
	}
	if im.file != nil {
		p.rule, p.start, p.hasRule = im.frames.Find(address)
		if framed, ok := im.engine.(engine.Framed); ok && !p.hasRule {
			if s, exit := framed.DescribeNative(pc, interrupted, im.functionAt); s != nil {
				p.site, p.framed = s, &exit
				return p
			}
		}
		if !p.hasRule {
			p.inferred = unwind.InferRules(im.file.Instruction, pc, interrupted)
		}
	}
	p.site = &site.Site{Frames: []site.Frame{{Function: im.function(address, p.start), Address: address}}}
	return p
}

// functionAt implements [engine.FunctionAt].
func (im *image) functionAt(address, start uint64) (*site.Function, bool) {
	isNew := im.functions[start] == nil
	return im.function(address, start), isNew
}

// function returns the function at an address. Without a symbol it is named by
// where its call-frame entry starts, and without that by the file alone.
func (im *image) function(address, start uint64) *site.Function {
	if f := im.functions[start]; f != nil && start != 0 {
		return f
	}
	var symbol objfile.Function
	var named bool
	if im.file != nil {
		symbol, named = im.file.FunctionAt(address)
	}
	if named {
		start = symbol.Address
	}
	f := im.functions[start]
	if f != nil {
		return f
	}
	f = &site.Function{Name: filepath.Base(im.mapping.Path), Kind: profile.KindNative, Binary: &im.mapping}
	switch {
	case named:
		f.Name, f.Mangled = im.file.Name(symbol), true
		for _, e := range im.engines {
			e.Classify(f)
		}
	case start != 0:
		f.Name = fmt.Sprintf("%s+%#x", f.Name, start)
	}
	im.functions[start] = f
	return f
}
