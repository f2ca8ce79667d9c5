// Package otlp reads and writes OpenTelemetry profiles: the protobuf body of a
// request to /v1development/profiles, as of version 0.4 of that schema.
package otlp

import (
	"bytes"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/jsprof/jsprof/format/internal/wire"
)

// Field numbers, each line those of one message.
const (
	requestResource, requestDictionary = 1, 2

	resourceDescription, resourceScope = 1, 2
	descriptionAttribute               = 1
	keyValueKey, keyValueValue         = 1, 2
	keyValueKeyIndex                   = 3

	scopeDescription, scopeProfile = 1, 2
	scopeName                      = 1

	profileSampleType, profileSample, profileTime, profileDuration = 1, 2, 3, 4
	profilePeriodType, profilePeriod, profileID                    = 5, 6, 7

	sampleStack, sampleAttributes, sampleLink, sampleValues, sampleTimes = 1, 2, 3, 4, 5

	dictionaryMapping, dictionaryLocation, dictionaryFunction, dictionaryLink = 1, 2, 3, 4
	dictionaryString, dictionaryAttribute, dictionaryStack                    = 5, 6, 7

	mappingStart, mappingLimit, mappingOffset, mappingFile, mappingAttributes = 1, 2, 3, 4, 5
	locationMapping, locationAddress, locationLine, locationAttributes        = 1, 2, 3, 4
	functionName, functionSymbol, functionFile, functionLine                  = 1, 2, 3, 4
	linkTrace, linkSpan                                                       = 1, 2
	attributeKey, attributeValue                                              = 1, 2
	stackLocations                                                            = 1

	anyString, anyBool, anyInt, anyDouble, anyArray, anyStringIndex = 1, 2, 3, 4, 5, 8
	arrayElement                                                    = 1
)

// Attribute keys. All but jsprof's own are OpenTelemetry's semantic conventions.
const (
	keyPID, keyProcess = "process.pid", "process.executable.name"
	keyTID, keyThread  = "thread.id", "thread.name"
	keyBuildID         = "process.executable.build_id.gnu"
	keyFrameType       = "profile.frame.type"
	keyTier            = "jsprof.frame.tier"
	keyCategory        = "jsprof.frame.category"

	frameV8, frameNative, frameKernel = "v8js", "native", "kernel"
)

// A sample whose attributes have these keys, in hexadecimal, is linked to that span.
const (
	AttrTraceID = "trace_id"
	AttrSpanID  = "span_id"
)

const traceIDSize, spanIDSize = 16, 8

// Detect reports whether head is the start of a request. Like pprof it has no
// magic number; it differs in that its first field starts with another message.
func Detect(head []byte) bool {
	number, kind, n := protowire.ConsumeTag(head)
	if n < 0 || kind != protowire.BytesType {
		return false
	}
	size, m := protowire.ConsumeVarint(head[n:])
	if m < 0 {
		return false
	}
	body := head[n+m:]
	if number == requestDictionary {
		// A dictionary starts with the zero mapping, and then more of its tables.
		return len(body) > 2 && bytes.HasPrefix(body, []byte{0x0a, 0}) && size > 16
	}
	if number != requestResource || size == 0 || len(body) == 0 || !bytes.ContainsAny(head, "\x00\x01\x08") {
		return false
	}
	var d wire.Decoder
	for f := d.Fields(body[:min(size, uint64(len(body)))]); f.Next(); {
		if f.Type != protowire.BytesType {
			return false
		}
	}
	return body[0] == 0x0a || body[0] == 0x12
}
