package report

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/jsprof/jsprof/internal/analysis"
	"github.com/jsprof/jsprof/profile"
)

// TableLines returns a line of titles and a line of text for each of rows, which are from t.
func TableLines(t *analysis.Table, rows []analysis.Row, style Style) []string {
	p := &page{Style: style}
	return p.lines(p.tableGrid(t, rows, nil))
}

// CallLines is like [TableLines] for the callers or callees of a function.
func CallLines(t *analysis.Table, rows []analysis.Row, style Style) []string {
	p := &page{Style: style}
	return p.lines(p.callsGrid(t, rows))
}

func (p *page) callsGrid(t *analysis.Table, rows []analysis.Row) *grid {
	s := tableScale(t)
	g := newGrid(column{"total", number}, column{"%", number}, column{"calls", number}, column{"function", code}, column{"location", location})
	for i := range rows {
		r := &rows[i]
		g.add(s.amount(r.Total), s.share(r.Total), when(t.Traced, count(r.Calls)), clip(r.Name, longestName)+awaitingMark(r.Awaiting, r.Total), p.where(&r.Place))
	}
	return g
}

// awaitingMark follows the name of a caller that was not on the stack, for all or a part of its total.
func awaitingMark(awaiting, total int64) string {
	return when(awaiting > 0, " (awaiting"+when(awaiting < total, " for "+percent(awaiting, total))+")")
}

// Longer names are mostly C++ templates.
const longestName = 160

func (p *page) tableGrid(t *analysis.Table, rows []analysis.Row, histories []analysis.History) *grid {
	s := tableScale(t)
	selfTitle, nameTitle := "self", string(t.By)
	switch {
	case t.Type == profile.Calls:
		selfTitle = "calls"
	case !t.By.Nests():
		selfTitle = "total"
	}
	if t.By == analysis.ByLine || t.By == analysis.ByBytecode {
		nameTitle = "function"
	}
	tierRole, idTitle := optional, "pid"+when(t.By != analysis.ByProcess, "/tid")
	// What a row's time went to says more than the tier of the little that is its own.
	charged := slices.ContainsFunc(rows, func(r analysis.Row) bool { return r.WentTo != nil })
	if t.By == analysis.ByBytecode {
		tierRole = word
	}
	g := newGrid(
		column{selfTitle, number}, column{"%", number}, column{"total", number}, column{"%", optionalNumber},
		column{"waiting", number}, column{"calls", number}, column{"per call", number},
		column{"bytecode", number}, column{"tier", tierRole}, column{"over time", optional},
		column{nameTitle, nameRole(t.By)}, column{"inlined into", code}, column{"location", location}, column{idTitle, word}, column{"went to", code},
	)
	for i := range rows {
		r := &rows[i]
		var total, totalShare, calls, perCall, bytecode, tier, history, into, where, ids string
		self, selfShare, name := s.amount(r.Self), s.share(r.Self), clip(r.Name+when(r.Class != "", " ("+r.Class+")"), longestName)
		if t.By.Nests() {
			self = when(restsOnEstimates(r), "~") + self
			total, totalShare, tier, where = s.amount(r.Total), s.share(r.Total), when(!charged, tierCell(r)), join(", ", p.where(&r.Place), callerPhrase(r))
		}
		if t.Traced && t.Type != profile.Calls {
			calls, perCall = count(r.Calls), when(r.Calls > 0 && r.Total > 0, duration(time.Duration(r.Total/max(r.Calls, 1))))
			if r.Self == 0 {
				self, selfShare = "-", ""
			}
			if r.Total == 0 && total != "" {
				total, totalShare = "-", ""
			}
		}
		if histories != nil && !charged {
			history = historyCell(&histories[i])
		}
		switch {
		case r.Code != nil:
			bytecode, into = when(r.Code.Bytecode >= 0, strconv.FormatInt(r.Code.Bytecode, 10)), r.Code.InlinedInto
		case t.By == analysis.ByProcess:
			where, ids = p.where(&r.Place), when(r.Thread.PID != 0, strconv.Itoa(r.Thread.PID))
		case r.Thread != nil:
			where = p.where(&r.Place)
			name += when(r.Thread.Process != "" && r.Thread.Process != r.Name, " of "+r.Thread.Process)
			ids = when(r.Thread.PID != 0 || r.Thread.TID != 0, fmt.Sprintf("%d/%d", r.Thread.PID, r.Thread.TID))
		case t.By == analysis.ByFile:
			name, where, tier = cmp.Or(where, name), "", ""
		case t.By == analysis.ByPackage:
			tier = ""
		case t.By == analysis.ByTier:
			name = tierRowName(r)
		}
		g.add(self, selfShare, total, totalShare, s.amountIfAny(r.Waiting), calls, perCall, bytecode, tier, history, name, into, where, ids, wentToCell(r, s))
	}
	return g
}

// restsOnEstimates reports whether enough of a row's self weight rests on estimated frames to mark it.
func restsOnEstimates(r *analysis.Row) bool { return r.Estimated > r.Self/10 }

const estimatedFramesNote = "A self weight with ~ is an estimate: this engine keeps no position for the instruction that optimized code is at, so a nearby one says which inlined function was running."

func nameRole(by analysis.By) role {
	if by == analysis.ByFile {
		return location
	}
	return code
}

// tierCell names the tier with the most time, and its share unless that is nearly all.
func tierCell(r *analysis.Row) string {
	tier := r.MainTier()
	if r.Code != nil {
		tier = r.Code.Tier
	}
	if tier == profile.TierNone {
		return ""
	}
	share := 100 * float64(r.Tiers[tier]) / float64(r.Self)
	return join(" ", r.Engine.TierName(tier, r.Kind), when(share < 90, fmt.Sprintf("%.0f%%", share)), when(r.OSR > r.Self/10, "OSR"))
}

func tierRowName(r *analysis.Row) string {
	tier := r.MainTier()
	if name := r.Engine.TierName(tier, profile.KindJS); name != tier.String() {
		return name + " (" + r.Name + ")"
	}
	return r.Name
}

const historySteps = 12

var tierGlyphs = [...]string{"·", "▁", "▃", "▅", "█"}

func historyCell(h *analysis.History) string {
	var cell strings.Builder
	for i := range h.Steps {
		cell.WriteString(tierGlyphs[h.Steps[i].MainTier()])
	}
	return cell.String()
}

// historyLegend explains the glyphs of the tiers that rows ran in.
func historyLegend(rows []analysis.Row) string {
	var parts []string
	for tier := profile.TierInterpreter; tier <= profile.TierOptimized; tier++ {
		var names []string
		for i := range rows {
			if name := rows[i].Engine.TierName(tier, rows[i].Kind); rows[i].Tiers[tier] != 0 && !slices.Contains(names, name) {
				names = append(names, name)
			}
		}
		parts = append(parts, when(names != nil, tierGlyphs[tier]+" "+strings.Join(names, "/")))
	}
	osr := slices.ContainsFunc(rows, func(r analysis.Row) bool { return r.OSR > r.Self/10 })
	return "Over time: " + join("  ", parts...) + when(osr, "; OSR code was entered in mid-loop") + "."
}
