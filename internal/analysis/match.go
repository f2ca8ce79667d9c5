package analysis

import (
	"regexp"
	"slices"
	"strconv"

	"github.com/jsprof/jsprof/profile"
)

// FunctionSet says for each function of a profile whether it is a member.
type FunctionSet []bool

// Match returns the functions with exactly this name or, if there are none, those whose
// name, file or file:line matches it as a regular expression. A pattern that is no
// regular expression is plain text.
func Match(p *profile.Profile, pattern string) FunctionSet {
	set := named(p, pattern)
	if slices.Contains(set, true) {
		return set
	}
	re, err := regexp.Compile(pattern)
	if err != nil {
		re = regexp.MustCompile(regexp.QuoteMeta(string([]rune(pattern))))
	}
	for i := 1; i < len(set); i++ {
		f := &p.Functions[i]
		file := p.File(f)
		set[i] = re.MatchString(f.Name) || file != "" && (re.MatchString(file) ||
			f.Line > 0 && re.MatchString(file+":"+strconv.Itoa(int(f.Line))))
	}
	return set
}

func named(p *profile.Profile, name string) FunctionSet {
	set := make(FunctionSet, len(p.Functions))
	for i := 1; i < len(set); i++ {
		set[i] = p.Functions[i].Name == name
	}
	return set
}

// stacksWith says for each stack whether it holds one of the functions.
func stacksWith(p *profile.Profile, functions FunctionSet) []bool {
	has := make([]bool, len(p.Stacks))
	if !slices.Contains(functions, true) {
		return has
	}
	for s := 1; s < len(has); s++ {
		stack := p.Stacks[s]
		has[s] = has[stack.Parent] || functions[p.Frames[stack.Frame].Function]
	}
	return has
}
