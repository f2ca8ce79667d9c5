package jsc

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"strings"
	"time"

	"github.com/jsprof/jsprof/internal/jitlog/codemap"
	"github.com/jsprof/jsprof/profile"
)

// Dump follows the jitdump in which JavaScriptCore names the code that it compiles.
type Dump struct {
	// unread holds the part of a record that has arrived.
	unread  []byte
	started bool
	pending []load
	code    codemap.Map[string]
}

type load struct {
	at          time.Duration
	start, size uint64
	name        string
}

// Write takes the next piece of the file.
func (d *Dump) Write(piece []byte) {
	const (
		recordHeader = 16
		loadRecord   = 0
		nameOffset   = 56
	)
	le := binary.LittleEndian
	d.unread = append(d.unread, piece...)
	for len(d.unread) >= recordHeader {
		record := d.unread
		size := int(le.Uint32(record[4:]))
		if !d.started {
			size = int(le.Uint32(record[8:]))
		}
		if size = max(size, recordHeader); size > len(record) {
			return
		}
		if d.started && le.Uint32(record) == loadRecord && size > nameOffset {
			name, _, _ := bytes.Cut(record[nameOffset:size], []byte{0})
			d.pending = append(d.pending, load{time.Duration(le.Uint64(record[8:])), le.Uint64(record[32:]), le.Uint64(record[40:]), string(name)})
		}
		d.unread, d.started = record[size:], true
	}
}

// Frame returns the code that was at an address at a time on the monotonic clock. Times must not go back.
func (d *Dump) Frame(b *profile.Builder, address uint64, at time.Duration) (profile.FrameID, bool) {
	found, ok := d.code.Find(address)
	// Another thread writes and times the records, so code may run ahead of its own.
	for len(d.pending) > 0 && (d.pending[0].at <= at || !ok) {
		d.code.Add(d.pending[0].start, d.pending[0].size, d.pending[0].name)
		d.pending = d.pending[1:]
		found, ok = d.code.Find(address)
	}
	if !ok {
		return 0, false
	}
	// As in "JSC-FTL: outer#BhJ4io".
	sort, name, _ := strings.Cut(strings.TrimPrefix(strings.ToValidUTF8(found.Code, "\uFFFD"), "JSC-"), ": ")
	tier, wasm := tierOf(strings.TrimPrefix(sort, "Wasm"))
	function := profile.Function{Name: sort + ": " + name, Kind: profile.KindBuiltin, Internal: true}
	switch {
	case wasm:
		function = wasmFunction(name, tier)
	case tier != profile.TierNone:
		if hash := strings.LastIndexByte(name, '#'); hash >= 0 {
			name = name[:hash]
		}
		if strings.Contains(name, "/") {
			name = "<module>" // Bun names it by its file
		}
		switch name {
		case "<global>", "<module>":
			name = profile.NameProgram
		case "<eval>":
			name = profile.NameEval
		}
		function = profile.Function{Name: cmp.Or(name, profile.NameAnonymous), Kind: profile.KindJS}
	case sort == "YarrJIT":
		function = profile.Function{Name: "RegExp: " + name, Kind: profile.KindRegExp}
	}
	return b.Frame(profile.Frame{Function: b.Function(function), Tier: tier, Category: function.Kind.Category()}), true
}
