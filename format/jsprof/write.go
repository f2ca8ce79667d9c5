package jsprof

import (
	"errors"
	"hash/maphash"
	"io"

	"github.com/jsprof/jsprof/profile"
)

const (
	// segmentBytes is how much memory a recorder's tables may take before it starts afresh.
	segmentBytes = 16 << 20
	// chunkBytes is the payload at which a chunk is ended.
	chunkBytes = 256 << 10
	// textBytes is that of a chunk of text. Up to this size Snappy has a faster way, and every buffer stays in the processor's cache.
	textBytes = 63 << 10
	// hastyBytes of rows are compressed in haste, since the first come while a program starts, and may be all.
	hastyBytes = 256 << 10
	// knownTexts bounds the memory of which scripts the file already holds.
	knownTexts = 1 << 16
)

// Write writes a whole profile.
func Write(w io.Writer, p *profile.Profile) error {
	writer := NewWriter(w)
	writer.packer.hasty = 0
	writer.add(p)
	return writer.Close()
}

// Writer writes a recording as it grows. After each Save, what it has written is a valid file.
type Writer struct {
	to     io.Writer
	err    error
	packer packer
	out    []byte // whole chunks that are not yet written
	rows   encoder

	segment *segmentState // nil until a segment is begun
	seed    maphash.Seed
	texts   map[textKey]uint64
	last    uint64           // the number of the latest text
	pending []profile.Source // of the latest texts, which are not yet written
	bases   bases
}

// segmentState is what the current segment already holds.
type segmentState struct {
	meta                                                                   string
	notes, sources, mappings, functions, frames, stacks, threads, attrSets int
	// bytes estimates the memory of those rows and of a builder's indexes over them.
	bytes int
}

type textKey struct {
	hash   uint64
	length int
	packed profile.PackedText
}

// NewWriter starts a recording. Nothing is written before the first Flush, Save or Close.
func NewWriter(w io.Writer) *Writer {
	return &Writer{to: w, out: append([]byte(magic), version), seed: maphash.MakeSeed(), texts: map[textKey]uint64{}, packer: packer{hasty: hastyBytes}}
}

// Save writes the table rows that were added since the last call, and all of p's
// samples and markers, which the caller then clears. It removes the text from the
// sources that it has saved. If it returns restart, the tables have grown large,
// and the next call must bring a new profile with empty ones.
func (w *Writer) Save(p *profile.Profile) (restart bool, err error) {
	first := 1
	if w.segment != nil {
		first = w.segment.sources
	}
	w.add(p)
	for i := first; i < len(p.Sources); i++ {
		p.Sources[i].Text, p.Sources[i].Packed = "", nil
	}
	if restart = w.segment.bytes > segmentBytes; restart {
		w.segment = nil
	}
	return restart, w.Flush()
}

// Flush writes what is buffered. After a write has failed, nothing more is written.
func (w *Writer) Flush() error {
	if w.err == nil && len(w.out) > 0 {
		_, w.err = w.to.Write(w.out)
	}
	w.out = w.out[:0]
	return w.err
}

// Close marks the recording as finished. It does not close the underlying writer.
func (w *Writer) Close() error {
	w.chunk(chunkEnd, nil)
	return w.Flush()
}

func (w *Writer) chunk(kind byte, payload []byte) {
	if len(payload) > maxPayload && w.err == nil {
		w.err = errors.New("the names in this profile are too long for one chunk, whose limit is 1 GiB")
	}
	if w.err != nil {
		return
	}
	if w.out = w.packer.appendChunk(w.out, kind, payload); len(w.out) >= textBytes {
		_ = w.Flush() // the error stays in w.err
	}
}

func (w *Writer) endRows(kind byte) {
	w.chunk(kind, w.rows.buf)
	if w.rows.buf = w.rows.buf[:0]; cap(w.rows.buf) > 4*chunkBytes {
		w.rows.buf, w.packer.scratch = nil, nil
	}
}

// section writes rows [from, to) of a table, in batches so that no chunk grows large.
func (w *Writer) section(tag uint64, from, to int, encode func(from, to int)) {
	const batch = 8192
	for ; from < to; from += batch {
		if len(w.rows.buf) >= chunkBytes {
			w.endRows(chunkRows)
		}
		end := min(from+batch, to)
		w.rows.uint(tag)
		w.rows.uint(uint64(end - from))
		encode(from, end)
	}
}

// table writes the new rows of a table, each of which takes about rowBytes in a builder besides its strings.
func table[R any](w *Writer, tag uint64, rows []R, saved *int, rowBytes int, encode func(*R)) {
	w.rows.stringBytes = 0
	w.section(tag, *saved, len(rows), func(from, to int) {
		for i := from; i < to; i++ {
			encode(&rows[i])
		}
	})
	w.segment.bytes += (len(rows)-*saved)*rowBytes + w.rows.stringBytes
	*saved = len(rows)
}

func (w *Writer) add(p *profile.Profile) {
	e := &w.rows
	if w.segment == nil {
		w.segment = &segmentState{sources: 1, mappings: 1, functions: 1, frames: 1, stacks: 1, threads: 1, attrSets: 1}
		e.valueTypes(p.Meta.ValueTypes)
		w.endRows(chunkSegment)
	}
	s := w.segment
	var meta encoder
	if meta.meta(&p.Meta); string(meta.buf) != s.meta {
		s.meta = string(meta.buf)
		w.section(sectionMeta, 0, 1, func(_, _ int) { e.buf = append(e.buf, meta.buf...) })
	}
	w.section(sectionDuration, 0, 1, func(_, _ int) { e.int(int64(p.Meta.Duration)) })
	table(w, sectionNotes, p.Notes, &s.notes, 64, func(note *string) { e.string(*note) })
	table(w, sectionSources, p.Sources, &s.sources, 320, func(source *profile.Source) { e.source(source, w.textNumber(source)) })
	table(w, sectionMappings, p.Mappings, &s.mappings, 128, e.mapping)
	table(w, sectionFunctions, p.Functions, &s.functions, 160, e.function)
	table(w, sectionFrames, p.Frames, &s.frames, 112, e.frame)
	w.section(sectionStacks, s.stacks, len(p.Stacks), func(from, to int) { e.stacks(p.Stacks, from, to) })
	s.bytes, s.stacks = s.bytes+(len(p.Stacks)-s.stacks)*24, len(p.Stacks)
	table(w, sectionThreads, p.Threads, &s.threads, 200, e.thread)
	table(w, sectionAttrSets, p.AttrSets, &s.attrSets, 200, e.attrSet)
	w.section(sectionSamples, 0, p.Samples.Len(), func(from, to int) { e.samples(&p.Samples, from, to) })
	w.section(sectionMarkers, 0, len(p.Markers), func(from, to int) { e.markers(p.Markers[from:to]) })
	w.endRows(chunkRows)
	// Texts follow the rows that name them: when the disk fills up, samples are worth more.
	w.writeTexts()
}

// textNumber returns the number under which the file holds a script's text; 0 is none.
func (w *Writer) textNumber(source *profile.Source) uint64 {
	if !source.HasText() {
		return 0
	}
	key := textKey{hash: maphash.String(w.seed, source.Text), length: len(source.Text), packed: source.Packed}
	if w.texts[key] == 0 {
		if len(w.texts) >= knownTexts {
			clear(w.texts)
		}
		w.last++
		w.texts[key], w.pending = w.last, append(w.pending, *source)
	}
	return w.texts[key]
}

func (w *Writer) writeTexts() {
	var deltas encoder
	// A difference must follow the whole text that it is based on.
	flush := func() {
		if len(w.rows.buf) > 0 {
			w.endRows(chunkText)
		}
		if len(deltas.buf) > 0 {
			w.chunk(chunkDelta, deltas.buf)
			deltas.buf = deltas.buf[:0]
		}
	}
	for i := 0; i < len(w.pending) && w.err == nil; i++ {
		number, text := w.last-uint64(len(w.pending)-1-i), w.pending[i].Content()
		if base, edits := w.bases.add(number, w.pending[i].URL, text); base == 0 {
			w.writeWhole(number, text)
		} else if deltas.delta(number, base, edits); len(deltas.buf) >= chunkBytes {
			flush()
		}
	}
	flush()
	w.pending = nil
}

func (w *Writer) writeWhole(number uint64, text string) {
	e := &w.rows
	for rest := text; rest != "" && w.err == nil; {
		piece := rest[:min(len(rest), textBytes-len(e.buf))]
		rest = rest[len(piece):]
		e.uint(number)
		e.uint(uint64(len(rest)))
		e.string(piece)
		if len(e.buf) >= textBytes {
			w.endRows(chunkText)
		}
	}
}
