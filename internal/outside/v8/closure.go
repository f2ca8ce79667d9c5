package v8

import (
	"cmp"
	"errors"

	"github.com/jsprof/jsprof/internal/outside/site"
	"github.com/jsprof/jsprof/internal/outside/v8/heap"
	"github.com/jsprof/jsprof/profile"
)

// This file finds the names that a program gives its closures at run time.

// severalNames is no name that a program would give.
const severalNames = "\x00"

// closureName returns a closure's own displayName, else its redefined name, else "". ok is false if the closure has moved on.
func (c *catalog) closureName(f *function, closure heap.Value) (name string, ok bool) {
	closure = c.Follow(closure)
	if !c.isClosure(closure) || c.sharedOf(closure) != f.shared {
		return "", false
	}
	m := c.Map(closure)
	if c.plainMaps[m] || c.calibration != nil && c.calibration.facts["class_DescriptorArray.header_size"] == 0 {
		return "", true
	}
	failures, plain := c.Memory.Failures, !c.IsDictionaryMap(m)
	for _, key := range [...]string{"displayName", "name"} {
		slot := c.Property(closure, key)
		if slot == 0 || name != "" {
			continue
		}
		var err error
		name, err = c.TextName(slot)
		if errors.Is(err, heap.ErrMoved) || c.Map(closure) != m {
			return "", false
		}
		plain = false
	}
	if c.Memory.Failures != failures {
		return "", false
	}
	c.plainMaps[m] = plain
	return name, true
}

// checkClosure looks at the first closure of a function that can be read, to learn whether they get names.
func (c *catalog) checkClosure(f *function, closure heap.Value) {
	if !f.closureSeen {
		_, f.closureSeen = c.namedBy(f, closure)
	}
}

// namedBy returns the function under one closure's name.
func (c *catalog) namedBy(f *function, closure heap.Value) (*site.Function, bool) {
	name, ok := c.closureName(f, closure)
	if !ok {
		return nil, false
	}
	name = cmp.Or(name, f.Name)
	before := f.renamed
	switch {
	case before != "" && before != name:
		f.renamed = severalNames
	case name != f.Name:
		f.renamed = name
	}
	if f.renamed != before {
		c.isolate.learnt(func() { f.renamed = before })
	}
	return f.variant(name), true
}

// nameFor returns the function as a frame's closure is named, which is looked at only if one was ever seen renamed.
func (c *catalog) nameFor(f *function, closure heap.Value) *site.Function {
	if f.renamed == "" {
		return f.Function
	}
	if named, ok := c.namedBy(f, closure); ok {
		return named
	}
	return f.usual()
}

// usual returns the function as it is named where its closure is not at hand.
func (f *identity) usual() *site.Function {
	if f.renamed != "" && f.renamed != severalNames {
		return f.variant(f.renamed)
	}
	return f.Function
}

func (f *identity) variant(name string) *site.Function {
	if name == f.Name {
		return f.Function
	}
	const plenty = 1 << 10
	if f.variants == nil || len(f.variants) > plenty {
		f.variants = map[string]*site.Function{}
	}
	if f.variants[name] == nil {
		f.variants[name] = f.As(name, profile.KindJS)
	}
	return f.variants[name]
}

// inlinedName is nameFor without a frame. Code usually keeps the closure that it expects among its literals.
func (o *optimized) inlinedName(f *function) *site.Function {
	if !f.script.names && f.renamed == "" {
		return f.Function
	}
	if o.names[f] == nil {
		const mostLiterals = 64
		var found *site.Function
		for n := range min(o.Length(o.literals), mostLiterals) {
			if named, ok := o.namedBy(f, o.Element(o.literals, uint64(n)).Strong()); ok && found == nil {
				found = named
			} else if ok && named != found {
				found = f.Function
			}
		}
		if o.names == nil {
			o.names = map[*function]*site.Function{}
		}
		o.names[f] = cmp.Or(found, f.usual())
	}
	return o.names[f]
}
