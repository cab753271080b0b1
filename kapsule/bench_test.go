package kapsule_test

import (
	"testing"

	"github.com/scaleway/scaleway-sdk-go/api/k8s/v1"
	"github.com/scaleway/scaleway-sdk-go/scw"

	"github.com/clusterkit/clusterkit/internal/testkit"
	"github.com/clusterkit/clusterkit/kapsule"
	"github.com/clusterkit/clusterkit/kapsule/kapsuletest"
)

// BenchmarkCall gives our client and the vendor's the same bytes: the fake's reply, canned.
func BenchmarkCall(b *testing.B) {
	srv := kapsuletest.NewServer(testkit.Virtual())
	defer srv.Close()
	clusterID := srv.AddCluster()
	poolID := srv.AddPool(clusterID, "web", 100)

	for _, tt := range []struct {
		name   string
		ours   func(*kapsule.Client) error
		vendor func(*k8s.API) error
	}{{
		"get",
		func(c *kapsule.Client) error { _, err := c.GetPool(b.Context(), clusterID, poolID); return err },
		func(api *k8s.API) error {
			_, err := api.GetPool(&k8s.GetPoolRequest{PoolID: poolID}, scw.WithContext(b.Context()))
			return err
		},
	}, {
		"list",
		func(c *kapsule.Client) error {
			_, err := c.ListNodes(b.Context(), clusterID, kapsule.ListNodesOptions{})
			return err
		},
		func(api *k8s.API) error {
			_, err := api.ListNodes(&k8s.ListNodesRequest{ClusterID: clusterID}, scw.WithContext(b.Context()))
			return err
		},
	}} {
		cfg := srv.Config()
		recording := testkit.Watch(cfg, func(x *testkit.Exchange) { cfg.HTTPClient = testkit.Canned(x.Reply) })
		testkit.Is(b, tt.ours(testkit.Must(kapsule.New(recording))(b)), nil)
		c, api := testkit.Must(kapsule.New(cfg))(b), vendorAPI(b, cfg)
		testkit.Measure(b, tt.name+"/clusterkit", func() error { return tt.ours(c) })
		testkit.Measure(b, tt.name+"/vendor", func() error { return tt.vendor(api) })
	}
}
