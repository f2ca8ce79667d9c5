package web

import (
	"strings"
	"testing"

	"github.com/jsprof/jsprof/internal/analysis"
	"github.com/jsprof/jsprof/profile"
)

// marked writes a listing with its tokens as <class:text>.
func marked(source profile.Source, classes bool) string {
	var out strings.Builder
	l := newListing(&source)
	for page := range l.pages() {
		for i, row := range l.page(page) {
			if !row.Continues && page+i > 0 {
				out.WriteByte('\n')
			}
			for t := 0; t < len(row.Tokens); t += 2 {
				if class, text := row.Tokens[t], row.Tokens[t+1]; class != "" && classes {
					out.WriteString("<" + class + ":" + text + ">")
				} else {
					out.WriteString(text)
				}
			}
		}
	}
	return out.String()
}

func TestHighlight(t *testing.T) {
	for text, want := range map[string]string{
		"const a = b / 2 / c; // it's":  "<keyword:const> a = b / <literal:2> / c; <comment:// it's>",
		"return /'/.test(a.default)":    "<keyword:return> <string:/'/>.test(a.default)",
		"`a${null}b`":                   "<string:`a${><literal:null><string:}b`>",
		"/* a\r\nb */ let x: T[] = 'é'": "<comment:/* a>\n<comment:b */> <keyword:let> x: T[] = <string:'é'>",
		"<p>it's</p>\nnew X":            "<p>it's</p>\n<keyword:new> X",
	} {
		if got := marked(profile.Source{Text: text}, true); got != want {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
}

func unspaced(text string) string { return strings.ReplaceAll(text, " ", "") }

func FuzzListingKeepsTheText(f *testing.F) {
	for _, seed := range []string{"a\x00b\n'", "`${`${", "x = /[/", "#!/bin/node\r\n@a \\u{ #", "\xff\u2028/*", strings.Repeat("f(𝒳);", 300), strings.Repeat("'\n", 1200)} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if got, want := marked(profile.Source{Text: text}, false), strings.Join(analysis.SplitLines(text), "\n"); got != want && (len(text) <= longLine || unspaced(got) != unspaced(want)) {
			t.Errorf("got %q, want %q", got, want)
		}
	})
}

func TestMinifiedCodeIsLaidOut(t *testing.T) {
	const code = `function f(a,b){for(let i=0;i<a;i++){if(a===b&&"x;{=")return{};else{g(()=>{h()},/}/)}}try{a+=1}catch(e){}}`
	const want = `function f(a, b) {
  for(let i = 0;i<a;i++) {
    if(a === b && "x;{=")return{};
    else{
      g(() => {
        h()
      }, /}/)
    }
  }
  try{
    a += 1
  }catch(e) {}
}
function`
	var got strings.Builder
	for _, row := range newListing(&profile.Source{Text: strings.Repeat(code, 5)}).page(0) {
		got.WriteString(strings.Repeat("  ", row.Indent))
		for i := 1; i < len(row.Tokens); i += 2 {
			got.WriteString(row.Tokens[i])
		}
		got.WriteByte('\n')
	}
	if !strings.HasPrefix(got.String(), want) {
		t.Errorf("got\n%s", &got)
	}
}

func TestAPositionInMinifiedCodeHasItsOwnRow(t *testing.T) {
	// Each 𝒳 is four bytes and two columns.
	source := profile.Source{Text: "first\n" + strings.Repeat("𝒳;", 500) + "hot();" + strings.Repeat("b;", 500) + "\nlast", LineOffset: 10, ColumnOffset: 7}
	l := newListing(&source)
	for _, c := range []struct {
		line, column int32
		want         string
	}{{11, 8, "first"}, {12, 1501, "hot"}, {13, 0, "last"}} {
		row := l.rows[l.rowAt(c.line, c.column)]
		if text := l.text[row.start:row.end]; !strings.Contains(text, c.want) || len(text) > longLine {
			t.Errorf("%d:%d is on the row %q", c.line, c.column, text)
		}
	}
}
