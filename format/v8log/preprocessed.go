package v8log

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/jsprof/jsprof/internal/text/jsonscan"
	"github.com/jsprof/jsprof/profile"
)

// JSONPaths lists the members that only the output of --prof-process --preprocess has.
func JSONPaths() []string { return []string{"code[].type", "ticks[].vm", "functions[].codes"} }

// preprocessedStart allows for the warnings that Node.js prints to the same stream first.
var preprocessedStart = regexp.MustCompile(`(?m)^\s*\{\s*"(code|functions|ticks|scripts)"\s*:`)

// preprocessed is a log in which each address has become an index into code and an offset.
// It is read by turning it back into records, so that both forms mean the same.
type preprocessed struct {
	s       *jsonscan.Scanner
	code    []codeEntry
	ticks   []tickEntry
	scripts []scriptEntry
}

type codeEntry struct {
	name, class, kind string
	function          int64
	source            *sourceEntry
	deopt             *deoptEntry
}

type sourceEntry struct {
	script, start      int64
	positions, inlined string
	functions          []int64
}

type deoptEntry struct {
	time, call, offset  int64
	kind, place, reason string
}

type tickEntry struct {
	time, state int64
	addresses   []uint64
}

type scriptEntry struct {
	id        int
	url, text string
}

// addressOf gives each entry of code a range of its own, with room before it.
func addressOf(index int64) uint64 { return uint64(index+1) << 32 }

const (
	codeSize = 1 << 31
	// unresolved is an address in no code.
	unresolved = 1
)

func readPreprocessed(r io.Reader) (*profile.Profile, error) {
	p := preprocessed{s: jsonscan.New(r)}
	for key := range p.s.Members() {
		switch string(key) {
		case "code":
			for range p.s.Elements() {
				p.code = append(p.code, p.readCode())
			}
		case "ticks":
			for range p.s.Elements() {
				p.ticks = append(p.ticks, p.readTick())
			}
		case "scripts":
			for id := range p.s.Elements() {
				p.readScript(id)
			}
		}
	}
	leftover, err := p.s.Finish()
	if err != nil {
		return nil, err
	}
	log := newReader()
	log.b.Notes = leftover
	if err := p.replay(log); err != nil {
		return nil, err
	}
	return log.finish()
}

func (p *preprocessed) readCode() (c codeEntry) {
	for key := range p.s.Members() {
		switch string(key) {
		case "name":
			c.name = p.s.Text()
		case "type":
			c.class = p.s.Text()
		case "kind":
			c.kind = p.s.Text()
		case "func":
			c.function = p.s.Int()
		case "source":
			c.source = p.readSource()
		case "deopt":
			c.deopt = p.readDeopt()
		}
	}
	return c
}

func (p *preprocessed) readSource() *sourceEntry {
	source := new(sourceEntry)
	for key := range p.s.Members() {
		switch string(key) {
		case "script":
			source.script = p.s.Int()
		case "start":
			source.start = p.s.Int()
		case "positions":
			source.positions = p.s.Text()
		case "inlined":
			source.inlined = p.s.Text()
		case "fns":
			source.functions = p.s.Column(0)
		}
	}
	return source
}

func (p *preprocessed) readDeopt() *deoptEntry {
	d := new(deoptEntry)
	for key := range p.s.Members() {
		switch string(key) {
		case "tm":
			d.time = p.s.Int()
		case "inliningId":
			d.call = p.s.Int()
		case "scriptOffset":
			d.offset = p.s.Int()
		case "bailoutType":
			d.kind = p.s.Text()
		case "posText":
			d.place = p.s.Text()
		case "reason":
			d.reason = p.s.Text()
		}
	}
	return d
}

func (p *preprocessed) readTick() (t tickEntry) {
	for key := range p.s.Members() {
		switch string(key) {
		case "tm":
			t.time = p.s.Int()
		case "vm":
			t.state = p.s.Int()
		case "s":
			t.addresses = p.readStack()
		}
	}
	return t
}

// readStack reads pairs: an index and an offset, or -1 and an address.
func (p *preprocessed) readStack() (addresses []uint64) {
	var index int64
	for i := range p.s.Elements() {
		if i%2 == 0 {
			index = p.s.Int()
		} else if offset := p.s.Float(); index >= 0 {
			addresses = append(addresses, addressOf(min(index, codeSize))+uint64(min(max(offset, 0), codeSize-1)))
		} else {
			addresses = append(addresses, uint64(min(max(offset, 0), unresolved)))
		}
	}
	return addresses
}

func (p *preprocessed) readScript(id int) {
	script := scriptEntry{id: id}
	for key := range p.s.Members() {
		switch string(key) {
		case "url":
			script.url = p.s.Text()
		case "name": // the URL in old versions, and only its last part in new ones
			script.url = cmp.Or(script.url, p.s.Text())
		case "source":
			script.text = p.s.Text()
		}
	}
	if script.text != "" {
		p.scripts = append(p.scripts, script)
	}
}

var escaper = strings.NewReplacer(`\`, `\\`, ",", `\x2C`, `"`, `\x22`)

var tierMarks = map[string]string{"Unopt": "~", "Baseline": "^", "Sparkplug": "^", "Turboprop": "+", "Maglev": "+", "Opt": "*"}

func (p *preprocessed) replay(log *reader) error {
	sampled := make([]bool, len(p.code))
	for i, t := range p.ticks {
		for _, address := range t.addresses {
			if index := int64(address>>32) - 1; index >= int64(len(sampled)) {
				return fmt.Errorf("tick %d names code %d, but there are %d entries", i, index, len(sampled))
			} else if index >= 0 {
				sampled[index] = true
			}
		}
	}
	if slices.ContainsFunc(p.scripts, func(s scriptEntry) bool { return strings.HasPrefix(s.url, "node:") }) {
		log.applyf("v8-version,10,0,0,0,-node")
	}
	for _, s := range p.scripts {
		log.applyf("script-source,%d,%s,%s", s.id, escaper.Replace(s.url), escaper.Replace(s.text))
	}
	p.replayCode(log, sampled)
	p.replayEvents(log)
	if log.b.Samples.Len() == 0 && len(log.b.Markers) == 0 {
		return errors.New(noTicks)
	}
	return nil
}

func (p *preprocessed) replayCode(log *reader, sampled []bool) {
	var library string
	for i, c := range p.code {
		at, name := addressOf(int64(i)), c.name
		switch {
		case c.class == "SHARED_LIB":
			library = c.name
			log.AddNative(at, codeSize, library, "")
		case c.class == "JS":
			log.applyf("code-creation,JS,0,0,%#x,%d,%s,%#x,%s", at, uint64(codeSize), escaper.Replace(name), uint64(c.function)+1, tierMarks[c.kind])
		case !sampled[i]:
		case c.class == "CPP":
			log.AddNative(at, codeSize, library, c.name)
		default:
			log.applyf("code-creation,%s,0,0,%#x,%d,%s", escaper.Replace(c.kind), at, uint64(codeSize), escaper.Replace(name))
		}
		if s := c.source; s != nil {
			var inlined bytes.Buffer
			for _, function := range s.functions {
				fmt.Fprintf(&inlined, "S%#x", uint64(max(function, -1)+1))
			}
			log.applyf("code-source-info,%#x,%d,%d,0,%s,%s,%s", at, s.script, s.start, escaper.Replace(s.positions), escaper.Replace(s.inlined), &inlined)
		}
	}
}

// replayEvents merges the deoptimizations, which lie with their code, into the ticks.
func (p *preprocessed) replayEvents(log *reader) {
	var deoptimized []int
	for i, c := range p.code {
		if c.deopt != nil {
			deoptimized = append(deoptimized, i)
		}
	}
	slices.SortStableFunc(deoptimized, func(a, b int) int { return cmp.Compare(p.code[a].deopt.time, p.code[b].deopt.time) })
	deoptsUntil := func(time int64) {
		for ; len(deoptimized) > 0 && p.code[deoptimized[0]].deopt.time <= time; deoptimized = deoptimized[1:] {
			d := p.code[deoptimized[0]].deopt
			log.applyf("code-deopt,%d,0,%#x,%d,%d,%s,%s,%s", d.time, addressOf(int64(deoptimized[0])), d.call, d.offset,
				escaper.Replace(d.kind), escaper.Replace(d.place), escaper.Replace(d.reason))
		}
	}
	var line []byte
	for _, t := range p.ticks {
		deoptsUntil(t.time)
		pc, callers := uint64(0), t.addresses
		if len(callers) > 0 {
			pc, callers = callers[0], callers[1:]
		}
		line = fmt.Appendf(line[:0], "tick,%#x,%d,0,0x0,%d", pc, t.time, t.state)
		for _, address := range callers {
			line = strconv.AppendUint(append(line, ",0x"...), address, 16)
		}
		log.apply(line)
	}
	deoptsUntil(math.MaxInt64)
}
