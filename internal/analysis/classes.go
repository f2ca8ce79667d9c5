package analysis

import (
	"strings"

	"github.com/jsprof/jsprof/internal/text/jstext"
	"github.com/jsprof/jsprof/profile"
)

// NameClasses sets the Class of each row that is a method. Engines name a method
// without its class, so this reads the script.
func NameClasses(p *profile.Profile, rows []Row) {
	type outline struct {
		lines     jstext.Lines
		functions jstext.Functions
	}
	outlines := map[profile.SourceID]*outline{}
	sources := NewSources(p)
	for i := range rows {
		f := &p.Functions[rows[i].Function]
		source := &p.Sources[f.Source]
		// Most hot functions say what they are, which spares reading a large script.
		before, _ := sources.Line(f.Source, f.Line, f.Column)
		if before = strings.TrimSpace(before); f.Kind != profile.KindJS || before == "" || strings.HasSuffix(before, "function "+f.Name) || f.Name == profile.NameAnonymous {
			continue
		}
		o := outlines[f.Source]
		if o == nil {
			o = &outline{}
			if text := source.Content(); strings.Contains(text, "class") {
				o.lines, o.functions = jstext.IndexLines(text), jstext.FindFunctions(text)
			}
			outlines[f.Source] = o
		}
		line, column := f.Line-source.LineOffset, f.Column
		if line == 1 {
			column -= source.ColumnOffset
		}
		if offset, ok := o.lines.Offset(line, column); ok {
			// A constructor is named after its class already.
			if found, _ := o.functions.After(offset); found.Start == offset && found.Class != f.Name {
				rows[i].Class = found.Class
			}
		}
	}
}
