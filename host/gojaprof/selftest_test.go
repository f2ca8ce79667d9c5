package gojaprof

import (
	"reflect"
	"strings"
	"testing"

	"github.com/dop251/goja"
)

func TestOtherInternalsAreRefused(t *testing.T) {
	type renamed struct{ Machine *int }
	for name, change := range map[string]func(*layout){
		"pc and base swapped":     func(l *layout) { l.saved.pc, l.saved.base = l.saved.base, l.saved.pc },
		"another running base":    func(l *layout) { l.running.base = l.running.pc },
		"another context size":    func(l *layout) { l.contextSize = 0 },
		"callees elsewhere":       func(l *layout) { l.objectTag++ },
		"no known function types": func(l *layout) { l.callables = nil },
		"another text":            func(l *layout) { l.fileText = l.fileName },
		"a missing field":         nil,
	} {
		_, err := checkLayout(func(functions []*goja.Object) (*layout, error) {
			if change == nil {
				return findLayout(reflect.TypeFor[renamed](), functions)
			}
			l, err := findLayout(reflect.TypeFor[goja.Runtime](), functions)
			if err != nil {
				t.Fatal(err)
			}
			change(l)
			return l, nil
		})
		if err == nil || !strings.Contains(err.Error(), "cannot read the stacks of goja ") || !strings.Contains(err.Error(), testedVersions) {
			t.Errorf("%s: the error is %v", name, err)
		}
	}
}
