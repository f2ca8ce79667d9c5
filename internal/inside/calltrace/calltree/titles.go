package calltree

import (
	"slices"
	"strconv"
	"time"

	"github.com/jsprof/jsprof/profile"
)

// profiles are the titled profiles of a tree. Each belongs to the global object (the
// realm) that started it, and sees the calls of all realms that share the tree.
type profiles struct {
	running []titled
	ended   []profile.Marker
	started int64
	// titles are those of the calls that have not been settled yet.
	titles []profile.Attr
}

type titled struct {
	title string
	realm uint32
	id    int64
	start time.Duration
}

// StartProfile starts a titled profile at a time since the start of the recording,
// unless the realm is running one of that title. An empty title becomes "Profile N".
func (t *Tree) StartProfile(realm uint32, title string, now time.Duration) {
	if title == "" {
		title = "Profile " + strconv.FormatInt(t.started+1, 10)
	}
	if t.latest(realm, title) < 0 {
		t.started++
		t.running = append(t.running, titled{title, realm, t.started, now})
		t.retitle()
	}
}

// StopProfile ends the realm's profile of that title or, for an empty title, its
// latest. It reports whether there was one.
func (t *Tree) StopProfile(realm uint32, title string, now time.Duration) bool {
	i := t.latest(realm, title)
	if i >= 0 {
		t.stop(i, now)
	}
	return i >= 0
}

// EndRealm ends the profiles of a global object that has gone away.
func (t *Tree) EndRealm(realm uint32, now time.Duration) {
	for t.StopProfile(realm, "", now) {
	}
}

// End ends all profiles. A [Tree.Flush] must follow.
func (t *Tree) End(now time.Duration) {
	for len(t.running) > 0 {
		t.stop(len(t.running)-1, now)
	}
}

// SetTitles names the profiles that see the calls from here on. It is for a tracer
// that keeps its profiles itself, in place of [Tree.StartProfile].
func (t *Tree) SetTitles(titles []string) {
	t.settle()
	t.titles = nil
	for _, title := range slices.Compact(slices.Sorted(slices.Values(titles))) {
		t.titles = append(t.titles, profile.Attr{Key: profile.AttrTitle, Value: title})
	}
}

func (t *Tree) latest(realm uint32, title string) int {
	for i, p := range slices.Backward(t.running) {
		if p.realm == realm && (title == "" || p.title == title) {
			return i
		}
	}
	return -1
}

func (t *Tree) stop(i int, now time.Duration) {
	p := t.running[i]
	t.ended = append(t.ended, profile.Marker{Kind: profile.MarkerProfile, Name: p.title, Count: p.id, Time: p.start, Duration: now - p.start})
	t.running = slices.Delete(t.running, i, i+1)
	t.retitle()
}

func (t *Tree) retitle() {
	titles := make([]string, len(t.running))
	for i, p := range t.running {
		titles[i] = p.title
	}
	t.SetTitles(titles)
}
