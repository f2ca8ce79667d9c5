package gojaprof

import (
	"cmp"
	"reflect"
	"strings"

	"github.com/dop251/goja/ast"
	"github.com/dop251/goja/file"

	"github.com/jsprof/jsprof/profile"
)

// walk calls visit for each node, parents first. If visit returns a function, that is
// called after the node's children, and its result, unless nil, takes the node's place.
// goja has no walker of its own, and reflection also finds the nodes that it will add.
func walk(root ast.Node, visit func(ast.Node) (after func() ast.Node)) {
	var descend func(v reflect.Value)
	descend = func(v reflect.Value) {
		switch v.Kind() {
		case reflect.Interface, reflect.Pointer:
			if v.IsNil() {
				return
			}
			node, ok := v.Interface().(ast.Node)
			// Declaration lists repeat nodes that are in the body.
			if _, repeated := node.(*ast.VariableDeclaration); !ok || repeated || reflect.ValueOf(node).IsNil() {
				return
			}
			after := visit(node)
			descend(reflect.ValueOf(node).Elem())
			if after != nil {
				if replacement := after(); replacement != nil {
					v.Set(reflect.ValueOf(replacement))
				}
			}
		case reflect.Struct:
			for i := range v.NumField() {
				descend(v.Field(i))
			}
		case reflect.Slice:
			for i := range v.Len() {
				descend(v.Index(i))
			}
		}
	}
	descend(reflect.ValueOf(root))
}

// declared is what the text says about a function.
type declared struct {
	name       string
	parameters int // the byte offset of the list
	suspends   bool
}

func offsetOf(index file.Idx) int { return int(index) - 1 }

// declarations returns a script's functions by the byte offset at which they start.
func declarations(program *ast.Program) map[int]declared {
	functions := map[int]declared{}
	names := map[ast.Node]string{} // of anonymous functions and classes, from where they stand
	name := func(value ast.Node, name string) {
		switch value.(type) {
		case *ast.FunctionLiteral, *ast.ArrowFunctionLiteral, *ast.ClassLiteral:
			names[value] = cmp.Or(names[value], name)
		}
	}
	walk(program, func(node ast.Node) func() ast.Node {
		switch n := node.(type) {
		case *ast.Binding:
			name(n.Initializer, path(n.Target))
		case *ast.AssignExpression:
			name(n.Right, path(n.Left))
		case *ast.PropertyShort:
			name(n.Initializer, n.Name.Name.String())
		case *ast.PropertyKeyed:
			name(n.Value, memberName(n.Kind, n.Key, n.Computed))
		case *ast.FieldDefinition:
			name(n.Initializer, memberName(ast.PropertyKindValue, n.Key, n.Computed))
		case *ast.MethodDefinition:
			name(n.Body, memberName(n.Kind, n.Key, n.Computed))
		case *ast.ClassLiteral:
			for _, element := range n.Body {
				if m, ok := element.(*ast.MethodDefinition); ok && !m.Static && memberName(m.Kind, m.Key, m.Computed) == "constructor" {
					name(m.Body, cmp.Or(path(n.Name), names[n], profile.NameAnonymous))
				}
			}
		case *ast.FunctionLiteral:
			functions[offsetOf(n.Idx0())] = declared{cmp.Or(path(n.Name), names[n]), offsetOf(n.ParameterList.Opening), n.Async || n.Generator}
		case *ast.ArrowFunctionLiteral:
			functions[offsetOf(n.Idx0())] = declared{names[n], offsetOf(n.Idx0()), n.Async}
		}
		return nil
	})
	return functions
}

// path spells a name such as a.b.c, or returns "".
func path(e ast.Expression) string {
	switch e := e.(type) {
	case *ast.Identifier:
		if e != nil {
			return e.Name.String()
		}
	case *ast.PrivateIdentifier:
		return "#" + e.Name.String()
	case *ast.PrivateDotExpression:
		return path(&e.Identifier)
	case *ast.DotExpression:
		if e.Identifier.Name == "prototype" {
			return path(e.Left)
		}
		return strings.TrimPrefix(path(e.Left)+"."+e.Identifier.Name.String(), ".")
	}
	return ""
}

func memberName(kind ast.PropertyKind, key ast.Expression, computed bool) string {
	name := path(key)
	switch key := key.(type) {
	case *ast.StringLiteral:
		name = key.Value.String()
	case *ast.NumberLiteral:
		name = key.Literal
	default:
		if computed && name != "" {
			name = "[" + name + "]"
		}
	}
	if name != "" && (kind == ast.PropertyKindGet || kind == ast.PropertyKindSet) {
		return string(kind) + " " + name
	}
	return name
}
