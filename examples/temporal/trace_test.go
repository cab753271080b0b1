package main

import (
	"bytes"
	"context"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"go.opentelemetry.io/otel/exporters/stdout/stdouttrace"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"

	"github.com/clusterkit/clusterkit"
	"github.com/clusterkit/clusterkit/cce"
	"github.com/clusterkit/clusterkit/cce/ccetest"
	"github.com/clusterkit/clusterkit/clustertest"
	"github.com/clusterkit/clusterkit/cs"
	"github.com/clusterkit/clusterkit/cs/cstest"
	"github.com/clusterkit/clusterkit/eflo"
	"github.com/clusterkit/clusterkit/eflo/eflotest"
	"github.com/clusterkit/clusterkit/emr"
	"github.com/clusterkit/clusterkit/emr/emrtest"
	"github.com/clusterkit/clusterkit/internal/testkit"
	"github.com/clusterkit/clusterkit/kapsule"
	"github.com/clusterkit/clusterkit/kapsule/kapsuletest"
)

type cloudClient interface {
	Scaler() clusterkit.Scaler
	Do(context.Context, clusterkit.Request, any) error
}

func TestSpansAreNamedAndHoldNoCredential(t *testing.T) {
	var o clustertest.Options
	checkSpans(t, "kapsule", kapsuletest.NewServer(o).Server, kapsule.New)
	checkSpans(t, "cce", ccetest.NewServer(o).Server, cce.New)
	checkSpans(t, "cs", cstest.NewServer(o).Server, cs.New)
	checkSpans(t, "emr", emrtest.NewServer(o).Server, emr.New)
	checkSpans(t, "eflo", eflotest.NewServer(o).Server, eflo.New)
}

func checkSpans[C cloudClient](t *testing.T, service string, fake *clustertest.Server, newClient func(clusterkit.Config) (C, error)) {
	defer fake.Close()
	var spans bytes.Buffer
	exporter := testkit.Must(stdouttrace.New(stdouttrace.WithWriter(&spans)))(t)
	cfg := fake.Config()
	cfg.HTTPClient = &http.Client{Transport: traced(http.DefaultTransport, sdktrace.NewTracerProvider(sdktrace.WithSyncer(exporter)))}
	keys := testkit.Must(cfg.Credentials.Retrieve(t.Context()))(t)
	keys.SecurityToken = clusterkit.NewSecret("made-up-session-token")
	cfg.Credentials = keys
	c := testkit.Must(newClient(cfg))(t)

	// Both are refused in the end, which puts the errors in the spans too.
	fake.Inject(clustertest.Fault{Kind: clustertest.ServerError, Times: 1})
	_, _ = c.Scaler().Pools(t.Context(), "11111111-1111-4111-8111-111111111111")
	request := clusterkit.Request{Action: "SetPassword", Path: "/password", Query: url.Values{"Password": {"hunter2"}}}
	if service == "emr" || service == "eflo" {
		request.Path = "" // their calls go by action alone
	}
	_ = c.Do(t.Context(), request, nil)

	for _, want := range []string{
		`"Name":"` + service + "." + fake.Requests()[0].Call + `"`,
		`"Name":"` + service + `.SetPassword"`,
		`"clusterkit.attempt":2`,
	} {
		if !strings.Contains(spans.String(), want) {
			t.Errorf("%s: no span holds %s", service, want)
		}
	}
	for _, secret := range []string{"hunter2", keys.AccessKey, keys.SecretKey.Reveal(), keys.SecurityToken.Reveal()} {
		if strings.Contains(spans.String(), secret) {
			t.Errorf("%s: a span holds %s", service, secret)
		}
	}
}
