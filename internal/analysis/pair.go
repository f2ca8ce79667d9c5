package analysis

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/jsprof/jsprof/profile"
)

// pairFunctions sets the partner of each function that is in both runs, though its
// lines moved or its file was renamed.
func pairFunctions(before, after []*function) {
	files := pairFiles(before, after)
	inFiles(before, after, files)

	// What is left with a name of its own moved to another file, and tells where its neighbours went.
	moved := map[string]string{}
	pairUnique(unpaired(before), unpaired(after), func(f *function) (string, bool) { return f.Name, !strings.HasPrefix(f.Name, "(") },
		func(a, b *function) {
			pair(a, b)
			if _, known := files[a.File]; !known && moved[a.File] == "" {
				moved[a.File] = b.File
			}
		})
	inFiles(before, after, moved)

	// A function that was renamed still starts with the same text.
	pairUnique(unpaired(before), unpaired(after), func(f *function) (string, bool) {
		text := f.text()
		return text, text != "" && f.Kind == profile.KindJS
	}, pair)
}

func pair(a, b *function) { a.partner, b.partner = b, a }

func unpaired(functions []*function) []*function {
	return slices.DeleteFunc(slices.Clone(functions), func(f *function) bool { return f.partner != nil })
}

// groupBy keeps the order of items within each group, and returns the keys in order of first use.
func groupBy[T any, K comparable](items []T, key func(T) (K, bool)) (keys []K, groups map[K][]T) {
	groups = map[K][]T{}
	for _, item := range items {
		if k, ok := key(item); ok {
			if groups[k] == nil {
				keys = append(keys, k)
			}
			groups[k] = append(groups[k], item)
		}
	}
	return keys, groups
}

// pairUnique joins the items whose key occurs once on each side.
func pairUnique[T any, K comparable](before, after []T, key func(T) (K, bool), join func(a, b T)) {
	keys, as := groupBy(before, key)
	_, bs := groupBy(after, key)
	for _, k := range keys {
		if len(as[k]) == 1 && len(bs[k]) == 1 {
			join(as[k][0], bs[k][0])
		}
	}
}

func byFile(f *function) (string, bool) { return f.File, true }
func byName(f *function) (string, bool) { return f.Name, true }

// volatile matches what builds and deployments change in a file's name: a query, a
// hash in hexadecimal, and the eight-character hash of esbuild, Rollup and Vite.
var volatile = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\?.*|\b[0-9a-f]{6,}\b|[-.][\w-]{8}(?:\.min)?\.[cm]?js\b`)
})

// pairFiles maps the earlier run's files to the later one's: by their names, then
// without what is volatile, then by ever fewer of their last folders.
func pairFiles(before, after []*function) map[string]string {
	as, _ := groupBy(before, byFile)
	bs, _ := groupBy(after, byFile)
	paired, taken := map[string]string{}, map[string]bool{}
	try := func(key func(string) string) {
		pairUnique(as, bs, func(file string) (string, bool) { return key(file), true }, func(a, b string) { paired[a], taken[b] = b, true })
		as = slices.DeleteFunc(as, func(file string) bool { _, ok := paired[file]; return ok })
		bs = slices.DeleteFunc(bs, func(file string) bool { return taken[file] })
	}
	try(func(file string) string { return file })
	for _, parts := range []int{64, 8, 5, 3, 2, 1} {
		tail := func(file string) string {
			elements := strings.Split(strings.ReplaceAll(file, `\`, "/"), "/")
			return installedPackage(file) + " " + strings.Join(elements[max(0, len(elements)-parts):], "/")
		}
		try(tail)
		try(func(file string) string { return tail(volatile().ReplaceAllString(file, "#")) })
	}
	return paired
}

func inFiles(before, after []*function, files map[string]string) {
	names, as := groupBy(before, byFile)
	_, bs := groupBy(after, byFile)
	for _, name := range names {
		if other, ok := files[name]; ok {
			inFile(as[name], bs[other])
		}
	}
}

func byPosition(a, b *function) int {
	return cmp.Or(cmp.Compare(a.Line, b.Line), cmp.Compare(a.Column, b.Column))
}

// inFile pairs the functions of one file. Those with a name of their own show how far the code
// around them moved, which tells namesakes such as anonymous functions apart.
func inFile(before, after []*function) {
	slices.SortStableFunc(before, byPosition)
	slices.SortStableFunc(after, byPosition)
	pairUnique(unpaired(before), unpaired(after), byName, pair)
	pairUnique(unpaired(before), unpaired(after), func(f *function) (string, bool) {
		text := f.text()
		return f.Name + " " + text, text != ""
	}, pair)

	// A script's top level starts at 1:1 wherever the rest went.
	anchors := slices.DeleteFunc(slices.Clone(before), func(f *function) bool {
		return f.partner == nil || f.partner.File != after[0].File || f.Line <= 1 && f.Column <= 1
	})
	names, as := groupBy(unpaired(before), byName)
	_, bs := groupBy(unpaired(after), byName)
	for _, name := range names {
		a, b := as[name], bs[name]
		if len(anchors) == 0 {
			inOrder(a, b)
		}
		byShift(unpaired(a), unpaired(b), anchors)
		inOrder(unpaired(a), unpaired(b))
		byWeight(unpaired(a), unpaired(b))
	}
}

// byShift pairs the functions that moved just as the anchor before or after them did.
func byShift(before, after, anchors []*function) {
	type position struct{ line, column int32 }
	at := map[position]*function{}
	for _, f := range after {
		at[position{f.Line, f.Column}] = f
	}
	if len(anchors) == 0 {
		anchors = []*function{{partner: &function{}}}
	}
	for _, side := range []int{-1, 0} {
		for _, f := range unpaired(before) {
			next, _ := slices.BinarySearchFunc(anchors, f, byPosition)
			anchor := anchors[min(max(next+side, 0), len(anchors)-1)]
			want := position{f.Line + anchor.partner.Line - anchor.Line, f.Column}
			if anchor.Line == f.Line {
				want.column += anchor.partner.Column - anchor.Column
			}
			if other := at[want]; other != nil && other.partner == nil {
				pair(f, other)
			}
		}
	}
}

// inOrder pairs the heavy functions in source order if each run has as many. Light
// ones come and go by chance, and would put the order out of step.
func inOrder(before, after []*function) {
	heavy := func(functions []*function) []*function {
		var most int64
		for _, f := range functions {
			most = max(most, f.self)
		}
		return slices.DeleteFunc(slices.Clone(functions), func(f *function) bool { return f.self < most/20 })
	}
	if a, b := heavy(before), heavy(after); len(a) == len(b) {
		for i := range a {
			pair(a[i], b[i])
		}
	}
}

// byWeight is the last resort: it assumes the smallest change, so that it raises no false alarm.
func byWeight(before, after []*function) {
	heavier := func(a, b *function) int { return cmp.Compare(b.self, a.self) }
	slices.SortStableFunc(before, heavier)
	slices.SortStableFunc(after, heavier)
	for len(before) > 0 && len(after) > 0 {
		switch a, b := before[0], after[0]; {
		case a.self > 2*b.self:
			before = before[1:]
		case b.self > 2*a.self:
			after = after[1:]
		default:
			pair(a, b)
			before, after = before[1:], after[1:]
		}
	}
}
