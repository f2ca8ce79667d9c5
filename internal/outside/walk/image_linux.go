package walk

import (
	"fmt"
	"path/filepath"

	"github.com/jsprof/jsprof/internal/outside/objfile"
	"github.com/jsprof/jsprof/internal/outside/site"
	"github.com/jsprof/jsprof/internal/outside/unwind"
	"github.com/jsprof/jsprof/internal/outside/v8"
	"github.com/jsprof/jsprof/internal/system/proc"
	"github.com/jsprof/jsprof/profile"
)

// image is an executable or a library, shared by all processes that map it.
type image struct {
	mapping profile.Mapping
	// file is nil if it could not be read.
	file   *objfile.File
	frames *unwind.Table
	engine *v8.Binary
	// problem says why the file, or the V8 in it, cannot be read.
	problem error

	places    map[uint64]*place // by address, inverted for an interrupted frame
	functions map[uint64]*site.Function
}

// place is what is known of one address in an image.
type place struct {
	// builtin is set in V8's embedded code, and then nothing else is.
	builtin *v8.Builtin
	site    *site.Site
	rule    unwind.Rule
	hasRule bool
	// inferred is set if there is no table, and the rule was read off the code.
	inferred bool
	// start is where the function starts that the rule is of.
	start uint64
	// stripped is set in place of a rule, once a walk for a log has been here.
	stripped *strippedPlace
}

type imageKey struct {
	device, inode uint64
	path          string
}

func loadImage(pid proc.PID, m proc.Mapping) *image {
	im := &image{mapping: profile.Mapping{Path: m.Path}, places: map[uint64]*place{}, functions: map[uint64]*site.Function{}}
	if im.file, im.problem = readImage(pid, m); im.problem != nil {
		return im
	}
	im.mapping.BuildID = im.file.BuildID
	im.frames = unwind.NewTable(im.file.Bytes, im.file.FrameHeader)
	im.engine, im.problem = v8.Inspect(im.file, im.frames)
	return im
}

func readImage(pid proc.PID, m proc.Mapping) (*objfile.File, error) {
	if m.Path == proc.VDSO {
		return readVDSO()
	}
	file, err := pid.OpenMapped(m)
	if err != nil {
		start := pid.LoadAddress(m)
		loaded, failure := objfile.Loaded(func(p []byte, offset uint64) int { return pid.ReadAt(p, start+offset) }, start)
		if failure != nil {
			return nil, fmt.Errorf("%w, and %w", err, failure)
		}
		return loaded, nil
	}
	defer file.Close()
	return objfile.Map(file)
}

// readVDSO reads jsprof's own copy, which is every 64-bit process's and outlives the target.
func readVDSO() (*objfile.File, error) {
	self := proc.Self()
	mappings, err := self.Mappings()
	for _, m := range mappings {
		if m.Path == proc.VDSO {
			data := make([]byte, m.End-m.Start)
			return objfile.Parse(data[:self.ReadAt(data, m.Start)])
		}
	}
	return nil, fmt.Errorf("finding the vDSO: %w", err)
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
		if !p.hasRule {
			p.rule, p.inferred = unwind.InferRule(im.file.Bytes, pc)
		}
	}
	p.site = &site.Site{Frames: []site.Frame{{Function: im.function(address, p.start), Address: address}}}
	return p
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
		v8.Classify(f)
	case start != 0:
		f.Name = fmt.Sprintf("%s+%#x", f.Name, start)
	}
	im.functions[start] = f
	return f
}
