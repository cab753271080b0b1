package kapsule_test

import (
	"testing"

	"github.com/scaleway/scaleway-sdk-go/api/k8s/v1"
	"github.com/scaleway/scaleway-sdk-go/scw"

	"github.com/clusterkit/clusterkit"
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

	peers := testkit.Peers[*kapsule.Client, *k8s.API]{
		Config: srv.Config(), NewOurs: kapsule.New,
		NewVendor: func(cfg clusterkit.Config) *k8s.API { return vendorAPI(b, cfg) },
	}
	peers.Compare(b, "get",
		func(c *kapsule.Client) error { _, err := c.GetPool(b.Context(), clusterID, poolID); return err },
		func(api *k8s.API) error {
			_, err := api.GetPool(&k8s.GetPoolRequest{PoolID: poolID}, scw.WithContext(b.Context()))
			return err
		},
	)
	peers.Compare(b, "list",
		func(c *kapsule.Client) error {
			_, err := c.ListNodes(b.Context(), clusterID, kapsule.ListNodesOptions{})
			return err
		},
		func(api *k8s.API) error {
			_, err := api.ListNodes(&k8s.ListNodesRequest{ClusterID: clusterID}, scw.WithContext(b.Context()))
			return err
		},
	)
}

func BenchmarkPlan(b *testing.B) { service().BenchmarkPlan(b) }
