package mozilla

import (
	"cmp"
	"math/bits"
	"strings"
	"time"

	"github.com/jsprof/jsprof/format/internal/interchange"
	"github.com/jsprof/jsprof/internal/text/jsonscan"
	"github.com/jsprof/jsprof/profile"
)

// Meta is the member "meta" of a profile or of one of its processes.
type Meta struct {
	// Start and Interval are in nanoseconds.
	Start, Interval  int64
	ProcessedVersion int64
	Product          string
	Own              *interchange.Extension
	// cpuUnit is the nanoseconds in one unit of threadCPUDelta; 0 if it is no time.
	cpuUnit int64
	// meanings is indexed by category and subcategory.
	meanings [][]meaning
}

// ReadMeta reads a Meta.
func ReadMeta(s *jsonscan.Scanner) (m Meta) {
	for key := range s.Members() {
		switch string(key) {
		case "startTime":
			m.Start = s.Scaled(jsonscan.Milliseconds)
		case "interval":
			m.Interval = max(0, s.Scaled(jsonscan.Milliseconds))
		case "preprocessedProfileVersion":
			m.ProcessedVersion = s.Int()
		case "product":
			m.Product = s.Text()
		case "categories":
			for range s.Elements() {
				m.meanings = append(m.meanings, readCategory(s))
			}
		case "sampleUnits":
			for key := range s.Members() {
				if string(key) == "threadCPUDelta" {
					m.cpuUnit = map[string]int64{"ns": 1, "µs": 1000, "μs": 1000, "us": 1000}[s.Text()]
				}
			}
		case interchange.ExtensionKey:
			m.Own = interchange.ReadExtension(s)
		}
	}
	return m
}

func readCategory(s *jsonscan.Scanner) (meanings []meaning) {
	var name string
	var subcategories []string
	for key := range s.Members() {
		switch string(key) {
		case "name":
			name = s.Text()
		case "subcategories":
			subcategories = s.Texts()
		}
	}
	if len(subcategories) == 0 {
		subcategories = []string{""}
	}
	for _, subcategory := range subcategories {
		meanings = append(meanings, meaningOf(name, subcategory))
	}
	return meanings
}

// Inherit fills in what a sub-process leaves to its parent.
func (m *Meta) Inherit(parent *Meta) {
	m.Start, m.Interval, m.cpuUnit = cmp.Or(m.Start, parent.Start), cmp.Or(m.Interval, parent.Interval), cmp.Or(m.cpuUnit, parent.cpuUnit)
	if m.Own = parent.Own; m.meanings == nil {
		m.meanings = parent.meanings
	}
}

func (m *Meta) interval() int64 { return cmp.Or(m.Interval, int64(time.Millisecond)) }

func (m *Meta) meaning(category, subcategory int64) meaning {
	if m.meanings == nil && category > 0 {
		if bit := bits.TrailingZeros64(uint64(category)); bit < len(oldCategories) {
			return meaning{category: oldCategories[bit]}
		}
	}
	if category < 0 || category >= int64(len(m.meanings)) {
		return meaning{}
	}
	if subcategory < 0 || subcategory >= int64(len(m.meanings[category])) {
		subcategory = 0
	}
	return m.meanings[category][subcategory]
}

// Lib is an executable or a shared library. Only a raw profile has its addresses.
type Lib struct {
	profile.Mapping
	Start, End, Offset uint64
}

// ReadLibs reads the member "libs", which the oldest profiles quote as a string.
func ReadLibs(s *jsonscan.Scanner) (libs []Lib) {
	if s.Peek() == '"' {
		return ReadLibs(jsonscan.New(strings.NewReader(s.Text())))
	}
	for range s.Elements() {
		var lib Lib
		var name, breakpadID string
		for key := range s.Members() {
			switch string(key) {
			case "name":
				name = s.Text()
			case "path":
				lib.Path = s.Text()
			case "codeId":
				lib.BuildID = s.Text()
			case "breakpadId":
				breakpadID = s.Text()
			case "start":
				lib.Start = uint64(s.Float())
			case "end":
				lib.End = uint64(s.Float())
			case "offset":
				lib.Offset = uint64(s.Float())
			}
		}
		lib.Path, lib.BuildID = cmp.Or(lib.Path, name), cmp.Or(lib.BuildID, breakpadID)
		libs = append(libs, lib)
	}
	return libs
}

// Offset turns the line or column at which a script starts into its distance from the first.
func Offset(start int64) int32 { return max(1, interchange.Position(start)) - 1 }
