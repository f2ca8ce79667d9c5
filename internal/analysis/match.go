package analysis

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/jsprof/jsprof/internal/text/jstext"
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
	// A path as Windows writes it is seldom the expression that its backslashes make of it.
	asPath := strings.ToLower(strings.TrimPrefix(strings.ReplaceAll(pattern, `\`, "/"), "./"))
	for i := 1; i < len(set); i++ {
		f := &p.Functions[i]
		file := p.File(f)
		if jstext.OnDrive(file) && strings.Contains(asPath, "/") && strings.Contains(strings.ToLower(jstext.LocalPath(file))+":"+strconv.Itoa(int(f.Line)), asPath) {
			set[i] = true
			continue
		}
		set[i] = re.MatchString(f.Name) || file != "" && (re.MatchString(file) ||
			f.Line > 0 && re.MatchString(file+":"+strconv.Itoa(int(f.Line))))
	}
	return set
}

// NoMatchError says that no sample has the function that a filter asks for.
type NoMatchError struct {
	Pattern string
	// Hidden is set if a frame that was folded away matches.
	Hidden bool
	Near   []string
}

func (e *NoMatchError) Error() string {
	text := fmt.Sprintf("--focus %q matches no function that has samples", e.Pattern)
	switch {
	case e.Hidden:
		return text + "; it matches native frames, which --frames all shows"
	case len(e.Near) > 0:
		return fmt.Sprintf("%s; the nearest names are %q", text, e.Near)
	default:
		return text + "; jsprof report --top 0 lists them all"
	}
}

// focusedStacks fails if no sample or marker has a stack that matches.
func focusedStacks(p *profile.Profile, pattern string) ([]bool, error) {
	functions := Match(p, pattern)
	has := stacksWith(p, functions)
	if p.Samples.Len() == 0 || slices.ContainsFunc(p.Samples.Stack, func(s profile.StackID) bool { return has[s] }) ||
		slices.ContainsFunc(p.Markers, func(m profile.Marker) bool { return has[m.Stack] }) {
		return has, nil
	}
	failure := &NoMatchError{Pattern: pattern, Near: nearNames(p, pattern)}
	for id, matches := range functions {
		failure.Hidden = failure.Hidden || matches && Folds(p) && isFolded(&p.Functions[id])
	}
	return nil, failure
}

// nearNames returns a few names that differ little from a mistyped one, the nearest and then the heaviest first.
func nearNames(p *profile.Profile, typed string) []string {
	const suggested, longest = 3, 100
	typed = strings.ToLower(typed)
	rows := Weigh(p).Table(ByFunction).Rows
	SortRows(rows, TotalOf)
	var names []string
	distances := map[string]int{}
	for i := range rows {
		name := rows[i].Name
		if _, seen := distances[name]; seen || name == NameNoStack || len(name) > longest || len(typed) > longest {
			continue
		}
		lower := strings.ToLower(name)
		distance := min(editDistance(typed, lower), editDistance(typed, lower[strings.LastIndexByte(lower, '.')+1:]))
		if strings.Contains(lower, typed) || len(lower) > 3 && strings.Contains(typed, lower) {
			distance = min(distance, 2)
		}
		if distances[name] = distance; distance <= max(2, len(typed)/3) {
			names = append(names, name)
		}
	}
	slices.SortStableFunc(names, func(a, b string) int { return distances[a] - distances[b] })
	return names[:min(len(names), suggested)]
}

func editDistance(a, b string) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0] = i + 1
		for j := range len(b) {
			if a[i] != b[j] {
				diagonal++
			}
			diagonal, row[j+1] = row[j+1], min(diagonal, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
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
