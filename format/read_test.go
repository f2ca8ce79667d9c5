package format_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"golang.org/x/text/encoding/unicode"

	"github.com/jsprof/jsprof/format"
	"github.com/jsprof/jsprof/format/internal/formattest"
	"github.com/jsprof/jsprof/internal/analysis/analysistest"
	"github.com/jsprof/jsprof/internal/testenv"
	"github.com/jsprof/jsprof/profile"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func gzipped(data []byte) []byte {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	must(w.Write(data))
	must(0, w.Close())
	return out.Bytes()
}

func zstded(data []byte) []byte { return must(zstd.NewWriter(nil)).EncodeAll(data, nil) }

// reformatted sorts the keys and indents, as jq and editors do.
func reformatted(data []byte) []byte {
	var value any
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	must(0, decoder.Decode(&value))
	return bytes.ReplaceAll(must(json.MarshalIndent(value, "", "\t")), []byte("\n"), []byte("\r\n"))
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	p := randomProfile(3)
	for _, c := range capacities {
		clean := export(t, p, c.name)
		files := map[string][]byte{"gzip": gzipped(clean), "zstd": zstded(clean), "zstd of gzip": zstded(gzipped(clean))}
		if json.Valid(clean) || c.name == "collapsed" {
			files["byte-order mark"] = append([]byte("\uFEFF"), clean...)
			files["blank lines"] = append(append([]byte("\r\n\n"), clean...), "\n\n"...)
			files["UTF-16LE"] = must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().Bytes(clean))
			files["gzip of UTF-16BE"] = gzipped(must(unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewEncoder().Bytes(clean)))
		}
		if json.Valid(clean) {
			files["reformatted"] = reformatted(clean)
		}
		want := formattest.Weights(must(format.Read(bytes.NewReader(clean))), formattest.Frame)
		for name, data := range files {
			t.Run(c.name+"/"+name, func(t *testing.T) {
				got, err := format.Read(iotest.OneByteReader(bytes.NewReader(data)))
				if err != nil {
					t.Fatal(err)
				}
				formattest.Equal(t, formattest.Weights(got, formattest.Frame), want)
			})
		}
	}
}

func TestStandardInput(t *testing.T) {
	command := exec.Command(testenv.Binary(t), "convert", "-", "-o", "-", "--format", "collapsed")
	command.Stdin = bytes.NewReader(zstded(export(t, analysistest.New().Run(3, "a;b").Profile, "gecko")))
	formattest.Equal(t, string(output(t, command)), "a;b 3\n")
}

func TestErrorsNameTheirCause(t *testing.T) {
	good := export(t, randomProfile(3), "cpuprofile")
	packed := gzipped(good)
	corrupt := bytes.Clone(packed)
	corrupt[len(corrupt)-6]++
	formattest.Reader(format.Read).Refuses(t, map[string]string{
		"the file is empty":                        " \n",
		"not a profile in any known":               "Dear Sir,\nplease find attached\n",
		"it is JSON, but not a profile":            "{\n\"name\": \"app\",\n\"version\": 1\n}",
		"a heap snapshot":                          `{"snapshot":{"meta":{}},"nodes":[1]}`,
		`found "x" where a comma or } bel`:         `{"a":1 x`,
		"where the end of the file belongs":        string(good) + string(good),
		"the gzip data is cut short":               string(packed[:len(packed)/2]),
		"reading cpuprofile: the gzip data is cut": string(packed[:len(packed)-3]),
		"the gzip data is corrupt":                 string(corrupt),
		"the zstd data is cut short":               string(zstded(good)[:100]),
		"compressed more than 3 times over":        string(gzipped(gzipped(gzipped(packed)))),
		"nests more than 500000 levels deep":       `{"a":` + strings.Repeat("[", 600_000),
	})
	if _, err := format.ReadFile(t.TempDir()); err == nil || runtime.GOOS == "linux" && !strings.HasSuffix(err.Error(), ": is a directory") {
		t.Errorf("error %v", err)
	}
}

func TestCutJSONIsAlwaysAnError(t *testing.T) {
	p := analysistest.New().Run(2, "a;b@/a.js:1:2").Mark(profile.Marker{Name: "é"}, "a").Profile
	for _, c := range capacities {
		whole := bytes.TrimSpace(export(t, p, c.name))
		for n := 1; n < len(whole) && json.Valid(whole); n += 3 {
			if _, err := format.Read(bytes.NewReader(whole[:n])); !errors.Is(err, io.ErrUnexpectedEOF) {
				t.Fatalf("%s, cut at %q: error %v", c.name, whole[max(0, n-20):n], err)
			}
		}
	}
}

func TestSourceTextIsLeftOutUnlessAskedFor(t *testing.T) {
	const secret = "hunter2"
	b := analysistest.New()
	b.Texts["/a.js"] = "function f() { login('" + secret + "') }"
	b.Run(3, "f@/a.js:1:11 line=1").Run(1, "g@b.js:1:1").Run(1, "h@c.js:1:1")
	b.Sources[2].MapURL, b.Sources[3].URL = "data:application/json,"+secret, "data:text/javascript,"+secret
	for _, name := range format.Names() {
		data := export(t, b.Profile, name)
		if p, err := format.Read(bytes.NewReader(data)); err == nil {
			data = append(data, must(json.Marshal(p))...)
		}
		if bytes.Contains(data, []byte(secret)) {
			t.Errorf("%s holds source text", name)
		}
	}
	for _, name := range []string{"jsprof", "firefox", "gecko"} {
		var out bytes.Buffer
		must(0, format.Write(&out, b.Profile, name, format.Options{WithSources: true}))
		formattest.Equal(t, must(format.Read(&out)).Sources, b.Sources)
	}
}

func TestForPath(t *testing.T) {
	for path, want := range map[string]string{
		"a.cpuprofile": "cpuprofile", "A.CPUPROFILE.GZ": "cpuprofile", "a.json": "firefox", "a.speedscope.json.zst": "speedscope",
		"a.trace.json": "chrome-trace", "a.pb.gz": "pprof", "a.otlp.pb": "otlp", "a.doc": "", "a.gz": "",
	} {
		got, ok := format.ForPath(path)
		if got != want || ok != (want != "") {
			t.Errorf("%s: %q, %v", path, got, ok)
		}
	}
}

func TestWriteFile(t *testing.T) {
	dir, p := t.TempDir(), analysistest.New().Run(1, "a").Profile
	for name, magic := range map[string]string{"a.json": `{"`, "a.json.gz": "\x1f\x8b", "a.json.zst": "\x28\xb5"} {
		path := filepath.Join(dir, name)
		must(0, format.WriteFile(path, p, "firefox", format.Options{}))
		formattest.Equal(t, string(must(os.ReadFile(path))[:2]), magic)
		formattest.Equal(t, must(format.ReadFile(path)).Samples.Len(), 1)
		if mode := must(os.Stat(path)).Mode(); runtime.GOOS != "windows" && mode != 0o600 {
			t.Errorf("mode %v", mode)
		}
	}
	kept := testenv.WriteFile(t, filepath.Join(dir, "kept"), "old")
	if p.Samples.Values[0][0] = -1; format.WriteFile(kept, p, "cpuprofile", format.Options{}) == nil {
		t.Error("a negative weight was written")
	}
	formattest.Equal(t, string(must(os.ReadFile(kept))), "old")
	formattest.Equal(t, len(must(os.ReadDir(dir))), 4)
}

func seedFiles(t testing.TB) []string {
	seeds := []string{
		`{"head":{"functionName":"a","id":1,"children":[{"functionName":"b","id":2,"hitCount":1}]},"samples":[1,2],"timestamps":[1,2,3],"startTime":1,"endTime":2}`,
		`[{"ph":"B","name":"a","ts":0},{"ph":"X","name":"b","ts":1,"dur":1},{"ph":"b","ts":1},{"ph":"e","ts":2},{"ph":"E","ts":3},`,
		`{"stackFrames":{"1":{"name":"a(b:1:2)","category":"JavaScript"},"2":{"parent":1}},"samples":[{"sf":2,"ts":"1"},{"sf":1,"ts":"2"}]}`,
		`{"recording":{"sampleStackTraces":[{"timestamp":1,"stackFrames":[{"name":"a","line":1}]}],"sampleDurations":[1]}}`,
		`{"shared":{"frames":[{"name":"a"}]},"profiles":[{"unit":"none","events":[{"type":"O","frame":0,"at":0},{"type":"C","frame":0,"at":1}]}]}`,
	}
	p := analysistest.New().Run(2, "a;b@/a.js:1:2 line=3").Mark(profile.Marker{Name: "m"}, "a").Profile
	for _, c := range capacities {
		seeds = append(seeds, string(export(t, p, c.name)))
	}
	return seeds
}

// readAndWrite checks that nothing panics, and that whatever can be read can also be written.
func readAndWrite(t *testing.T, data []byte) {
	p, err := format.Read(bytes.NewReader(data))
	if err != nil || summarise(p).samples > 1e4 || summarise(p).samples < 0 {
		return
	}
	for _, name := range []string{"cpuprofile", "chrome-trace", "firefox", "speedscope"} {
		var out bytes.Buffer
		if format.Write(&out, p, name, format.Options{WithSources: true}) == nil && !json.Valid(out.Bytes()) {
			t.Errorf("invalid %s", name)
		}
	}
}

func FuzzRead(f *testing.F) {
	for _, seed := range seedFiles(f) {
		f.Add([]byte(seed))
	}
	f.Fuzz(readAndWrite)
}

func TestEveryNumberMayBeWrong(t *testing.T) {
	for _, seed := range seedFiles(t) {
		if !strings.ContainsAny(seed[:1], "[{") {
			continue
		}
		for _, at := range regexp.MustCompile(`-?\d[\d.]*|null|\[[\d,]*\]`).FindAllStringIndex(seed, -1) {
			for _, wrong := range []string{"-2", "0", "3", "null", "[]", "4294967295", "9e12"} {
				readAndWrite(t, []byte(seed[:at[0]]+wrong+seed[at[1]:]))
			}
		}
	}
}
