package sourcemap

import (
	"fmt"
	"strings"
	"testing"

	"github.com/evanw/esbuild/pkg/api"
	"pgregory.net/rapid"

	"github.com/jsprof/jsprof/internal/text/jstext"
)

// Each piece calls mark with the number of the line that it is on, which replaces the @. The § makes names unique.
var writtenPieces = []string{
	"export function f§(a: number, b?: string): number {\n\n  const x = mark(@) + 1_000;\n  return x * mark(@);\n}",
	"export function f§(a: 1): void\nexport function f§(a: 2): void\nexport function f§(a: number) {\n  mark(@)\n}",
	"const f§: Handler<{ a: 1 }> = async ({ a }) =>\n  mark(@);",
	"interface I§ {\n  done: () => void;\n  mark(n: number): string;\n}",
	"enum E§ {\n  A,\n  B,\n}",
	"items.map((item) => mark(@));",
	"items.forEach(function (item) {\n  if (item)\n    mark(@, 'it');\n});",
	"class C§<T> {\n  private size = 0x10;\n  constructor(readonly t: T) {\n    mark(@);\n  }\n  get size§(): number {\n    return mark(@, `${this.t}`);\n  }\n}",
	"const View§ = () => (\n  <ul onClick={() => mark(@)}>\n    {mark(@)}\n  </ul>\n);",
	"// mark(0) in a comment\n",
}

func TestAlignmentNeverGivesAWrongLine(t *testing.T) {
	var calls, placed int
	rapid.Check(t, func(t *rapid.T) {
		lines := []string{`import { mark } from "./mark";`}
		for i, piece := range rapid.SliceOfN(rapid.SampledFrom(writtenPieces), 1, 60).Draw(t, "pieces") {
			for line := range strings.SplitSeq(strings.ReplaceAll(piece, "§", fmt.Sprint(i)), "\n") {
				lines = append(lines, strings.ReplaceAll(line, "@", fmt.Sprint(len(lines)+1000)))
			}
		}
		written := strings.Join(lines, rapid.SampledFrom([]string{"\n", "\r\n"}).Draw(t, "line end"))
		compiled := api.Transform(written, api.TransformOptions{
			Loader: api.LoaderTSX, MinifyWhitespace: rapid.Bool().Draw(t, "on one line"),
			Format: rapid.SampledFrom([]api.Format{api.FormatESModule, api.FormatCommonJS}).Draw(t, "format"),
			Target: rapid.SampledFrom([]api.Target{api.ESNext, api.ES2016}).Draw(t, "target"),
		})
		if len(compiled.Errors) > 0 {
			t.Fatal(compiled.Errors[0].Text)
		}
		ran := jstext.NewText("(async () => {" + string(compiled.Code) + "\n})")
		m := align(ran, jstext.NewText(written), &File{})
		var previous jstext.Token
		for token := range jstext.Tokens(ran.String()) {
			// V8 places a call at its bracket or before it.
			var line int32
			if _, err := fmt.Sscanf(token.Text, "1%03d", &line); err == nil && previous.Text == "(" {
				calls++
				if found, ok := m.Find(ran.PositionOf(previous.Offset)); ok {
					if placed++; found.Original.Line != line {
						t.Fatalf("the call on line %d is placed on line %d of\n%s", line, found.Original.Line, written)
					}
				}
			}
			previous = token
		}
	})
	if placed < calls*3/4 {
		t.Errorf("only %d of %d calls were placed", placed, calls)
	}
}

func FuzzAlign(f *testing.F) {
	f.Add("function f(a) { return (0, m.g)(`${a}`) }", "export function f(a: T) {\n return g(`${a}`) }")
	f.Fuzz(func(t *testing.T, ran, written string) {
		if ran == "" || written == "" {
			return
		}
		original := jstext.NewText(written)
		for _, s := range align(jstext.NewText(ran), original, &File{}).mappings.checkpoints {
			if _, ok := original.OffsetOf(s.original); !ok {
				t.Errorf("%v is mapped to %v, outside the text", s.generated, s.original)
			}
		}
	})
}
