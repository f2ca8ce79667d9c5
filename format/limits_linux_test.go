package format_test

import (
	"bytes"
	"io"
	"os/exec"
	"strings"
	"testing"

	"github.com/jsprof/jsprof/internal/testenv"
)

// repeated yields a block n times over.
func repeated(block []byte, n int) io.Reader {
	readers := make([]io.Reader, n)
	for i := range readers {
		readers[i] = bytes.NewReader(block)
	}
	return io.MultiReader(readers...)
}

// reportFrom returns how jsprof report ends when it may use a gigabyte of memory.
func reportFrom(t *testing.T, input ...io.Reader) testenv.Result {
	command := exec.Command("sh", "-c", `ulimit -d 1000000 && exec "$0" report --json -`, testenv.Binary(t))
	command.Stdin = io.MultiReader(input...)
	return testenv.Run(t, command)
}

// Each bomb would unpack to 100 GB: compressed files may be joined end to end.
func TestBombs(t *testing.T) {
	for name, bomb := range map[string]struct{ start, filler, cause string }{
		"zeros":   {"", "\x00", "not a profile"},
		"blanks":  {`{"nodes":[{"id":1`, " ", "decompression bomb"},
		"string":  {`{"nodes":[{"id":1,"callFrame":{"url":"`, "a", "decompression bomb"},
		"samples": {`{"nodes":[{"id":1,"callFrame":{}}],"samples":[`, "1,", "decompression bomb"},
		"nodes":   {`{"nodes":[`, `{"id":1,"callFrame":{}},`, "decompression bomb"},
		"unknown": {`{"a":[`, "1,", "decompression bomb"},
		"nesting": {`{"a":`, "[", "nests more than"},
		"events":  {`[`, `{"ph":"X","ts":1,"dur":1},`, "decompression bomb"},
		"gecko":   {`{"threads":[{"samples":{"data":[`, "[1,1],", "decompression bomb"},
		"firefox": {`{"threads":[{"samples":{"stack":[`, "1,", "decompression bomb"},
		"stacks":  {"", "a;b 1\n", "decompression bomb"},
	} {
		block := bytes.Repeat([]byte(bomb.filler), 10<<20/len(bomb.filler))
		layers := map[string]func([]byte) []byte{"gzip": gzipped}
		if len(bomb.filler) == 2 {
			layers["zstd"] = zstded
		}
		for layer, pack := range layers {
			t.Run(name+"/"+layer, func(t *testing.T) {
				result := reportFrom(t, bytes.NewReader(pack([]byte(bomb.start+bomb.filler))), repeated(pack(block), 10_000))
				if result.Status != 1 || !strings.Contains(result.Stderr, bomb.cause) {
					t.Errorf("status %d: %s", result.Status, result.Stderr)
				}
			})
		}
	}
}

func TestRepetitiveFileBelowTheLimit(t *testing.T) {
	file := gzipped([]byte(`{"nodes":[{"id":1,"callFrame":{}}],"samples":[` + strings.Repeat("1,", 5_000_000) + "1]}"))
	if result := reportFrom(t, bytes.NewReader(file)); !strings.Contains(result.Stdout, "5000001") {
		t.Error(result.Stdout, result.Stderr)
	}
}

func TestTwoGigabytes(t *testing.T) {
	testenv.Needs(t, "more time than a quick run has")
	const blocks, perBlock = 2000, 100_000
	block := func(text string) []byte { return bytes.Repeat([]byte(text), perBlock) }
	result := reportFrom(t,
		strings.NewReader(`{"nodes":[{"id":10001,"callFrame":{"functionName":"f"}}],"samples":[`), repeated(block("10001,"), blocks),
		strings.NewReader(`10001],"timeDeltas":[`), repeated(block("1000,"), blocks), strings.NewReader("1000]}"))
	if text := strings.Join(strings.Fields(result.Stdout), ""); !strings.Contains(text, `"samples":200000001,"weight":200000001`) {
		t.Error(result.Stdout, result.Stderr)
	}
}
