package jsprof

import (
	"slices"
	"strings"
)

const (
	// shortestBase is the length below which a text is simply stored again.
	shortestBase = 1 << 10
	// Most programs load no script twice, so a writer starts by keeping few texts. It
	// keeps more each time that it has let go of one too soon.
	firstBudget, largestBudget = 4 << 20, 64 << 20
	// mostBases bounds the search for the base of each new text.
	mostBases = 256
)

// bases are the latest texts that a writer has stored, oldest first. A new one may be a version of one of them.
type bases struct {
	list        []base
	held, extra int
}

type base struct {
	lineage
	number uint64
	url    string
	length int
	text   string // empty once it was let go
}

// add takes a new text, and returns the number of its base and the edits from that; 0 if it is to be stored whole.
func (b *bases) add(number uint64, url, text string) (baseNumber uint64, edits []edit) {
	if len(text) < shortestBase || len(text) > maxPayload {
		return 0, nil
	}
	next := base{lineage: lineage{wholeLength: len(text)}, number: number, url: url, length: len(text), text: text}
	if at := b.find(url, text); at >= 0 {
		old := b.list[at]
		edits = diff(old.text, text)
		if lineage, ok := old.next(len(edits), len(text)); ok && edits != nil {
			next.lineage, baseNumber = lineage, old.number
		}
		if edits != nil {
			b.list, b.held = slices.Delete(b.list, at, at+1), b.held-old.length
		}
	}
	b.list, b.held = append(b.list, next), b.held+len(text)
	b.trim()
	return baseNumber, edits
}

// find returns the index of a base that text resembles, or -1. It tries the latest with its URL and the one closest in length.
func (b *bases) find(url, text string) int {
	named, closest, gap := -1, -1, len(text)/64+64
	for i := range b.list {
		old := &b.list[i]
		if old.url == url && url != "" {
			named = i
		}
		if distance := max(old.length-len(text), len(text)-old.length); distance <= gap {
			closest, gap = i, distance
		}
	}
	switch {
	case named >= 0 && resembles(b.list[named].text, text, len(text)):
		return named
	case closest >= 0 && resembles(b.list[closest].text, text, gap+len(text)/64):
		return closest
	}
	// Short texts are often alike in length by chance.
	const long = 64 << 10
	if named >= 0 && b.list[named].text == "" || closest >= 0 && b.list[closest].text == "" && len(text) > long {
		b.extra = min(b.extra+len(text)+len(text)/8, largestBudget-firstBudget)
	}
	return -1
}

// resembles looks for a few pieces of text in old, no further than reach from where they are.
func resembles(old, text string, reach int) bool {
	const probes, needed = 5, 2
	found := 0
	for i := 1; i <= probes && found < needed; i++ {
		at := len(text) * i / (probes + 1)
		end := min(at+reach+block, len(old))
		if strings.Contains(old[min(max(at-reach, 0), end):end], text[at:at+block]) {
			found++
		}
	}
	return found >= needed
}

// trim lets go of the oldest texts, and remembers their names and lengths for a while.
func (b *bases) trim() {
	if len(b.list) > mostBases {
		// A short one goes first, so that the many modules of a server do not push out its bundle.
		oldest := b.list[:mostBases/8]
		at := 0
		for i := range oldest {
			if oldest[i].length < oldest[at].length {
				at = i
			}
		}
		b.held -= len(b.list[at].text)
		b.list = slices.Delete(b.list, at, at+1)
	}
	for i := 0; b.held > firstBudget+b.extra; i++ {
		b.held -= len(b.list[i].text)
		b.list[i].text = ""
	}
}
