package sourcemap

import (
	"strconv"
	"strings"

	"github.com/jsprof/jsprof/internal/text/jstext"
)

// A loader that compiles a file on its way in keeps most of its tokens, in their order. So a map can
// be made from the two texts: first of functions, which must agree as wholes, and then of their tokens.

// topLevel stands for the start of the function that a token is in, if it is in none.
const topLevel = -1

// side is one of two texts that are being aligned.
type side struct {
	*jstext.Text
	tokens []jstext.Token
	// owners has the start of the innermost function of each token.
	owners []int32
	sizes  map[int32]int
	// names has the name of each function that has one.
	names map[int32]string
	named jstext.Names
}

func newSide(text *jstext.Text) *side {
	functions := jstext.FindFunctions(text.String())
	s := &side{Text: text, sizes: map[int32]int{}, names: map[int32]string{}, named: text.NamesOf(functions)}
	for token := range jstext.Tokens(text.String()) {
		owner := int32(topLevel)
		if f, ok := functions.Around(token.Offset); ok {
			owner = f.Start
		}
		// V8 starts an async arrow function at its keyword.
		if last := len(s.tokens) - 1; owner == token.Offset && last >= 0 && s.tokens[last].Text == "async" {
			s.owners[last] = owner
		}
		s.tokens, s.owners = append(s.tokens, token), append(s.owners, owner)
		s.sizes[owner]++
	}
	for name, functions := range s.named {
		for _, f := range functions {
			s.names[f.Start] = name
		}
	}
	return s
}

func (s *side) at(token int) Position { return s.PositionOf(s.tokens[token].Offset) }

// numbered gives equal tokens equal numbers. Compilers respell numbers and change quotes.
func (s *side) numbered(known map[string]int32) []int32 {
	numbers := make([]int32, len(s.tokens))
	for i, token := range s.tokens {
		key := token.Text
		switch token.Kind {
		case jstext.Number:
			if whole, err := strconv.ParseInt(key, 0, 64); err == nil {
				key = strconv.FormatFloat(float64(whole), 'g', -1, 64)
			} else if value, err := strconv.ParseFloat(strings.ReplaceAll(key, "_", ""), 64); err == nil {
				key = strconv.FormatFloat(value, 'g', -1, 64)
			}
		case jstext.Literal:
			key = strings.ReplaceAll(key, "'", `"`)
		}
		if known[key] == 0 {
			known[key] = int32(len(known) + 1)
		}
		numbers[i] = known[key]
	}
	return numbers
}

type alignment struct {
	ran, written *side
	// partners has, for each token that ran, the one that was written.
	partners []int32
	// functions has, by their starts, the written function of each that ran, where that is certain.
	functions map[int32]int32
}

// align returns a map from a text that ran to the file that it was made from. What is in doubt has no mapping.
func align(ran, written *jstext.Text, file *File) *Map {
	a := &alignment{ran: newSide(ran), written: newSide(written)}
	known := map[string]int32{}
	a.partners = matchTokens(a.ran.numbered(known), a.written.numbered(known))
	a.pairFunctions()
	a.dropChanceMatches()
	const segmentBytes = 40
	segments := a.segments()
	return &Map{Files: []*File{file}, mappings: mappings{checkpoints: segments, stride: 1}, size: segmentBytes * len(segments)}
}

// pairFunctions pairs those with a name that no other has, and those that share most of their tokens.
func (a *alignment) pairFunctions() {
	shared, fromRan, fromWritten := map[[2]int32]int{}, map[int32]int{}, map[int32]int{}
	for i, partner := range a.partners {
		if partner != unmatched {
			ran, written := a.ran.owners[i], a.written.owners[partner]
			shared[[2]int32{ran, written}]++
			fromRan[ran]++
			fromWritten[written]++
		}
	}
	a.functions = map[int32]int32{topLevel: topLevel}
	for both, count := range shared {
		ran, written := both[0], both[1]
		isMost := 3*count > 2*fromRan[ran] && 3*count > 2*fromWritten[written] && 2*count > min(a.ran.sizes[ran], a.written.sizes[written])
		// A compiler may add to a name, as in _Cart and size2.
		ranName, writtenName := a.ran.names[ran], a.written.names[written]
		namesAgree := ranName == "" || strings.Contains(ranName, writtenName)
		if isMost && namesAgree && ran != topLevel && (written != topLevel || ranName == "") {
			a.functions[ran] = written
		}
	}
	for name := range a.ran.named {
		ran, isOnly := a.ran.named.Only(name)
		if written, ok := a.written.named.Only(name); ok && isOnly {
			a.functions[ran] = written
		}
	}
}

// dropChanceMatches drops pairs that are in different functions, and lone punctuation.
func (a *alignment) dropChanceMatches() {
	const convincing = 3
	for start, end := 0, 0; start < len(a.partners); start = end {
		hasText := a.ran.tokens[start].Kind != jstext.Punctuation
		for end = start + 1; end < len(a.partners) && a.partners[end-1] != unmatched && a.partners[end] == a.partners[end-1]+1; end++ {
			hasText = hasText || a.ran.tokens[end].Kind != jstext.Punctuation
		}
		for i := start; i < end && a.partners[i] != unmatched; i++ {
			written, paired := a.functions[a.ran.owners[i]]
			if !paired || written != a.written.owners[a.partners[i]] || !hasText && end-start < convincing {
				a.partners[i] = unmatched
			}
		}
	}
}

// segments returns a mapping for each token that ran.
func (a *alignment) segments() []cursor {
	segments := make([]cursor, len(a.partners))
	previous, next := unmatched, unmatched
	for i, partner := range a.partners {
		for next < i || next < len(a.partners) && a.partners[next] == unmatched {
			next++
		}
		s := &segments[i].segment
		owner := a.ran.owners[i]
		written, ok := a.functions[owner]
		switch s.generated = a.ran.at(i); {
		case !ok:
		case a.ran.tokens[i].Offset <= owner:
			// A loader's wrapper starts nowhere, and so is taken for the top level.
			s.original, ok = a.written.PositionOf(max(written, 0)), written != topLevel
		case partner != unmatched:
			s.original = a.written.at(int(partner))
		default:
			s.original, ok = a.between(i, previous, next)
		}
		if s.fields = 1; ok {
			s.fields = 4
		}
		if partner != unmatched {
			previous = i
		}
	}
	return segments
}

// between places a token that the compiler added, such as the start of "(0, module.f)(x)", with a
// neighbour on its line. All that it could stand for must have been written on that neighbour's line.
func (a *alignment) between(token, previous, next int) (at Position, ok bool) {
	first, last := 0, len(a.written.tokens)-1
	if previous != unmatched {
		first = int(a.partners[previous]) + 1
	}
	if next < len(a.partners) {
		last = int(a.partners[next]) - 1
	}
	for _, neighbour := range []int{previous, next} {
		if neighbour == unmatched || neighbour == len(a.partners) || a.ran.owners[neighbour] != a.ran.owners[token] || a.ran.at(neighbour).Line != a.ran.at(token).Line {
			continue
		}
		written := a.written.at(int(a.partners[neighbour]))
		if ok && written.Line != at.Line {
			return Position{}, false
		}
		at, ok = written, true
	}
	return at, ok && (first > last || a.written.at(first).Line == at.Line && a.written.at(last).Line == at.Line)
}
