// Package otlp reads and writes OpenTelemetry profiles: the protobuf body of a
// request to /v1development/profiles, as of version 0.4 of that schema.
package otlp

import "github.com/jsprof/jsprof/profile"

import (
	"bytes"

	"google.golang.org/protobuf/encoding/protowire"
)

// Field numbers, each line those of one message.
const (
	requestResource, requestDictionary = 1, 2

	resourceDescription, resourceScope, resourceSchema = 1, 2, 3
	descriptionAttribute                               = 1
	keyValueKey, keyValueValue                         = 1, 2
	keyValueKeyIndex                                   = 3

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
	AttrTraceID = profile.AttrTraceID
	AttrSpanID  = profile.AttrSpanID
)

const traceIDSize, spanIDSize = 16, 8

// Detect reports whether head is the start of a request. Like pprof it has no magic number,
// and its fields come in any order, so it is told by what its first field holds.
func Detect(head []byte) bool {
	number, kind, n := protowire.ConsumeTag(head)
	if n < 0 || kind != protowire.BytesType || number > requestDictionary || !bytes.ContainsAny(head, "\x00\x01\x08") {
		return false
	}
	size, m := protowire.ConsumeVarint(head[n:])
	if m < 0 || size == 0 || n+m == len(head) {
		return false
	}
	body := head[n+m:]
	inner, kind, _ := protowire.ConsumeTag(body)
	if kind != protowire.BytesType {
		return false
	}
	if number == requestResource {
		// pprof has a value type here, whose fields are numbers.
		return inner <= resourceSchema
	}
	// pprof has a sample here, which has fewer fields, and no empty list of locations.
	return inner > dictionaryFunction && inner <= dictionaryStack || inner == dictionaryMapping && len(body) > 1 && body[1] == 0
}
