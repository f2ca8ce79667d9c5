package jsprof

import (
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/jsprof/jsprof/profile"
)

// NoteCut is among the Notes of a recording that was not finished.
const NoteCut = "The recording is cut short or still being written: it holds what was saved up to its last whole chunk."

// maxSharedText bounds the text of all sources together. They can share one copy
// in the file, yet whoever compares or exports them pays for each.
const maxSharedText = 16 << 30

// Texts that are stored as differences can take far more memory than the file has bytes.
const (
	// maxUnpacked bounds them in Read.
	maxUnpacked = 4 << 30
	// unpackedAnyway is how much of them ReadPacked unpacks, which in most recordings is all.
	unpackedAnyway = 4 << 20
)

type segment struct {
	*profile.Profile
	texts   []uint64 // the number of each source's text
	hasRows bool
}

type reader struct {
	scanner
	unpacker
	segments   []*profile.Profile
	cut        bool
	sharedText int64
	// keepPacked is set for ReadPacked.
	keepPacked bool
	unpacked   int64

	// Of the file being read:
	open  []*segment
	texts map[uint64]*text
}

// Read reads a recording, or several that were concatenated, as one profile. One
// that was cut yields all that it holds, with [NoteCut]; one that is corrupt is an error.
func Read(from io.Reader) (*profile.Profile, error) { return read(from, false) }

// ReadPacked is [Read] for a caller that gets texts from [profile.Source.Content].
// Many versions of a large script then take little more memory than one.
func ReadPacked(from io.Reader) (*profile.Profile, error) { return read(from, true) }

func read(from io.Reader, keepPacked bool) (*profile.Profile, error) {
	r := &reader{scanner: scanner{from: from}, keepPacked: keepPacked}
	defer r.close()
	var err error
	if !r.atFile() {
		err = errors.New("the file does not start as a recording does; it is another kind of file, or was cut or copied as text")
	}
	for err == nil && len(r.peek(1)) > 0 {
		err = r.file()
	}
	if r.err() != nil {
		return nil, r.err()
	}
	if err != nil {
		return nil, err
	}
	if len(r.segments) == 0 {
		r.segments = append(r.segments, emptyProfile([]profile.ValueType{profile.CPUTime}))
	}
	p, err := profile.Merge(r.segments...)
	if err == nil && r.cut && !slices.Contains(p.Notes, NoteCut) {
		p.Notes = append(p.Notes, NoteCut)
	}
	return p, err
}

func emptyProfile(types []profile.ValueType) *profile.Profile {
	return profile.NewBuilder(profile.Meta{ValueTypes: types}).Profile
}

func (r *reader) file() error {
	if err := r.fileHeader(); err != nil {
		return err
	}
	r.open, r.texts = nil, map[uint64]*text{}
	finished := false
	for len(r.peek(1)) > 0 && !r.atFile() {
		at := r.offset
		h, stored, err := r.chunk()
		if errors.Is(err, io.ErrUnexpectedEOF) {
			finished = false
			break
		}
		if err != nil {
			return err
		}
		if err := r.apply(h, stored); err != nil {
			return fmt.Errorf("the chunk at byte %d is invalid: %w", at, err)
		}
		finished = h.kind == chunkEnd
	}
	r.cut = r.cut || !finished
	return r.closeSegments()
}

func (r *reader) apply(h header, stored []byte) error {
	if h.kind != chunkSegment && h.kind != chunkRows && h.kind != chunkText && h.kind != chunkDelta {
		return nil
	}
	payload, err := r.payload(h, stored)
	if err != nil {
		return err
	}
	d := &decoder{buf: payload, version: r.version}
	switch {
	case h.kind == chunkSegment:
		r.open = append(r.open, &segment{Profile: emptyProfile(d.valueTypes()), texts: make([]uint64, 1)})
	case h.kind == chunkText:
		for d.more() {
			if err := r.addText(d.uint(), d.uint(), d.bytes()); err != nil {
				d.fail(err)
			}
		}
	case h.kind == chunkDelta:
		for d.more() {
			if err := r.addDelta(d.uint(), d.uint(), d.edits()); err != nil {
				d.fail(err)
			}
		}
	case len(r.open) == 0:
		return errors.New("rows come before any segment")
	default:
		s := r.open[len(r.open)-1]
		for s.hasRows = true; d.more(); {
			d.section(s)
		}
	}
	return d.err
}

func (r *reader) addText(number, toCome uint64, piece []byte) error {
	t := r.texts[number]
	if t == nil {
		t = &text{}
		r.texts[number] = t
		// What is to come is only a claim, so it is believed in proportion to what came.
		t.content.Grow(len(piece) + int(min(toCome, 64*uint64(len(piece)))))
	}
	if t.complete {
		return fmt.Errorf("text %d goes on after its end", number)
	}
	t.content.Write(piece)
	t.length, t.complete = t.content.Len(), toCome == 0
	t.lineage = lineage{wholeLength: t.length}
	return nil
}

func (r *reader) addDelta(number, base uint64, edits []edit) (err error) {
	if r.texts[number] != nil || r.texts[base] == nil || !r.texts[base].complete {
		return fmt.Errorf("text %d is there already, or text %d, on which it is based, is not", number, base)
	}
	r.texts[number], err = r.texts[base].edited(edits)
	return err
}

// setText unpacks a text, or leaves it packed.
func (r *reader) setText(s *profile.Source, t *text) error {
	if t.base != nil && t.unpacked == "" {
		switch r.unpacked += int64(t.length); {
		case r.keepPacked && r.unpacked > unpackedAnyway:
			s.Packed = t
			return nil
		case r.unpacked > maxUnpacked:
			return errors.New("the versions of scripts add up to more than the limit of 4 GiB; keep them packed, as jsprof.ReadPacked does")
		}
		t.unpacked = t.Unpack()
	}
	s.Text = t.Unpack()
	r.sharedText += int64(t.length)
	return nil
}

// closeSegments gives sources their texts, which are numbered within one file.
func (r *reader) closeSegments() error {
	for _, s := range r.open {
		for i, number := range s.texts {
			if t := r.texts[number]; number != 0 && t != nil && t.complete {
				if err := r.setText(&s.Sources[i], t); err != nil {
					return err
				}
			}
		}
		if r.sharedText > maxSharedText {
			return errors.New("the scripts' texts add up to more than the limit of 16 GiB")
		}
		if err := s.Validate(); err != nil {
			return err
		}
		// One that was cut before its first rows does not even know when it started.
		if s.hasRows {
			r.segments = append(r.segments, s.Profile)
		}
	}
	return nil
}
