package backend

import (
	"net/http"
	"time"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/jsprof/jsprof/format/otlp"
	"github.com/jsprof/jsprof/profile"
)

// OTLP is OpenTelemetry's protocol, as protobuf over HTTP.
var OTLP = Protocol{
	Name: "otlp", MaxAge: 24 * time.Hour,
	path: "/v1development/profiles", contentType: "application/x-protobuf", gzipped: true,
	// A Collector takes more, but passes requests on whole. Pyroscope makes larger profiles of them, and holds those to its own limits.
	maxBytes: 1 << 20, maxSamples: Pyroscope.maxSamples,
	encode: encodeOTLP, judge: judgeOTLP, rejected: partialSuccess,
}

func encodeOTLP(c *compressor, p *profile.Profile, labels Labels) ([]byte, int) {
	body := otlp.Marshal(p, otlp.Options{Resource: labels, ForBackEnd: true})
	return c.gzip(body), len(body)
}

func judgeOTLP(status, _ int) Verdict {
	switch status {
	case http.StatusTooManyRequests, http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout:
		return Retry
	default:
		return Refused
	}
}

// partialSuccess reads an ExportProfilesServiceResponse.
func partialSuccess(answer []byte) (profiles int64, message string) {
	const partial, rejectedProfiles, errorMessage = 1, 1, 2
	details, _ := protowire.ConsumeBytes(field(answer, partial, protowire.BytesType))
	count, _ := protowire.ConsumeVarint(field(details, rejectedProfiles, protowire.VarintType))
	text, _ := protowire.ConsumeString(field(details, errorMessage, protowire.BytesType))
	return max(int64(count), 0), text
}

// field returns a message from the value of one of its fields on, or nil.
func field(message []byte, number protowire.Number, kind protowire.Type) []byte {
	for {
		have, haveKind, n := protowire.ConsumeField(message)
		if n < 0 {
			return nil
		}
		if have == number && haveKind == kind {
			return message[protowire.SizeTag(number):]
		}
		message = message[n:]
	}
}
