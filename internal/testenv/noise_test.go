package testenv

import "testing"

func TestMostByChanceIsTheBinomialBound(t *testing.T) {
	for _, c := range []struct {
		n    int
		p    float64
		want int
	}{
		{n: 10, p: 0.5, want: 10},       // ten heads come once in 1,024 tries
		{n: 20, p: 0.5, want: 19},       // twenty come once in a million
		{n: 10_000, p: 0.5, want: 5225}, // 4.5 deviations of 50
		{n: 1000, p: 0.001, want: 8},    // a normal curve would say 5
		{n: 100, p: 0, want: 0},
		{n: 100, p: 1, want: 100},
	} {
		if got := MostByChance(c.n, c.p); got != c.want {
			t.Errorf("of %d at %v: %d, want %d", c.n, c.p, got, c.want)
		}
	}
}

type verdict struct {
	testing.TB
	failed bool
}

func (v *verdict) Errorf(string, ...any) { v.failed = true }

func TestCheckShareIsAsSharpAsItsSamples(t *testing.T) {
	for _, c := range []struct {
		samples, part int
		fails         bool
	}{
		{samples: 14_000, part: 7000 + 390},
		{samples: 14_000, part: 7000 + 420, fails: true},
		{samples: 14_000, part: 7000 - 420, fails: true},
		{samples: 1000, part: 560},
		{samples: 10, part: 5, fails: true},
		{samples: 0, fails: true},
	} {
		var whole Tally
		for range c.samples {
			whole.Add(1)
		}
		v := &verdict{TB: t}
		CheckShare(v, "half", float64(c.part), whole, 0.5)
		if v.failed != c.fails {
			t.Errorf("%d of %d: failed is %v", c.part, c.samples, v.failed)
		}
	}
}
