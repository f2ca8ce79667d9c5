package gojarun

import (
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/dop251/goja"
)

func (p *process) defineConsole() {
	indent := ""
	write := func(stream *os.File, text string) {
		fmt.Fprintln(stream, indent+strings.ReplaceAll(text, "\n", "\n"+indent))
	}
	method := func(name string, run func(arguments []goja.Value)) {
		p.define("console", name, func(call goja.FunctionCall) goja.Value {
			run(call.Arguments)
			return nil
		})
	}
	for stream, names := range map[*os.File][]string{os.Stdout: {"log", "info", "debug", "dir", "table"}, os.Stderr: {"warn", "error", "trace"}} {
		for _, name := range names {
			method(name, func(arguments []goja.Value) { write(stream, p.format(arguments)) })
		}
	}
	method("assert", func(arguments []goja.Value) {
		if len(arguments) == 0 || !arguments[0].ToBoolean() {
			write(os.Stderr, strings.TrimSuffix("Assertion failed: "+p.format(arguments[min(1, len(arguments)):]), ": "))
		}
	})
	method("group", func(arguments []goja.Value) {
		if len(arguments) > 0 {
			write(os.Stdout, p.format(arguments))
		}
		indent += "  "
	})
	method("groupEnd", func([]goja.Value) { indent = strings.TrimPrefix(indent, "  ") })

	counts, started := map[string]int{}, map[string]time.Time{}
	method("count", func(arguments []goja.Value) {
		label := labelOf(arguments)
		counts[label]++
		write(os.Stdout, fmt.Sprintf("%s: %d", label, counts[label]))
	})
	method("time", func(arguments []goja.Value) { started[labelOf(arguments)] = time.Now() })
	for _, name := range []string{"timeLog", "timeEnd"} {
		method(name, func(arguments []goja.Value) {
			if label := labelOf(arguments); !started[label].IsZero() {
				write(os.Stdout, fmt.Sprintf("%s: %.3fms", label, milliseconds(time.Since(started[label]))))
			}
		})
	}
}

func labelOf(arguments []goja.Value) string {
	if len(arguments) == 0 {
		return "default"
	}
	return arguments[0].String()
}

// format joins the arguments of console.log, and fills in a first one that has %s and the like.
func (p *process) format(arguments []goja.Value) string {
	var words []string
	if len(arguments) > 1 && goja.IsString(arguments[0]) {
		var text string
		text, arguments = p.substitute(arguments[0].String(), arguments[1:])
		words = append(words, text)
	}
	for _, argument := range arguments {
		words = append(words, p.plain(argument))
	}
	return strings.Join(words, " ")
}

func (p *process) plain(v goja.Value) string {
	if goja.IsString(v) {
		return v.String()
	}
	return p.inspect(v)
}

func (p *process) substitute(template string, arguments []goja.Value) (text string, unused []goja.Value) {
	var out strings.Builder
	for i := 0; i < len(template); i++ {
		switch {
		case strings.HasPrefix(template[i:], "%%"):
			out.WriteByte('%')
			i++
		case template[i] == '%' && i+1 < len(template) && len(arguments) > 0 && strings.IndexByte("sdifjoOc", template[i+1]) >= 0:
			i++
			out.WriteString(p.convert(template[i], arguments[0]))
			arguments = arguments[1:]
		default:
			out.WriteByte(template[i])
		}
	}
	return out.String(), arguments
}

func (p *process) convert(verb byte, v goja.Value) string {
	switch {
	case verb == 'c':
		return ""
	case verb == 's', goja.IsBigInt(v):
		return p.plain(v)
	case verb == 'i':
		return p.vm.ToValue(v.ToInteger()).String()
	case verb == 'd', verb == 'f':
		return p.inspect(v.ToNumber())
	case verb == 'j':
		return p.callBuiltin(p.global("JSON"), "stringify", v).String()
	default:
		return p.inspect(v)
	}
}
