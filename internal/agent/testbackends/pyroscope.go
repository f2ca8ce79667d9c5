package main

import (
	"bytes"
	"compress/gzip"
	"context"
	"io"
	"net/http"

	"connectrpc.com/connect"
	googlev1 "github.com/grafana/pyroscope/api/gen/proto/go/google/v1"
	pushv1 "github.com/grafana/pyroscope/api/gen/proto/go/push/v1"
	"github.com/grafana/pyroscope/api/gen/proto/go/push/v1/pushv1connect"
	"google.golang.org/protobuf/proto"
)

func runPyroscope(address string) error {
	mux := http.NewServeMux()
	mux.Handle(pushv1connect.NewPusherServiceHandler(pusher{}))
	return http.ListenAndServe(address, mux)
}

type pusher struct{}

func (pusher) Push(_ context.Context, request *connect.Request[pushv1.PushRequest]) (*connect.Response[pushv1.PushResponse], error) {
	for _, series := range request.Msg.Series {
		labels := map[string]string{}
		for _, label := range series.Labels {
			labels[label.Name] = label.Value
		}
		for _, raw := range series.Samples {
			if err := printPprof(raw.RawProfile, labels); err != nil {
				return nil, connect.NewError(connect.CodeInvalidArgument, err)
			}
		}
	}
	return connect.NewResponse(&pushv1.PushResponse{}), nil
}

func printPprof(packed []byte, labels map[string]string) error {
	reader, err := gzip.NewReader(bytes.NewReader(packed))
	if err != nil {
		return err
	}
	data, err := io.ReadAll(reader)
	if err != nil {
		return err
	}
	var p googlev1.Profile
	if err := proto.Unmarshal(data, &p); err != nil {
		return err
	}
	functions, locations := map[uint64]string{}, map[uint64][]string{}
	for _, function := range p.Function {
		functions[function.Id] = p.StringTable[function.Name]
	}
	for _, location := range p.Location {
		for _, line := range location.Line {
			locations[location.Id] = append(locations[location.Id], functions[line.FunctionId])
		}
	}
	for _, s := range p.Sample {
		for column, t := range p.SampleType {
			out := sample{Labels: labels, Type: p.StringTable[t.Type], Unit: p.StringTable[t.Unit], Start: p.TimeNanos, Value: s.Value[column]}
			out.Own = map[string]string{}
			for _, label := range s.Label {
				out.Own[p.StringTable[label.Key]] = p.StringTable[label.Str]
			}
			for _, id := range s.LocationId {
				out.Stack = append(out.Stack, locations[id]...)
			}
			if err := out.print(); err != nil {
				return err
			}
		}
	}
	return nil
}
