package jsc

import (
	"fmt"
	"strings"

	"github.com/jsprof/jsprof/internal/outside/site"
	"github.com/jsprof/jsprof/profile"
)

// A Wasm::Callee has these.
const wasmCategory, wasmMode, wasmIndex, wasmName = 8, 10, 12, 16

// wasmTiers are by mode, from the interpreter's on. Other modes are those of wrappers.
var wasmTiers = [...]profile.Tier{profile.TierInterpreter, profile.TierBaseline, profile.TierOptimized, profile.TierOptimized}

// wasmCallee returns what a frame's callee points to, if that is WebAssembly's.
func (m memory) wasmCallee(callee uint64) uint64 {
	const tag, isWasm = 3, 1
	at := callee - tag + m.Wasm.Bias
	if m.Wasm.Bias == 0 || m.byteAt(at, wasmCategory) != isWasm {
		return 0
	}
	return at
}

// wasmSite is nil for a callee of any other kind.
func (t *thread) wasmSite(callee uint64) *site.Site {
	at := t.wasmCallee(callee)
	if at == 0 {
		return nil
	}
	mode := int(t.byteAt(at, wasmMode) - t.Wasm.Interpreted)
	if mode >= len(wasmTiers) {
		return t.siteNamed(namedKey{name: profile.NameWasm, kind: profile.KindWasm, internal: true})
	}
	name := t.wasmNameOf(at)
	if name == "" {
		name = fmt.Sprintf("wasm-function[%d]", t.number(at, wasmIndex))
	}
	return t.siteNamed(namedKey{name: name, kind: profile.KindWasm, tier: wasmTiers[mode]})
}

// wasmNameOf reads a vector of UTF-8.
func (m memory) wasmNameOf(callee uint64) string {
	const size = 12
	name := m.pointer(callee, wasmName)
	return strings.ToValidUTF8(string(m.table(m.field(name, 0), min(m.number(name, size), longestName), 1)), "\uFFFD")
}
