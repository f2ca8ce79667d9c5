package codelog

import (
	"strings"

	"github.com/jsprof/jsprof/profile"
)

// deopt reads: time, size, code start, inlined call, script offset, kind, position, reason.
func (l *Log) deopt(f *fields) {
	at := f.time()
	f.next()
	start := f.address()
	var where position
	where.call, where.offset = int32(f.number()), int32(f.number())
	kind := strings.TrimPrefix(f.text(l.quoted), "deopt-")
	f.next()
	reason := f.text(l.quoted)
	// Leaving code for on-stack replacement is a promotion to the next tier.
	if f.bad || l.Hidden() || strings.HasPrefix(reason, "prepare for on stack replacement") {
		return
	}
	marker := profile.Marker{Kind: profile.MarkerDeopt, Category: profile.CategoryDeopt, Name: reason, Detail: "eager"}
	found, ok := l.code.Find(start)
	if kind == "lazy" || kind == "dependency-change" {
		// Code is first declared invalid, with the reason, and then left by each call that is still in it.
		if ok && found.Code.retired {
			return
		}
		marker.Detail = "lazy"
	}
	if ok {
		found.Code.retired = found.Code.retired || marker.Detail == "lazy"
		marker.Stack = l.push(0, l.expand(found.Code, where, 0))
	} else {
		marker.Stack = l.label(0, profile.NameUnknown, profile.CategoryOther)
	}
	marker.Time, marker.Thread = l.advance(at), l.threadID()
	l.builder.AddMarker(marker)
}

// disableOptimization reads: name, reason. The record has no time and no address,
// so it is taken to mean the latest function of that name.
func (l *Log) disableOptimization(f *fields) {
	name, reason := repairName(f.text(l.quoted)), f.text(l.quoted)
	if fn := l.byName[name]; fn != nil && name != "" && !f.bad && !l.Hidden() {
		stack := l.push(0, l.expand(&code{function: fn}, nowhere, 0))
		l.builder.AddMarker(profile.Marker{Kind: profile.MarkerOptDisabled, Time: l.now, Name: reason, Thread: l.threadID(), Stack: stack})
	}
}
