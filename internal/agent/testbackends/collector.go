package main

import (
	"context"
	"fmt"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/confmap"
	"go.opentelemetry.io/collector/confmap/provider/yamlprovider"
	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/exporter"
	"go.opentelemetry.io/collector/exporter/xexporter"
	"go.opentelemetry.io/collector/featuregate"
	"go.opentelemetry.io/collector/otelcol"
	"go.opentelemetry.io/collector/pdata/pprofile"
	"go.opentelemetry.io/collector/receiver"
	"go.opentelemetry.io/collector/receiver/otlpreceiver"
	"go.opentelemetry.io/collector/service/telemetry"
)

const configuration = `yaml:
receivers: {otlp: {protocols: {http: {endpoint: %q}}}}
exporters: {print: {}}
service: {pipelines: {profiles: {receivers: [otlp], exporters: [print]}}}`

func runCollector(address string) error {
	if err := featuregate.GlobalRegistry().Set("service.profilesSupport", true); err != nil {
		return err
	}
	collector, err := otelcol.NewCollector(otelcol.CollectorSettings{
		BuildInfo: component.NewDefaultBuildInfo(),
		Factories: factories,
		ConfigProviderSettings: otelcol.ConfigProviderSettings{ResolverSettings: confmap.ResolverSettings{
			URIs:              []string{fmt.Sprintf(configuration, address)},
			ProviderFactories: []confmap.ProviderFactory{yamlprovider.NewFactory()},
		}},
	})
	if err != nil {
		return err
	}
	return collector.Run(context.Background())
}

func factories() (otelcol.Factories, error) {
	noConfig := func() component.Config { return &struct{}{} }
	create := func(context.Context, exporter.Settings, component.Config) (xexporter.Profiles, error) {
		return printer{}, nil
	}
	in := otlpreceiver.NewFactory()
	out := xexporter.NewFactory(component.MustNewType("print"), noConfig, xexporter.WithProfiles(create, component.StabilityLevelDevelopment))
	return otelcol.Factories{
		Receivers: map[component.Type]receiver.Factory{in.Type(): in},
		Exporters: map[component.Type]exporter.Factory{out.Type(): out},
		Telemetry: telemetry.NewFactory(noConfig),
	}, nil
}

type printer struct {
	component.StartFunc
	component.ShutdownFunc
}

func (printer) Capabilities() consumer.Capabilities { return consumer.Capabilities{} }

func (printer) ConsumeProfiles(_ context.Context, request pprofile.Profiles) error {
	for _, resource := range request.ResourceProfiles().All() {
		labels := map[string]string{}
		for key, value := range resource.Resource().Attributes().All() {
			labels[key] = value.AsString()
		}
		for _, scope := range resource.ScopeProfiles().All() {
			for _, p := range scope.Profiles().All() {
				if err := printProfile(request.Dictionary(), p, labels); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

func printProfile(d pprofile.ProfilesDictionary, p pprofile.Profile, labels map[string]string) error {
	text := func(index int32) string { return d.StringTable().At(int(index)) }
	for _, s := range p.Samples().All() {
		out := sample{Labels: labels, Type: text(p.SampleType().TypeStrindex()), Unit: text(p.SampleType().UnitStrindex()), Start: int64(p.Time())}
		scale := int64(1)
		// Like Pyroscope, this takes only a count with a period for the CPU time of a process.
		if out.Type == "samples" && out.Unit == "count" && text(p.PeriodType().TypeStrindex()) == "cpu" {
			out.Type, out.Unit, scale = "cpu", text(p.PeriodType().UnitStrindex()), p.Period()
		} else {
			out.Type = "other " + out.Type
		}
		out.Own = map[string]string{}
		for _, index := range s.AttributeIndices().All() {
			attribute := d.AttributeTable().At(int(index))
			out.Own[text(attribute.KeyStrindex())] = attribute.Value().AsString()
		}
		if s.LinkIndex() != 0 {
			link := d.LinkTable().At(int(s.LinkIndex()))
			out.Own["link"] = link.TraceID().String() + "/" + link.SpanID().String()
		}
		for _, location := range d.StackTable().At(int(s.StackIndex())).LocationIndices().All() {
			for _, line := range d.LocationTable().At(int(location)).Lines().All() {
				out.Stack = append(out.Stack, text(d.FunctionTable().At(int(line.FunctionIndex())).NameStrindex()))
			}
		}
		for _, value := range s.Values().All() {
			out.Value += value * scale
		}
		if err := out.print(); err != nil {
			return err
		}
	}
	return nil
}
