package jsonscan_test

import (
	"encoding/json"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"pgregory.net/rapid"

	"github.com/jsprof/jsprof/internal/text/jsonscan"
)

func decode(s *jsonscan.Scanner) any {
	switch s.Peek() {
	case '{':
		object := map[string]any{}
		for key := range s.Members() {
			name := string(key)
			object[name] = decode(s)
		}
		return object
	case '[':
		array := []any{}
		for range s.Elements() {
			array = append(array, decode(s))
		}
		return array
	case '"':
		return s.Text()
	case 't', 'f':
		return s.Int() == 1
	}
	if s.Null() {
		return nil
	}
	return s.Float()
}

// FuzzScanner has the standard library for its oracle.
func FuzzScanner(f *testing.F) {
	f.Add(`{"a":[1,-2.5e3,0.000001,12345678,123456789012345678901234,true,false,null], "b\u00e9\n" : {"":"\ud83c\udf89\\"},"c":[[],{}]} `)
	f.Add(`[1,]`)
	f.Add(`"` + strings.Repeat(`\"x`, 3000) + `"`)
	f.Fuzz(func(t *testing.T, text string) {
		var want any
		valid := json.Unmarshal([]byte(text), &want) == nil && utf8.ValidString(text)
		for _, r := range []io.Reader{strings.NewReader(text), iotest.OneByteReader(strings.NewReader(text))} {
			s := jsonscan.New(r)
			got := decode(s)
			if err := s.End(); !valid || err != nil && strings.Contains(err.Error(), "out of range") {
				continue
			}
			if diff := cmp.Diff(want, got, cmpopts.EquateApprox(1e-14, 1e-280)); diff != "" || s.Err() != nil {
				t.Fatal(s.Err(), diff)
			}
		}
		skipper := jsonscan.New(strings.NewReader(text))
		if skipper.Skip(); valid && skipper.End() != nil {
			t.Fatal(skipper.Err())
		}
	})
}

func TestInvalid(t *testing.T) {
	for _, text := range []string{``, `[1,]`, `[1 2]`, `{"a"}`, `{"a":}`, `{a:1}`, `[1}`, `tru`, `nul`, `-`, `1.`, `1e`, `"a`, `"\x"`, `1 1`, "[\x00]"} {
		s := jsonscan.New(strings.NewReader(text))
		if decode(s); s.End() == nil {
			t.Errorf("%q was accepted", text)
		}
	}
}

func TestScaled(t *testing.T) {
	for text, want := range map[string]int64{
		"1798797053531648.8": 1798797053531648800, "1.0005": 1001, "-1.0005": -1001, "0.0004": 0, `"12.5"`: 12500, "1e3": 1e6, "1E-30": 0, "null": 0,
		"0.30000000000000000000000004": 300,
	} {
		s := jsonscan.New(strings.NewReader(text))
		if got := s.Scaled(jsonscan.Microseconds); got != want || s.End() != nil {
			t.Errorf("%s: %d, %v", text, got, s.Err())
		}
	}
	for _, text := range []string{"1e16", "9999999999999999999999", `"soon"`} {
		s := jsonscan.New(strings.NewReader(text))
		if s.Scaled(jsonscan.Microseconds); s.Err() == nil {
			t.Errorf("%s was accepted", text)
		}
	}
}

func TestColumn(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, n := range []int{1, jsonscan.BatchSize - 1, jsonscan.BatchSize, jsonscan.BatchSize + 1, 100_000} {
		want, texts := make([]int64, n), make([]string, n)
		for i := range want {
			want[i] = random.Int64N(1<<random.IntN(40)) - int64(random.IntN(2))
			if texts[i] = fmt.Sprint(strings.Repeat(" ", random.IntN(10)/9), want[i]); random.IntN(50) == 0 {
				want[i], texts[i] = jsonscan.Null, "null"
			}
		}
		s := jsonscan.New(strings.NewReader("[" + strings.Join(texts, ",") + "]"))
		if got := s.Column(0); fmt.Sprint(got) != fmt.Sprint(want) || s.End() != nil {
			t.Errorf("%d numbers differ: %v", n, s.Err())
		}
	}
}

func TestColumnOfFractions(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	var want []int64
	var texts []string
	for range 20_000 {
		want = append(want, random.Int64N(1<<random.IntN(52)))
		texts = append(texts, strings.TrimSuffix(strings.TrimRight(fmt.Sprintf("%d.%06d", want[len(want)-1]/1e6, want[len(want)-1]%1e6), "0"), "."))
	}
	s := jsonscan.New(strings.NewReader("[" + strings.Join(texts, ", ") + "]"))
	if got := s.Column(jsonscan.Milliseconds); fmt.Sprint(got) != fmt.Sprint(want) || s.End() != nil {
		t.Errorf("the numbers differ: %v", s.Err())
	}
}

func TestLongColumn(t *testing.T) {
	many := strings.Repeat("1058,", 100_000)
	s := jsonscan.New(strings.NewReader("[[" + many + "-7," + many + "0.5],[2]]"))
	var got []int64
	for range s.Elements() {
		got = append(got, s.Column(jsonscan.Microseconds)...)
	}
	each := slices.Repeat([]int64{1_058_000}, 100_000)
	if !slices.Equal(got, slices.Concat(each, []int64{-7000}, each, []int64{500, 2000})) || s.End() != nil {
		t.Errorf("the numbers differ: %v", s.Err())
	}
	for bad, want := range map[string]string{"x": "at byte 500001", "99999999999999999": "out of range", "[1]": "at byte 500001", `"1,2"`: "where a number belongs"} {
		s := jsonscan.New(strings.NewReader("[" + many + bad + "," + many + "1]"))
		if s.Column(jsonscan.Microseconds); s.Err() == nil || !strings.Contains(s.Err().Error(), want) {
			t.Errorf("%s: error %v", bad, s.Err())
		}
	}
}

func TestPacked(t *testing.T) {
	for _, pattern := range [][]int64{{jsonscan.Null}, {7}, {jsonscan.Null, -5, 250}, {math.MaxInt64, math.MinInt64 + 1, jsonscan.Null}} {
		var p jsonscan.Packed
		want := slices.Repeat(pattern, 2500)
		for _, n := range want {
			p.Append(n)
		}
		if !slices.Equal(p.Slice(), want) || p.At(1) != want[1] || p.At(len(want)-1) != want[len(want)-1] || p.At(len(want)) != jsonscan.Null {
			t.Errorf("%v was not kept", pattern)
		}
	}
}

func TestMemo(t *testing.T) {
	const objects = `{"a":1},{"a":"}"},{"a":"}x"},{"a":{"b":1},"c":1},{"a":{"b":1},"c":2},{"a":{"b":1}},null`
	text := "[" + objects + "," + objects + "]"
	s := jsonscan.New(strings.NewReader(text))
	var memo jsonscan.Memo[any]
	var got []any
	parses := 0
	for range s.Elements() {
		got = append(got, memo.Read(s, func() any { parses++; return decode(s) }))
	}
	if diff := cmp.Diff(decode(jsonscan.New(strings.NewReader(text))), any(got)); diff != "" || parses >= len(got) {
		t.Error(parses, diff)
	}
}

func TestRowAgreesWithTheGeneralReader(t *testing.T) {
	cell := rapid.OneOf(rapid.StringMatching(`(0|[1-9][0-9]{0,9})(\.[0-9]{1,9})?`), rapid.SampledFrom([]string{"null", "-1", "1e3", "true", `"7"`, " 2"}))
	rapid.Check(t, func(t *rapid.T) {
		places := rapid.SliceOfN(rapid.IntRange(0, 8), 4, 4).Draw(t, "places")
		row := "[" + strings.Join(rapid.SliceOfN(cell, 0, 4).Draw(t, "cells"), ",") + "]"
		text := row + strings.Repeat(" ", rapid.IntRange(0, 40).Draw(t, "padding"))
		quick, general := jsonscan.New(strings.NewReader(text)), jsonscan.New(strings.NewReader(text))
		var want []int64
		for i := range general.Elements() {
			if general.Null() {
				want = append(want, jsonscan.Null)
			} else {
				want = append(want, general.Scaled(places[i]))
			}
		}
		quick.Peek()
		cells := make([]int64, 4)
		n := quick.Row(places, cells)
		if n == 0 && quick.Offset() != 0 || n > 0 && (!slices.Equal(cells[:n], want) || quick.Offset() != int64(len(row))) {
			t.Fatalf("%s gives %v and ends at %d, want %v", row, cells[:n], quick.Offset(), want)
		}
	})
}

func TestPackedLater(t *testing.T) {
	var texts []string
	var want [][]int64
	for _, n := range slices.Repeat([]int{0, 5, 4 * jsonscan.BatchSize, 20_000, 90_000}, 4) {
		numbers := make([]int64, n)
		for i := range numbers {
			numbers[i] = int64(n + 7*i)
		}
		texts, want = append(texts, strings.ReplaceAll(fmt.Sprint(numbers), " ", ",")), append(want, numbers)
	}
	read := func(text string) ([]jsonscan.Packed, error) {
		s, arrays := jsonscan.New(iotest.HalfReader(strings.NewReader(text))), make([]jsonscan.Packed, len(want))
		for i := range s.Elements() {
			s.PackedLater(&arrays[i], 0)
		}
		return arrays, s.End()
	}
	text := "[" + strings.Join(texts, ",") + "]"
	arrays, err := read(text)
	for i := range arrays {
		if err != nil || !slices.Equal(arrays[i].Slice(), want[i]) {
			t.Fatalf("array %d has %d numbers, want %d; error %v", i, arrays[i].Len(), len(want[i]), err)
		}
	}
	at := strings.Index(text, ",20007,") + 1
	if _, err := read(text[:at] + "x" + text[at:]); err == nil || !strings.Contains(err.Error(), fmt.Sprint("at byte ", at)) {
		t.Errorf("error %v, want one at byte %d", err, at)
	}
}
