package testenv

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/jsprof/jsprof/profile"
)

// Pairing is a workload's rule that each callee is called only by the caller that has the same key in its name.
type Pairing struct {
	Callee, Caller *regexp.Regexp
}

// The rules of churn.js and wasm-churn.js.
var (
	ChurnPairs     = Pairing{Callee: regexp.MustCompile(`^callee_(\d+)$`), Caller: regexp.MustCompile(`^caller_(\d+)$`)}
	WasmChurnPairs = Pairing{Callee: regexp.MustCompile(`^w([AB])_\d+$`), Caller: regexp.MustCompile(`^call([AB])$`)}
)

// Check returns how many samples name a pair, and those that break the rule.
func (rule Pairing) Check(p *profile.Profile) (pairs int, wrong []string) {
	for _, stack := range p.Samples.Stack {
		var callee []string
		for ; stack != 0; stack = p.Stacks[stack].Parent {
			name := p.FunctionOf(stack).Name
			if callee == nil {
				callee = rule.Callee.FindStringSubmatch(name)
			} else if caller := rule.Caller.FindStringSubmatch(name); caller != nil {
				pairs++
				if caller[1] != callee[1] {
					wrong = append(wrong, callee[0]+" is called by "+caller[0])
				}
				break
			}
		}
	}
	return pairs, wrong
}

var (
	plainURL = regexp.MustCompile(`^(|v8/gc|\[eval\](-wrapper)?|node:[\w/.-]+|/[ -~]+)$`)
	lastWord = regexp.MustCompile(`[\w$]+$`)
)

// UnsoundNames lists what cannot be true of a recording of Node.js whose paths are ASCII and whose functions keep
// their names: a script with a garbled name or no text, and a function with no line or a name that its script lacks.
func UnsoundNames(p *profile.Profile) (faults []string) {
	for _, f := range p.Functions[1:] {
		source := &p.Sources[f.Source]
		switch {
		case f.Kind != profile.KindJS:
		case !plainURL.MatchString(source.URL):
			faults = append(faults, fmt.Sprintf("a script is named %.40q", source.URL))
		case source.Text == "" || f.Line == 0:
			faults = append(faults, fmt.Sprintf("%s in %s has no line", f.Name, source.URL))
		case !strings.HasPrefix(source.URL, "node:") && !strings.Contains(source.Text, lastWord.FindString(f.Name)):
			faults = append(faults, fmt.Sprintf("%.40q is not in %s", f.Name, source.URL))
		}
	}
	return faults
}

// HasDeoptAtExit reports whether a recording of deopt-at-exit.js has the last deoptimization, with its reason and line. That is
// a wrong map, unless the code that was entered in mid-loop gave way first.
func HasDeoptAtExit(p *profile.Profile) bool {
	found := false
	for _, m := range p.Markers {
		if m.Kind == profile.MarkerDeopt && p.Frames[p.Stacks[m.Stack].Frame].Line == 2 {
			found = m.Name == "wrong map" || strings.HasPrefix(m.Name, "Insufficient type feedback")
		}
	}
	return found
}
