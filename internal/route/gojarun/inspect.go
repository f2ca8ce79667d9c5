package gojarun

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/dop251/goja"
)

// Limits of what is printed, as in Node.js.
const (
	inspectDepth = 2
	inspectItems = 100
	inspectWidth = 72
)

// inspect writes a value much as Node's console does.
func (p *process) inspect(v goja.Value) string { return p.inspectIn(v, nil) }

func (p *process) inspectIn(v goja.Value, parents []*goja.Object) string {
	switch v := v.(type) {
	case nil:
		return "<empty item>"
	case *goja.Object:
		return p.inspectObject(v, parents)
	case *goja.Symbol:
		return "Symbol(" + v.String() + ")"
	}
	switch {
	case goja.IsString(v):
		quoted := strconv.Quote(v.String())
		return "'" + strings.NewReplacer(`\"`, `"`, `\\`, `\\`, `'`, `\'`).Replace(quoted[1:len(quoted)-1]) + "'"
	case goja.IsBigInt(v):
		return v.String() + "n"
	case goja.IsNumber(v) && v.ToFloat() == 0 && math.Signbit(v.ToFloat()):
		return "-0"
	}
	return v.String()
}

func (p *process) callBuiltin(o *goja.Object, method string, arguments ...goja.Value) goja.Value {
	f, ok := goja.AssertFunction(o.Get(method))
	if !ok {
		return goja.Undefined()
	}
	result, err := f(o, arguments...)
	if err != nil {
		panic(err)
	}
	return result
}

func property(o *goja.Object, name string) string {
	if v := o.Get(name); v != nil && !goja.IsUndefined(v) {
		return v.String()
	}
	return ""
}

func (p *process) inspectObject(o *goja.Object, parents []*goja.Object) string {
	class := "Object"
	if constructor, ok := o.Get("constructor").(*goja.Object); ok {
		class = property(constructor, "name")
	}
	_, callable := goja.AssertFunction(o)
	switch kind := o.ClassName(); {
	case callable && property(o, "name") == "":
		return "[Function (anonymous)]"
	case callable:
		return "[Function: " + property(o, "name") + "]"
	case kind == "Error" && property(o, "stack") != "":
		return strings.TrimSpace(property(o, "stack"))
	case kind == "Date" && !goja.IsNaN(o.ToNumber()):
		return p.callBuiltin(o, "toISOString").String()
	case kind == "Date", kind == "RegExp", kind == "Error":
		return o.String()
	case slices.Contains(parents, o):
		return "[Circular]"
	case len(parents) > inspectDepth:
		return "[" + class + "]"
	}
	parents = append(slices.Clip(parents), o)
	switch {
	case strings.HasSuffix(class, "Array") && o.Get("length") != nil:
		length := o.Get("length").ToInteger()
		prefix := fmt.Sprintf("%s(%d) ", class, length)
		if class == "Array" {
			prefix = ""
		}
		return layOut(prefix+"[", items(length, func(i int64) string { return p.inspectIn(o.Get(strconv.FormatInt(i, 10)), parents) }), "]")
	case class == "Map", class == "Set":
		return p.inspectCollection(o, class, parents)
	}
	var properties []string
	for _, key := range o.Keys() {
		name := key
		if !identifier().MatchString(key) {
			name = p.inspect(p.vm.ToValue(key))
		}
		properties = append(properties, name+": "+p.inspectIn(o.Get(key), parents))
	}
	return layOut(strings.TrimPrefix(class+" {", "Object "), properties, "}")
}

var identifier = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[A-Za-z_$][\w$]*$`) })

func (p *process) inspectCollection(o *goja.Object, class string, parents []*goja.Object) string {
	var entries []string
	p.callBuiltin(o, "forEach", p.vm.ToValue(func(value, key goja.Value) {
		entry := p.inspectIn(value, parents)
		if class == "Map" {
			entry = p.inspectIn(key, parents) + " => " + entry
		}
		entries = append(entries, entry)
	}))
	return layOut(fmt.Sprintf("%s(%d) {", class, len(entries)), items(int64(len(entries)), func(i int64) string { return entries[i] }), "}")
}

func items(count int64, item func(int64) string) []string {
	var shown []string
	for i := range min(count, inspectItems) {
		shown = append(shown, item(i))
	}
	if count > inspectItems {
		shown = append(shown, fmt.Sprintf("... %d more items", count-inspectItems))
	}
	return shown
}

func layOut(opening string, parts []string, closing string) string {
	if len(parts) == 0 {
		return opening + closing
	}
	if line := strings.Join(parts, ", "); len(line) <= inspectWidth && !strings.Contains(line, "\n") {
		return opening + " " + line + " " + closing
	}
	return opening + "\n  " + strings.ReplaceAll(strings.Join(parts, ",\n"), "\n", "\n  ") + "\n" + closing
}
