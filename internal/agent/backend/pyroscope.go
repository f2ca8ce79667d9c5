package backend

import (
	"bytes"
	"net/http"
	"strings"
	"time"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/jsprof/jsprof/format/pprof"
	"github.com/jsprof/jsprof/profile"
)

// Pyroscope is the push API of Grafana Pyroscope, within a server's default limits.
var Pyroscope = Protocol{
	Name: "pyroscope", MaxAge: time.Hour - time.Minute,
	path: "/push.v1.PusherService/Push", contentType: "application/proto",
	// A profile above the rate limit's burst of 2 MiB would get 429 for ever.
	maxBytes: 2<<20 - 128<<10, maxSamples: 16_000, maxDepth: 1000,
	// The server stores the good series of a request that fails, so a retry would count them twice.
	oneSeries: true,
	encode:    encodePyroscope, judge: judgePyroscope,
}

// Limits on the labels of a series. Of the server's 30, the rest are left for those
// that it adds by itself and for the samples' own.
const (
	maxLabels          = 16
	maxLabelName       = 1024
	maxLabelValueBytes = 2048
)

func appendField(message []byte, number protowire.Number, value []byte) []byte {
	return protowire.AppendBytes(protowire.AppendTag(message, number, protowire.BytesType), value)
}

// encodePyroscope returns a push.v1.PushRequest.
func encodePyroscope(c *compressor, p *profile.Profile, labels Labels) ([]byte, int) {
	const requestSeries, seriesLabel, seriesSample, labelName, labelValue, sampleProfile = 1, 1, 2, 1, 2, 1
	// The count of samples would be one more type of profile, and mean nothing.
	p.Meta.Untimed = p.Meta.Untimed || p.Meta.ValueTypes[0].Apart()
	var raw bytes.Buffer
	_ = pprof.WriteUncompressed(&raw, p) // a buffer does not fail
	var series []byte
	for _, label := range seriesLabels(p.Meta.ValueTypes[0], labels(p.Threads[p.Samples.Thread[0]].PID)) {
		pair := appendField(appendField(nil, labelName, []byte(label.Key)), labelValue, []byte(label.Value))
		series = appendField(series, seriesLabel, pair)
	}
	series = appendField(series, seriesSample, appendField(nil, sampleProfile, c.gzip(raw.Bytes())))
	return appendField(nil, requestSeries, series), raw.Len()
}

func seriesLabels(weight profile.ValueType, attrs []profile.Attr) []profile.Attr {
	labels := []profile.Attr{{Key: "__name__", Value: "process_cpu"}}
	switch {
	case weight == profile.AllocBytes:
		// Without __delta__, the server takes the bytes for totals since the start, and subtracts the previous ones.
		labels = []profile.Attr{{Key: "__name__", Value: "memory"}, {Key: "__delta__", Value: "false"}}
	case weight.Apart():
		labels[0].Value = weight.Name
	}
	taken := map[string]bool{}
	for _, attr := range attrs {
		name := strings.Map(func(r rune) rune {
			if r >= 'a' && r <= 'z' || r >= 'A' && r <= 'Z' || r >= '0' && r <= '9' {
				return r
			}
			return '_'
		}, attr.Key)
		if name != "" && name[0] <= '9' {
			name = "_" + name
		}
		if name == "" || len(name) > maxLabelName || strings.HasPrefix(name, "__") || taken[name] || len(labels) == maxLabels {
			continue
		}
		taken[name] = true
		labels = append(labels, profile.Attr{Key: name, Value: strings.ToValidUTF8(attr.Value[:min(len(attr.Value), maxLabelValueBytes)], "")})
	}
	return labels
}

func judgePyroscope(status, tries int) Verdict {
	switch {
	// These two stand for a fault of the server as well as for one of the profile.
	case status == http.StatusInternalServerError, status == http.StatusUnprocessableEntity && tries < 3:
		return RetryLast
	case status == http.StatusRequestTimeout, status == http.StatusTooManyRequests, status > http.StatusInternalServerError:
		return Retry
	default:
		return Refused
	}
}
