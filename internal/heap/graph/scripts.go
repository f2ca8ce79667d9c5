package graph

// Script is a text that names a source map, with what the heap has of it. Offsets are in UTF-16 units.
type Script struct {
	File, Text string
	LineOffset int32
	Made       []Made
	Scopes     []Variables
}

// Made is a class that is named after a function: that of its closures, its calls or its instances.
type Made struct {
	Class uint32
	// Name and Start are the function's.
	Name  string
	Start int32
	// IsPlaced is set if the class has the function's file and line too.
	IsPlaced bool
}

// Variables are the labels of one scope, which no other has.
type Variables struct {
	Start  int32
	Labels []uint32
	// Class is set if the scope has one to itself, as it has if it lies so far out that it may be a file's top level.
	Class uint32
}

// RenameModules gives the modules of a file another.
func (g *Graph) RenameModules(from, to string) {
	for n := range g.Classes {
		if class := &g.Classes[n]; class.Kind == Module && class.File == from {
			class.File = to
		}
	}
}
