package objfile

import (
	"bytes"
	"debug/elf"
	"os"
	"slices"
	"testing"

	"github.com/ianlancetaylor/demangle"

	"github.com/jsprof/jsprof/internal/testenv"
)

func TestFunctionsAndNamesEqualThoseOfTheLibraries(t *testing.T) {
	file, err := os.Open(testenv.StaticNode(t, "26"))
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	f, err := Map(file)
	if err != nil {
		t.Fatal(err)
	}
	oracle, _ := elf.NewFile(file)
	symbols, _ := oracle.Symbols()
	plain := 0
	for _, s := range symbols {
		if elf.ST_TYPE(s.Info) != elf.STT_FUNC || s.Size == 0 || s.Section == elf.SHN_UNDEF {
			continue
		}
		if fn, ok := f.FunctionAt(s.Value); !ok || fn.Address != s.Value {
			t.Fatalf("%s at %#x: found %+v", s.Name, s.Value, fn)
		}
		if name, ok := demanglePlain(s.Name); ok {
			want := demangle.Filter(s.Name, demangle.NoParams, demangle.NoTemplateParams, demangle.NoEnclosingParams, demangle.NoClones)
			if plain++; name != want {
				t.Fatalf("%s is demangled as %s, want %s", s.Name, name, want)
			}
		}
	}
	if _, ok := f.FunctionAt(0); ok || plain < 50000 || f.BuildID == "" {
		t.Errorf("found a function at 0: %v; %d plain names; build id %q", ok, plain, f.BuildID)
	}
}

func FuzzParse(f *testing.F) {
	program, err := os.ReadFile(testenv.Node(f, "24"))
	if err != nil {
		f.Fatal(err)
	}
	f.Add(program, uint64(0x1100))
	f.Fuzz(func(_ *testing.T, data []byte, address uint64) {
		file, err := Parse(data)
		if err != nil {
			return
		}
		if fn, ok := file.FunctionAt(address); ok {
			Demangle(file.Name(fn))
		}
		for _, s := range file.Symbols("_", "main") {
			file.Int32(s.Address)
		}
		file.AddressOf(address)
	})
}

type mapCache map[string][]byte

func (c mapCache) Load(key string) []byte        { return c[key] }
func (c mapCache) Store(key string, data []byte) { c[key] = bytes.Clone(data) }

func TestCachedSymbolsEqualFreshOnesAndUnsoundOnesAreIgnored(t *testing.T) {
	data, err := os.ReadFile(testenv.StaticNode(t, "22"))
	if err != nil {
		t.Fatal(err)
	}
	cache := mapCache{}
	find := func() (names []string) {
		f, _ := Parse(data)
		f.UseCache(cache, "test")
		for _, symbol := range f.Symbols("uv_run\x00", "uv_fs_") {
			fn, _ := f.FunctionAt(symbol.Address)
			names = append(names, f.Name(fn))
		}
		return names
	}
	fresh, cached := find(), find()
	for _, value := range cache {
		copy(value[len(value)-4:], "\xff\xff\xff\xff")
	}
	if !slices.Contains(fresh, "uv_run") || len(cache) != 2 || !slices.Equal(cached, fresh) || !slices.Equal(find(), fresh) {
		t.Errorf("with %d entries in the cache, found %q and then %q", len(cache), fresh, cached)
	}
}
