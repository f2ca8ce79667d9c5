// Package pprof reads and writes the protobuf format of `go tool pprof`.
package pprof

import (
	"bytes"
	"errors"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/jsprof/jsprof/format/internal/wire"
)

// Field numbers of perftools.profiles.Profile.
const (
	profileSampleType = iota + 1
	profileSample
	profileMapping
	profileLocation
	profileFunction
	profileString
	profileDropFrames
	profileKeepFrames
	profileTime
	profileDuration
	profilePeriodType
	profilePeriod
	profileComment
	profileDefaultSampleType
	profileDocURL
)

// Field numbers of the messages inside it.
const (
	valueTypeName                                                       = 1
	sampleLocation, sampleValue, sampleLabel                            = 1, 2, 3
	labelKey, labelString, labelNumber                                  = 1, 2, 3
	mappingID, mappingStart, mappingOffset, mappingFile, mappingBuildID = 1, 2, 4, 5, 6
	locationID, locationMapping, locationAddress, locationLine          = 1, 2, 3, 4
	functionID, functionName, functionSymbol, functionFile              = 1, 2, 3, 4
	functionLine                                                        = 5
)

// Labels that name a sample's thread.
const (
	labelThread, labelTID  = "thread", "tid"
	labelProcess, labelPID = "process", "pid"
)

// Detect reports whether head is the start of an uncompressed pprof file. There
// is no magic number, so every field must have the type that the schema gives it.
func Detect(head []byte) bool {
	var d wire.Decoder
	fields := 0
	for f := d.Fields(head); f.Next(); fields++ {
		isMessage := f.Number <= profileString || f.Number == profilePeriodType
		if f.Number > profileDocURL || f.Number != profileComment && isMessage != (f.Type == protowire.BytesType) {
			return false
		}
	}
	// Text can pass for a field or two, but lacks the tag that starts every value type and table row.
	const firstFieldTag = 0x08
	return fields > 0 && bytes.IndexByte(head, firstFieldTag) >= 0 && (d.Err == nil || errors.Is(d.Err, wire.ErrCut))
}
