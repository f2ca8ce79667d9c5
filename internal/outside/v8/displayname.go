package v8

import (
	"bytes"
	"cmp"

	"github.com/jsprof/jsprof/internal/outside/site"
	"github.com/jsprof/jsprof/profile"
)

func mentionsDisplayName(text site.Text) bool {
	if text.Wide {
		return bytes.Contains(text.Bytes, []byte(".\x00d\x00i\x00s\x00p\x00l\x00a\x00y\x00N\x00"))
	}
	return bytes.Contains(text.Bytes, []byte(".displayName"))
}

// closureName returns the name that a closure was given at run time: its own
// displayName, else a redefined name. No getter is run. ok is false if the closure has moved on.
func (i *Isolate) closureName(f *function, closure object) (name string, ok bool) {
	closure = i.follow(closure)
	if !i.isClosure(closure) || i.sharedOf(closure) != f.shared {
		return "", false
	}
	m := i.field(closure, 0)
	if i.current.plainMaps[m] {
		return "", true
	}
	const dictionaryMap = 1 << 21
	var displayName, plainName object
	found := func(key, value object) {
		// Compare lengths first, so that most keys are not read.
		switch size := int(i.field32(key, stringLength)); {
		case size == len("displayName") && i.name(key) == "displayName":
			displayName = value
		case size == len("name") && i.name(key) == "name":
			plainName = value
		}
	}
	if bits := i.field32(m, mapBitField3); bits&dictionaryMap != 0 {
		i.dictionaryProperties(closure, found)
	} else if i.fastProperties(closure, m, bits, found); displayName == 0 && plainName == 0 {
		i.current.plainMaps[m] = true
	}
	if name = i.name(displayName); name == "" {
		name = i.name(plainName)
	}
	return name, true
}

const objectProperties = 8

// fastProperties visits the data properties that a map describes.
func (i *Isolate) fastProperties(o, m object, bits uint32, visit func(key, value object)) {
	const (
		countShift, countMask = 10, 0x3ff
		// In a property's details.
		isAccessor, inDescriptor = 1 << 0, 1 << 5
		indexShift, indexMask    = 19, 0x3ff
		descriptorSize           = 24
	)
	descriptors := i.field(m, mapDescriptors)
	sizes := i.field32(m, 8)
	words, firstInside := uint64(sizes&0xff), uint64(sizes>>8&0xff)
	for n := range uint64(bits >> countShift & countMask) {
		at := i.descriptorData + n*descriptorSize
		details := uint64(i.field(descriptors, at+8).smi())
		index := details >> indexShift & indexMask
		var value object
		switch {
		case details&isAccessor != 0:
			continue
		case details&inDescriptor != 0:
			value = i.field(descriptors, at+16)
		case firstInside+index < words:
			value = i.field(o, 8*(firstInside+index))
		default:
			value = i.field(i.follow(i.field(o, objectProperties)), arrayData+8*(firstInside+index-words))
		}
		visit(i.field(descriptors, at), value)
	}
}

// dictionaryProperties visits a NameDictionary, whose last elements are its entries: key, value and details.
func (i *Isolate) dictionaryProperties(o object, visit func(key, value object)) {
	const capacityIndex, entrySize, largest = 2, 3, 256
	dictionary := i.follow(i.field(o, objectProperties))
	capacity := int(i.element(dictionary, capacityIndex).smi())
	first := i.length(dictionary) - entrySize*capacity
	if capacity > largest || first < 0 {
		return
	}
	for n := range capacity {
		at := uint64(first + entrySize*n)
		visit(i.element(dictionary, at), i.element(dictionary, at+1))
	}
}

// severalNames is no name that a program would give.
const severalNames = "\x00"

// checkClosure looks at the first closure of a function that can be read, to learn whether they get names.
func (i *Isolate) checkClosure(f *function, closure object) {
	if !f.closureSeen {
		_, f.closureSeen = i.namedBy(f, closure)
	}
}

// namedBy returns the function under one closure's name.
func (i *Isolate) namedBy(f *function, closure object) (*site.Function, bool) {
	name, ok := i.closureName(f, closure)
	if !ok {
		return nil, false
	}
	name = cmp.Or(name, f.Name)
	switch before := f.script.renamed[f.literal]; {
	case before != "" && before != name:
		f.script.renamed[f.literal] = severalNames
	case name != f.Name:
		if f.script.renamed == nil {
			f.script.renamed = map[int32]string{}
		}
		f.script.renamed[f.literal] = name
	}
	return f.variant(name), true
}

// usual returns the function as it is named where its closure is not at hand.
func (f *function) usual() *site.Function {
	if name := f.script.renamed[f.literal]; name != "" && name != severalNames {
		return f.variant(name)
	}
	return f.Function
}

// nameFor returns the function as a frame's closure is named, which is looked at only if one was ever seen renamed.
func (i *Isolate) nameFor(f *function, closure object) *site.Function {
	if f.script.renamed[f.literal] == "" {
		return f.Function
	}
	if named, ok := i.namedBy(f, closure); ok {
		return named
	}
	return f.usual()
}

// inlinedName is nameFor without a frame. Code usually keeps the closure that it expects among its literals.
func (i *Isolate) inlinedName(c *code, f *function) *site.Function {
	if !f.script.names && f.script.renamed[f.literal] == "" {
		return f.Function
	}
	if c.names[f] == nil {
		const mostLiterals = 64
		var found *site.Function
		for n := range min(i.length(c.literals), mostLiterals) {
			if named, ok := i.namedBy(f, i.element(c.literals, uint64(n))&^2); ok && found == nil {
				found = named
			} else if ok && named != found {
				found = f.Function
			}
		}
		if c.names == nil {
			c.names = map[*function]*site.Function{}
		}
		c.names[f] = cmp.Or(found, f.usual())
	}
	return c.names[f]
}

func (f *function) variant(name string) *site.Function {
	if name == f.Name {
		return f.Function
	}
	if f.variants[name] == nil {
		if f.variants == nil {
			f.variants = map[string]*site.Function{}
		}
		f.variants[name] = f.As(name, profile.KindJS)
	}
	return f.variants[name]
}
