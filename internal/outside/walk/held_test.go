package walk

import (
	"slices"
	"testing"
	"time"

	"github.com/jsprof/jsprof/internal/outside/site"
	"github.com/jsprof/jsprof/profile"
)

func TestHeldSampleIsWholeOnlyOnceItsShapeIsBelieved(t *testing.T) {
	w := New(Options{})
	held := w.newThread(nil, profile.Thread{})
	for shape, name := range []string{"first", "second"} {
		whole := []*site.Site{site.Named(name, profile.KindJS)}
		w.held[held] = append(w.held[held], heldSample{event: site.Event{Weight: 1}, shape: uint64(shape), whole: whole, cut: []*site.Site{w.labels.Truncated}})
	}
	for _, step := range []struct {
		agreed int
		now    time.Duration
		want   []string
	}{
		{agreed: trustAfter - 1},
		{agreed: trustAfter, want: []string{"second"}},
		{agreed: trustAfter, now: time.Second, want: []string{"second", profile.NameTruncated}},
	} {
		held.deep = deepStack{shape: 1, agreed: step.agreed}
		w.reviewHeld(step.now)
		var got []string
		for _, stack := range w.Batch.Events() {
			got = append(got, stack[0].Function().Name)
		}
		if !slices.Equal(got, step.want) {
			t.Errorf("after %+v there are %q", step, got)
		}
	}
	if len(w.held) > 0 {
		t.Error("the thread is still held")
	}
}
