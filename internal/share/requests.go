package share

import (
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"
)

func wordsOf(text string) []string {
	return strings.FieldsFunc(text, func(c rune) bool { return c < utf8.RuneSelf && (c == '_' || !isWordByte(byte(c))) })
}

// plainWord matches what people call a part of a route, as in "orders", "orderId", "Users" and "v2".
var plainWord = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^[A-Za-z][a-z]{0,15}([A-Z][a-z]{1,15}){0,3}(ID)?[0-9]{0,2}$|^[0-9]{1,2}$`)
})

// route hides a token that a program has put into a template, as in the path of a webhook. The
// file that sets up the routes has often run too briefly to be sampled, so plain words need no literal.
func (r *Rule) route(label string) string {
	method, template, _ := strings.Cut(label, " ")
	if !strings.Contains(template, "/") {
		return cleanURLs(label)
	}
	segments := strings.Split(template, "/")
	for i, segment := range segments {
		if slices.ContainsFunc(wordsOf(segment), func(word string) bool { return !plainWord().MatchString(word) && !r.literals.has(word) }) {
			segments[i] = r.hide(segment)
		}
	}
	return method + " " + strings.Join(segments, "/")
}

// spanName puts one sign for all that differs between requests, since a back end makes a series of each name.
func (r *Rule) spanName(name string) string {
	if r.literals.has(name) {
		return name
	}
	parts := strings.Fields(name)
	for i, part := range parts {
		isMade := func(word string) bool { return word[0] <= '9' && word[0] >= '0' || !r.literals.has(word) }
		if !slices.Contains(methods, part) && slices.ContainsFunc(wordsOf(part), isMade) {
			parts[i], r.Hid = "*", true
		}
	}
	return strings.Join(parts, " ")
}

// methods name the spans of requests.
var methods = []string{"GET", "HEAD", "POST", "PUT", "DELETE", "OPTIONS", "PATCH"}
