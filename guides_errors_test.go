package clusterkit_test

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/clusterkit/clusterkit"
	"github.com/clusterkit/clusterkit/clustertest"
	"github.com/clusterkit/clusterkit/internal/testkit"
	"github.com/clusterkit/clusterkit/kapsule"
	"github.com/clusterkit/clusterkit/kapsule/kapsuletest"
)

// answering is the configuration of a Kapsule client whose every request gets this reply, in memory.
func answering(status int, body string) clusterkit.Config {
	return testkit.Serve(clusterkit.Config{
		Region: "fr-par", ProjectID: "11111111-1111-4111-a111-111111111111", Endpoint: "http://fake.invalid",
		Credentials: clusterkit.Credentials{AccessKey: "made", SecretKey: clusterkit.NewSecret("up")},
	}, func(w http.ResponseWriter, _ *http.Request) { http.Error(w, body, status) })
}

func TestGuideErrors(t *testing.T) {
	withGuided(t, "an unknown code has no class", func(t *testing.T, g guided) {
		_, err := g.with(t, answering(http.StatusBadRequest, `{"type":"brand_new"}`)).GetCluster(t.Context(), g.cluster)
		if refusal, ok := errors.AsType[*clusterkit.APIError](err); !ok || refusal.Code != "brand_new" || refusal.Class != nil {
			t.Errorf("error = %#v", err)
		}
	})
	withGuided(t, "the library's own time limit is not the caller's", func(t *testing.T, g guided) {
		g.srv.Inject(clustertest.Fault{Kind: clustertest.Hang})
		_, err := g.GetCluster(t.Context(), g.cluster)
		if !errors.Is(err, clusterkit.ErrUnavailable) || errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("error = %v; want ErrUnavailable alone", err)
		}
	})
	withGuided(t, "a topology's error matches the class of each part", func(t *testing.T, g guided) {
		g.srv.SetStock("PRO2-S", 0)
		g.srv.Inject(clustertest.Fault{Call: "CreatePool", Kind: clustertest.ServerError, After: 1, Times: 1})
		topology := kapsule.Topology{ClusterID: g.cluster, Pools: []kapsule.Pool{
			{Name: "a", NodeType: "PRO2-S", Size: new(1)}, {Name: "b", NodeType: "PRO2-S", Size: new(1)},
		}}
		err := testkit.Outcome(g.EnsureTopology(t.Context(), topology, clusterkit.ApplyOptions{}))(t)
		testkit.Is(t, err, clusterkit.ErrNoCapacity)
		testkit.Is(t, err, clusterkit.ErrOutcomeUnknown)
	})
}

func TestGuideLogs(t *testing.T) {
	withGuided(t, "no query, body or message", func(t *testing.T, g guided) {
		var log strings.Builder
		cfg := answering(http.StatusBadRequest, `{"type":"invalid_arguments","message":"marker"}`)
		cfg.Logger = slog.New(slog.NewTextHandler(&log, &slog.HandlerOptions{Level: slog.LevelDebug}))
		request := clusterkit.Request{Method: http.MethodPost, Path: "/things", Query: map[string][]string{"q": {"marker"}}, Body: []string{"marker"}}
		testkit.Is(t, g.with(t, cfg).Do(t.Context(), request, nil), clusterkit.ErrInvalid)
		if testkit.Says(t, log.String(), "WARN", "/things"); strings.Contains(log.String(), "marker") {
			t.Error(&log)
		}
	})
}

func TestGuideFakes(t *testing.T) {
	testkit.Run(t, "Latency delays every reply", func(t *testing.T) {
		srv := kapsuletest.NewServer(clustertest.Options{InMemory: true, RealDurations: true, Latency: 3 * time.Second})
		defer srv.Close()
		began := time.Now()
		testkit.Must(testkit.Must(kapsule.New(srv.Config()))(t).GetCluster(t.Context(), srv.AddCluster()))(t)
		if took := time.Since(began); took != 3*time.Second {
			t.Errorf("it took %s", took)
		}
	})
	withGuided(t, "a fault without Times lasts until it is cleared", func(t *testing.T, g guided) {
		g.srv.Inject(clustertest.Fault{Kind: clustertest.ServerError})
		_, err := g.GetCluster(t.Context(), g.cluster)
		testkit.Is(t, err, clusterkit.ErrUnavailable)
		g.srv.ClearFaults()
		testkit.Must(g.GetCluster(t.Context(), g.cluster))(t)
	})
}
