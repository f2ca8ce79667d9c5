package report

import (
	"cmp"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/jsprof/jsprof/internal/analysis"
	"github.com/jsprof/jsprof/internal/text/safetext"
	"github.com/jsprof/jsprof/profile"
)

const (
	// summaryBytes keeps a summary short enough for a comment or a prompt.
	summaryBytes  = 6000
	findingsShown = 7
	// A finding matters from 1 part in 33.
	findingParts = 33
)

// finding is one thing that a summary tells.
type finding struct {
	weight int64
	// what is prose around name, which is code.
	name, what string
	at         *analysis.Place
	source     profile.SourceID
	wentTo     string
	path       string
	// command is the arguments that go deeper, after the files.
	command, flags string
}

// writeSummary writes the findings that fit, the heaviest first.
func (c *contents) writeSummary(w io.Writer) error {
	const longestNote, notesShown = 300, 3
	head, tail := &page{Style: c.Style}, &page{Style: c.Style}
	c.header(head)
	var notes []string
	for _, note := range first(c.notes(), notesShown) {
		notes = append(notes, clip(note, longestNote))
	}
	tail.notes(notes)
	if head.out.Len()+tail.out.Len() > summaryBytes/2 {
		tail = &page{}
	}
	findings := c.findings()
	if len(findings) == 0 {
		head.paragraph("No function, module or pause stands out.")
	}
	sources, shown := analysis.NewSources(cmp.Or(c.loading, c.weights).Profile), 0
	for i := range findings {
		text := c.describe(&findings[i], shown+1, sources)
		if head.out.Len()+len(text)+tail.out.Len() < summaryBytes && shown < c.atMost(findingsShown) {
			head.out.WriteString(text)
			shown++
		}
	}
	head.out.WriteString(tail.out.String())
	return head.writeTo(w)
}

func (c *contents) describe(f *finding, number int, sources *analysis.Sources) string {
	share := when(f.weight != 0, "**"+c.scale.share(f.weight)+"** ("+c.scale.amount(f.weight)+")")
	text := fmt.Sprintf("%d. %s\n", number, join(" ", share, codeSpan(clip(f.name, longestLine)), markdownText(f.what)))
	detail := func(title, markdown string) {
		if markdown != "" {
			text += "   - " + title + ": " + markdown + "\n"
		}
	}
	if f.at != nil {
		at := analysis.Place{File: f.at.File, Line: f.at.Line, Kind: f.at.Kind}
		detail("At", join(" ", codeSpan(clip(c.where(&at), 2*longestLine)), codeSpan(excerpt(sources, f.source, f.at.Line, f.at.Column))))
	}
	detail("Goes to", markdownText(f.wentTo))
	detail("Path", codeSpan(clip(f.path, 4*longestLine)))
	detail("Deeper", codeSpan(join(" ", "jsprof", cmp.Or(f.command, "report"), c.arguments(), f.flags)))
	return text + "\n"
}

// codeSpan is markdownCode outside of a table, where only a backtick can end the span.
func codeSpan(text string) string {
	if text = safetext.Line(strings.TrimSpace(text)); text == "" || strings.Contains(text, "`") {
		return markdownText(text)
	}
	return "`" + text + "`"
}

func (c *contents) arguments() string {
	var words []string
	for _, word := range c.Arguments {
		words = append(words, shellWord(word))
	}
	return cmp.Or(strings.Join(words, " "), "FILE")
}

func shellWord(word string) string {
	if regexp.MustCompile(`^[\w./:=@,+-]+$`).MatchString(word) {
		return word
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}

func (c *contents) findings() []finding {
	all := slices.Concat(c.ownFindings(), c.otherFindings(), c.moduleFindings(), c.engineFindings())
	for i := range c.digest.Helpers {
		if r := &c.digest.Helpers[i]; analysis.IsNamedWork(&r.Place) {
			all = append(all, finding{weight: r.Self, name: strings.Trim(r.Name, "()"), what: "runs on threads with no JavaScript.", flags: "--focus " + shellWord(r.Name) + " --by thread"})
		}
	}
	all = slices.DeleteFunc(all, func(f finding) bool { return f.weight < c.leastFinding() })
	slices.SortStableFunc(all, func(a, b finding) int { return cmp.Compare(b.weight, a.weight) })
	stall := c.stallFinding()
	return append(all[:min(len(all), findingsShown-len(stall))], stall...)
}

func (c *contents) leastFinding() int64 { return max(1, (c.scale.whole-c.table.Waiting)/findingParts) }

func (c *contents) ownFindings() (found []finding) {
	if len(c.digest.Own) == 0 {
		return nil
	}
	own := analysis.Weigh(c.Filter.Own.Fold(cmp.Or(c.loading, c.weights).Profile))
	lines := own.Table(analysis.ByLine).Rows
	for _, r := range first(c.digest.Own, findingsShown) {
		f := c.functionFinding(own, &r, lines, "--tree")
		f.what, f.wentTo = "is your code, with all that it calls.", wentToCell(&r, c.scale)
		found = append(found, f)
	}
	return found
}

// otherFindings are the hottest functions and packages among the samples that the user's code did not lead to.
func (c *contents) otherFindings() (found []finding) {
	rest := analysis.Weigh(c.Filter.Own.Without(c.profile, c.loading != nil))
	rows := slices.DeleteFunc(rest.Table(analysis.ByFunction).Rows, func(r analysis.Row) bool { return r.Kind == profile.KindLabel || r.Kind == profile.KindKernel })
	lines, outside := rest.Table(analysis.ByLine).Rows, when(len(c.digest.Own) > 0, ", with none of your code among its callers")
	for _, r := range first(rows, findingsShown) {
		f := c.functionFinding(rest, &r, lines, "--by line")
		f.what = c.takes() + " itself" + outside + "."
		// What only the runtime calls is its own start, which nobody can change.
		if r.Source != 0 || f.path != "" || !slices.Contains(analysis.ScriptThreads(c.profile), true) {
			found = append(found, f)
		}
	}
	for _, r := range first(rest.Table(analysis.ByPackage).Rows, findingsShown) {
		if r.Self >= 3*c.leastFinding() && !strings.HasPrefix(r.Name, "(") && !strings.HasSuffix(r.Name, ":") {
			found = append(found, finding{weight: r.Self, name: r.Name, what: "is a package that " + c.takes() + " in all" + outside + ".", flags: "--by package"})
		}
	}
	return found
}

func (c *contents) takes() string {
	if c.table.Type.Unit == profile.Bytes {
		return "allocates this much"
	}
	return "takes this time"
}

func (c *contents) functionFinding(w *analysis.Weights, r *analysis.Row, lines []analysis.Row, view string) finding {
	p := w.Profile
	f := finding{weight: r.Self, name: analysis.ShortName(p, &p.Functions[r.Function]), at: &r.Place}
	if hottest := slices.IndexFunc(lines, func(line analysis.Row) bool { return line.Function == r.Function && line.Line != 0 }); hottest >= 0 {
		f.at = &lines[hottest].Place
	}
	f.source, f.flags = r.Source, "--focus "+shellWord(c.focusOn(r))+" "+view
	// A module that only imports others has no samples to focus on.
	if int(r.Function) >= len(c.profile.Functions) {
		f.flags = "--by module"
	}
	var steps []string
	for _, id := range w.HotPath(r.Function) {
		function := &p.Functions[id]
		if name := analysis.ShortName(p, function); !analysis.IsRuntime(p.File(function)) && (steps == nil || steps[len(steps)-1] != name) {
			steps = append(steps, clip(name, longestLine/2))
		}
	}
	f.path = when(len(steps) > 1, arrows(steps))
	return f
}

// focusOn returns the value of --focus that selects a function.
func (c *contents) focusOn(r *analysis.Row) string {
	if r.Line == 0 || !strings.HasPrefix(r.Name, "(") && len(r.Name) <= longestLine {
		return r.Name
	}
	return regexp.QuoteMeta(r.File[strings.LastIndexAny(r.File, `/\`)+1:]) + ":" + strconv.Itoa(int(r.Line)) + "$"
}

func (c *contents) moduleFindings() (found []finding) {
	for _, r := range c.costlyModules() {
		var phases []string
		for phase, name := range []string{"resolving", "reading", "compiling", "evaluating"} {
			phases = append(phases, when(r.Module.Phases[phase] > r.Self/20, name+" "+c.scale.share(r.Module.Phases[phase])))
		}
		found = append(found, finding{
			weight: r.Self, name: c.path(r.File), what: "is slow to load" + when(IsEstimate(r), ", as estimated from its size") + ".",
			wentTo: join(", ", phases...), path: c.importChain(&r), flags: "--by module",
		})
	}
	return found
}

// engineFindings are parts of the weight above, seen by their cause.
func (c *contents) engineFindings() (found []finding) {
	for _, cause := range c.weights.Causes() {
		// Compiling is mostly start-up, which the modules tell better.
		if len(cause.Sites) == 0 || cause.Category == profile.CategoryCompile || cause.Weight-cause.Background < 3*c.leastFinding() {
			continue
		}
		site := &cause.Sites[0]
		found = append(found, finding{
			weight: cause.Weight - cause.Background, at: &site.Place, source: site.Source,
			what: fmt.Sprintf("%s; the line that causes the most has %s.", causeNames[cause.Category], c.scale.share(site.Weight)),
		})
	}
	if d := analysis.FindDeopts(c.profile); len(d.Rows) > 0 {
		row := &d.Rows[0]
		found = append(found, finding{weight: row.Slowed, name: row.Name, what: "ran unoptimized: " + clip(reasonCell(row), longestLine) + ".", at: &row.Place, source: row.Source, command: "deopts"})
	}
	return found
}

// stallFinding has no weight, since stalls are in wall time and made of what the other findings name.
func (c *contents) stallFinding() []finding {
	stalls := analysis.FindEvents(c.profile, profile.MarkerStall, 1)
	if stalls.Count == 0 {
		return nil
	}
	longest := &stalls.Longest[0]
	var steps []string
	for _, frame := range slices.Backward(withoutDispatch(analysis.Positions(c.profile, longest.Stack))) {
		steps = append(steps, clip(frame.Name, longestLine/2))
	}
	return []finding{{
		what:  fmt.Sprintf("The event loop stalled %s, at most for %s.", times(stalls.Count), duration(longest.Duration)),
		path:  arrows(steps),
		flags: fmt.Sprintf("--from %dms --to %dms", longest.Time.Milliseconds(), (longest.Time+longest.Duration).Milliseconds()+1),
	}}
}
