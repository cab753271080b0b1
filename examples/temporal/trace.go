package main

import (
	"net/http"
	"net/url"

	"go.opentelemetry.io/contrib/instrumentation/net/http/otelhttp"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/trace"

	"github.com/clusterkit/clusterkit"
)

// traced makes a span of each attempt at a request, named like
// "kapsule.UpgradeCluster". It suits the client of any service.
func traced(next http.RoundTripper, traces trace.TracerProvider) http.RoundTripper {
	return otelhttp.NewTransport(describer{next}, otelhttp.WithTracerProvider(traces), otelhttp.WithSpanNameFormatter(spanName))
}

func spanName(_ string, r *http.Request) string {
	if call, ok := clusterkit.CallFrom(r.Context()); ok {
		return call.Service + "." + call.Name
	}
	return r.Method
}

// describer runs inside otelhttp's span, and adds what the request is for.
type describer struct{ next http.RoundTripper }

func (d describer) RoundTrip(r *http.Request) (*http.Response, error) {
	span := trace.SpanFromContext(r.Context())
	// otelhttp records the query too. It holds no key, but may hold much of a spec, or what was given to Do.
	bare := url.URL{Scheme: r.URL.Scheme, Host: r.URL.Host, Path: r.URL.Path}
	span.SetAttributes(attribute.String("url.full", bare.String()))
	if call, ok := clusterkit.CallFrom(r.Context()); ok {
		span.SetAttributes(
			attribute.String("clusterkit.cluster_id", call.ClusterID),
			attribute.String("clusterkit.resource_id", call.ResourceID),
			attribute.Bool("clusterkit.write", call.Write),
			attribute.Int("clusterkit.attempt", call.Attempt),
		)
	}
	return d.next.RoundTrip(r)
}
