package jstext

// Names lists a text's functions by the names that they are declared with, such as "get size".
type Names map[string]Functions

// NamesOf takes what [FindFunctions] found in the text.
func (t *Text) NamesOf(functions Functions) Names {
	names := Names{}
	for _, f := range functions {
		if head, ok := t.HeadAt(t.PositionOf(f.Start)); ok && head.Name != "" {
			name := head.Accessor + head.Name
			names[name] = append(names[name], f)
		}
	}
	return names
}

// Only returns the start of the one function that has a name, unless a minifier or a loader's helper might have it by chance.
func (names Names) Only(name string) (int32, bool) {
	const minified = 2
	if named := names[name]; len(named) == 1 && !named[0].MayBeType && len(name) > minified && name != "get" && name != "set" {
		return named[0].Start, true
	}
	return 0, false
}
