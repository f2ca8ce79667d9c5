// Package cpuprofile reads and writes the .cpuprofile files of V8, Chrome
// DevTools, Node.js, Deno and Bun.
package cpuprofile

import (
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/jsprof/jsprof/format/internal/interchange"
	"github.com/jsprof/jsprof/format/internal/v8cpu"
	"github.com/jsprof/jsprof/internal/text/jsonscan"
	"github.com/jsprof/jsprof/internal/text/jsonwrite"
	"github.com/jsprof/jsprof/profile"
)

// JSONPaths lists the members that only this format has.
func JSONPaths() []string {
	return []string{"nodes[].id", "nodes[].callFrame", "timeDeltas", "head.children", "head.functionName", "head.callFrame", "profile.nodes", "profile.head", "result.profile"}
}

// Read reads a profile in the present form, in the old one with a nested head,
// or inside a reply of the inspector. It also reads sampling heap profiles.
func Read(r io.Reader) (*profile.Profile, error) { return read(r, false) }

// ReadTotals is [Read] with one row for each stack in place of one for each
// sample, which takes far less memory than the file does.
func ReadTotals(r io.Reader) (*profile.Profile, error) { return read(r, true) }

func read(r io.Reader, totals bool) (*profile.Profile, error) {
	b := profile.NewBuilder(profile.Meta{Sampler: "cpuprofile", Untimed: totals})
	s, frames := jsonscan.New(r), v8cpu.NewFrames()
	var part v8cpu.Part
	for key := range s.Members() {
		part.ReadMember(s, key, frames)
	}
	leftover, err := s.Finish()
	if err != nil {
		return nil, err
	}
	if leftover != nil && part.Len() == 0 && part.ValueType() == profile.SampleCount {
		return nil, errors.New("the profile ends before its samples, and other bytes follow it")
	}
	b.Notes = leftover
	if part.Empty() {
		return nil, errors.New("the profile has no nodes")
	}
	b.Meta.ValueTypes = []profile.ValueType{part.ValueType()}
	if totals && part.Len() > 0 && part.ValueType() != profile.SampleCount {
		b.Meta.ValueTypes = append(b.Meta.ValueTypes, profile.SampleCount)
	}
	b.Samples.Values = make([][]int64, len(b.Meta.ValueTypes))
	frames.Resolve(b, &part)
	part.FixOldTimes()
	thread := b.Thread(profile.Thread{Name: "main", Engine: profile.V8})
	last, err := v8cpu.Build(b, []*v8cpu.Part{&part}, v8cpu.Options{Thread: thread, Totals: totals})
	if err != nil {
		return nil, err
	}
	b.Meta.Duration = max(last, time.Duration(part.End-part.Start))
	interchange.SetStart(&b.Meta, part.Start)
	part.Own.Restore(b)
	b.Meta.Untimed = b.Meta.Untimed || totals
	return b.Profile, b.Validate()
}

// NameThread takes the process and thread of a profile from the name that
// Node.js gives its file, since the file itself does not say.
func NameThread(p *profile.Profile, fileName string) {
	var date, clock, pid, worker, sequence int
	if _, err := fmt.Sscanf(fileName, "CPU.%d.%d.%d.%d.%d.cpuprofile", &date, &clock, &pid, &worker, &sequence); err != nil || p.Meta.Sampler != "cpuprofile" {
		return
	}
	thread := &p.Threads[len(p.Threads)-1]
	if thread.PID, thread.TID = pid, pid; worker > 0 {
		thread.TID, thread.Name = worker, fmt.Sprint("worker ", worker)
	}
}

// Write writes a profile in the present form. That has one timeline, so the
// busiest thread keeps its times and the others follow it.
func Write(w io.Writer, p *profile.Profile) error {
	weights, err := interchange.AsTime(p)
	if err != nil {
		return err
	}
	export := v8cpu.NewExport(p, weights)
	for _, track := range interchange.Tracks(p) {
		export.Add(track.Samples)
	}
	start, end := v8cpu.StartTime(&p.Meta), export.Finish()
	out := jsonwrite.New(w)
	export.WriteNodes(out.Raw("{"))
	out.Raw(`,"startTime":`).Int(start).Raw(`,"endTime":`).Int(start + end)
	export.WriteSamples(out.Raw(","))
	export.WriteDeltas(out.Raw(","))
	weights.WriteExtension(out.Raw(","))
	return out.Raw("}\n").Flush()
}
