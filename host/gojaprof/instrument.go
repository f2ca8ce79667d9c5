package gojaprof

import (
	"slices"

	"github.com/dop251/goja"
	"github.com/dop251/goja/ast"
	"github.com/dop251/goja/file"
	"github.com/dop251/goja/token"
	"github.com/dop251/goja/unistring"
)

// TraceOptions say which probes [Instrument] adds.
type TraceOptions struct {
	// Time adds the probes that [host.CountAndTime] needs. Without it a call has one.
	Time bool
	// Include picks the functions to count by where they start, after any source map
	// that goja has loaded; nil picks all. The callees of the others go to their callers.
	Include func(file.Position) bool
}

// Compile is [goja.Compile] with [Instrument].
func Compile(name, text string, options TraceOptions) (*goja.Program, error) {
	program, err := goja.Parse(name, text)
	if err != nil {
		return nil, err
	}
	Instrument(program, options)
	return goja.CompileAST(program, false)
}

// Instrument adds probes to a script that [goja.Parse] returned, so that its calls can
// be counted. Run the result with [Runtime.RunInstrumented], in any number of runtimes.
//
// Probes are calls and conditions, and no block or variable is put around the script's own code. So
// scopes, strict mode, function texts and positions stay as they are.
func Instrument(program *ast.Program, options TraceOptions) {
	in := instrumenter{TraceOptions: options, file: program.File}
	walk(program, in.visit)
}

// The probes' names are no identifiers, so no script can use or shadow them.
const (
	probeCalled        = "jsprof:called"
	probeCalledUntimed = "jsprof:called untimed"
	probeRan           = "jsprof:ran"
	probeResumed       = "jsprof:resumed"
	probeDelegate      = "jsprof:delegate"
	probeWith          = "jsprof:with"
	probePrefix        = "jsprof:"
)

// probeOffset is the position that marks a function's first probe in its compiled code.
func probeOffset(text string) int { return len(text) + 1 }

type instrumenter struct {
	TraceOptions
	file *file.File
	// These describe the function being walked.
	traced, suspends, topLevel bool
}

func (in *instrumenter) visit(node ast.Node) func() ast.Node {
	switch n := node.(type) {
	case *ast.Program:
		after := in.function(1, false, func() *[]ast.Statement { return &n.Body })
		in.topLevel = true
		return after
	case *ast.FunctionLiteral:
		return in.function(n.Idx0(), n.Async || n.Generator, func() *[]ast.Statement { return &n.Body.List })
	case *ast.ArrowFunctionLiteral:
		return in.function(n.Idx0(), n.Async, func() *[]ast.Statement {
			if body, ok := n.Body.(*ast.ExpressionBody); ok {
				result := &ast.ReturnStatement{Return: n.Idx0(), Argument: in.timed(probeRan, body.Expression)}
				n.Body = &ast.BlockStatement{List: []ast.Statement{result}}
			}
			return &n.Body.(*ast.BlockStatement).List
		})
	case *ast.WithStatement:
		n.Object = probe(probeWith, n.Object)
	case *ast.ReturnStatement, *ast.ThrowStatement, *ast.AwaitExpression, *ast.YieldExpression, *ast.TryStatement:
		if in.traced {
			return func() ast.Node { return in.transfer(node) }
		}
	}
	return nil
}

// function returns what adds the probes at a body's start and end, once all within it is done.
func (in *instrumenter) function(start file.Idx, suspends bool, body func() *[]ast.Statement) func() ast.Node {
	outer := *in
	in.traced = in.Include == nil || in.Include(in.file.Position(offsetOf(start)))
	in.suspends, in.topLevel = suspends, false
	return func() ast.Node {
		if in.traced {
			list := body()
			*list = slices.Insert(*list, directives(*list), in.firstProbe(start))
			in.appendRan(list)
		}
		*in = outer
		return nil
	}
}

func directives(list []ast.Statement) int {
	for i, statement := range list {
		if s, ok := statement.(*ast.ExpressionStatement); !ok {
			return i
		} else if _, ok := s.Expression.(*ast.StringLiteral); !ok {
			return i
		}
	}
	return len(list)
}

func (in *instrumenter) firstProbe(start file.Idx) ast.Statement {
	name := unistring.String(probeCalledUntimed)
	if in.Time {
		name = probeCalled
	}
	// The probe is a condition, which costs far less than a call. What it guards never runs,
	// and only puts the position back at the function's start, where it was.
	test := &ast.Identifier{Name: name, Idx: file.Idx(probeOffset(in.file.Source()) + 1)}
	guarded := &ast.Identifier{Name: name, Idx: start}
	if in.topLevel {
		return in.statement(&ast.BinaryExpression{Operator: token.LOGICAL_AND, Left: test, Right: guarded})
	}
	return &ast.IfStatement{Test: test, Consequent: &ast.ExpressionStatement{Expression: guarded}}
}

// transfer adds probes where control leaves a function or comes back to it.
func (in *instrumenter) transfer(node ast.Node) ast.Node {
	switch n := node.(type) {
	case *ast.ReturnStatement:
		n.Argument = in.timed(probeRan, n.Argument)
	case *ast.ThrowStatement:
		n.Argument = in.timed(probeRan, n.Argument)
	case *ast.AwaitExpression:
		n.Argument = in.timed(probeRan, n.Argument)
		return in.timed(probeResumed, n)
	case *ast.YieldExpression:
		if n.Argument = in.timed(probeRan, n.Argument); n.Delegate {
			n.Argument = probe(probeDelegate, n.Argument)
		}
		return in.timed(probeResumed, n)
	case *ast.TryStatement:
		in.handlers(n)
	}
	return nil
}

// handlers covers a function that resumes in a catch or a finally, after a rejection,
// and a finally that runs after the probe of a return.
func (in *instrumenter) handlers(try *ast.TryStatement) {
	if !in.Time {
		return
	}
	blocks := []*ast.BlockStatement{try.Body}
	if try.Catch != nil {
		blocks = append(blocks, try.Catch.Body)
	}
	if try.Finally != nil {
		blocks = append(blocks, try.Finally)
	}
	for i, block := range blocks {
		if in.suspends && i > 0 {
			block.List = slices.Insert(block.List, 0, in.statement(probe(probeResumed, nil)))
		}
		if in.suspends && try.Finally != nil || block == try.Finally {
			in.appendRan(&block.List)
		}
	}
}

func (in *instrumenter) appendRan(list *[]ast.Statement) {
	if n := len(*list); n > 0 {
		if _, returns := (*list)[n-1].(*ast.ReturnStatement); returns {
			return
		}
	}
	if in.Time {
		*list = append(*list, in.statement(probe(probeRan, nil)))
	}
}

func (in *instrumenter) timed(name unistring.String, value ast.Expression) ast.Expression {
	if !in.Time {
		return value
	}
	return probe(name, value)
}

// probe calls a probe, which returns its argument. It has no position, so it keeps that of the code before it.
func probe(name unistring.String, value ast.Expression) ast.Expression {
	call := &ast.CallExpression{Callee: &ast.Identifier{Name: name}}
	if value != nil {
		call.ArgumentList = []ast.Expression{value}
	}
	return call
}

// statement evaluates a probe. At the top level, that must not become the script's result.
func (in *instrumenter) statement(call ast.Expression) ast.Statement {
	if !in.topLevel {
		return &ast.ExpressionStatement{Expression: call}
	}
	unused := &ast.Binding{Target: &ast.Identifier{Name: "jsprof:unused"}, Initializer: call}
	return &ast.BlockStatement{List: []ast.Statement{&ast.LexicalDeclaration{Token: token.LET, List: []*ast.Binding{unused}}}}
}
