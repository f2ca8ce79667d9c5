package share

import (
	"encoding/base64"
	"encoding/binary"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"
)

// An engine does not know which file a Wasm module came from, if any. So a name is looked
// for in the modules that scripts embed or name, and in those that lie beside them.

const (
	wasmMagic    = "\x00asm"
	wasmInBase64 = "AGFzbQ"
	// wasmFunction joins the names of a module and a function in JavaScriptCore.
	wasmFunction = ".wasm-function["
	wasmPrefix   = "wasm://wasm/"
)

var numberedWasm = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(\(wasm\)|wasm-function\[\d+\]|(\$?func)?\d{1,6}|(js-to-wasm|wasm-to-js|c-wasm-entry)(:[a-z]{0,32}){0,2})$`)
})

func isWasmURL(url string) bool { return scheme(url) == "wasm" }

// wasmURL checks the module's name in wasm://wasm/NAME-HASH.
func (r *Rule) wasmURL(url string) string {
	rest := strings.TrimPrefix(url, wasmPrefix)
	if end := strings.LastIndexByte(rest, '-'); end >= 0 && !r.showsWasm(rest[:end]) {
		return wasmPrefix + r.hide(rest[:end]) + rest[end:]
	}
	return url
}

func (g *program) showsWasm(name string) bool {
	if !g.here || numberedWasm().MatchString(name) {
		return true
	}
	known := func() bool { return g.literals.has(name) || g.literals.has(strings.TrimPrefix(name, "$")) }
	if known() {
		return true
	}
	for path, unread := range g.wasmPaths {
		if unread {
			g.wasmPaths[path] = false
			g.readModules(path)
		}
	}
	return known()
}

func (g *program) readModules(path string) {
	if isNetworkPath(path) {
		return
	}
	if info, err := os.Stat(path); err != nil || !info.IsDir() {
		g.literals.addModule(readFile(openLocal, path))
		return
	}
	entries, _ := os.ReadDir(path) // a folder that cannot be read proves nothing
	for _, entry := range entries {
		if filepath.Ext(entry.Name()) == ".wasm" {
			g.literals.addModule(readFile(openLocal, filepath.Join(path, entry.Name())))
		}
	}
}

// addModule adds the names of a module, its functions and its exports.
func (l *literals) addModule(module string) {
	const (
		headerSize                   = 8
		customSection, exportSection = 0, 7
		moduleName, functionNames    = 0, 1
	)
	if len(module) < headerSize || !strings.HasPrefix(module, wasmMagic) {
		return
	}
	for sections := wasmBytes(module[headerSize:]); sections != ""; {
		switch id, section := sections.number(), sections.vector(); {
		case id == exportSection:
			for section.number(); section != ""; {
				l.add(string(section.vector()))
				section.number() // its kind
				section.number() // its index
			}
		case id == customSection && section.vector() == "name":
			for section != "" {
				switch id, names := section.number(), section.vector(); id {
				case moduleName:
					l.add(string(names.vector()))
				case functionNames:
					for names.number(); names != ""; {
						names.number() // its index
						l.add(string(names.vector()))
					}
				}
			}
		}
	}
}

// wasmBytes is the rest of a module. What is malformed ends it.
type wasmBytes string

func (b *wasmBytes) number() uint64 {
	value, size := binary.Uvarint([]byte((*b)[:min(len(*b), binary.MaxVarintLen32)]))
	if size <= 0 {
		size = len(*b)
	}
	*b = (*b)[size:]
	return value
}

func (b *wasmBytes) vector() (content wasmBytes) {
	size := b.number()
	size = min(size, uint64(len(*b)))
	content, *b = (*b)[:size], (*b)[size:]
	return content
}

// decodeBase64 decodes as much of text as is base64.
func decodeBase64(text string) string {
	if end := strings.IndexFunc(text, func(r rune) bool { return r != '+' && r != '/' && (r > 'z' || !isWordByte(byte(r))) }); end >= 0 {
		text = text[:end]
	}
	decoded, _ := base64.RawStdEncoding.DecodeString(text) // it returns what precedes an error
	return string(decoded)
}

// byteArrays gathers the numbers of a script from the first that spell Wasm's magic number.
type byteArrays []byte

func (a *byteArrays) add(word string) {
	if word[0] > '9' || word[0] < '0' || len(word) > len("0xff") || len(*a) == 0 && word[0] != '0' {
		return
	}
	value, err := strconv.ParseUint(word, 0, 8)
	if err != nil {
		return
	}
	if len(*a) < len(wasmMagic) && byte(value) != wasmMagic[len(*a)] {
		if *a = (*a)[:0]; value != 0 {
			return
		}
	}
	*a = append(*a, byte(value))
}
