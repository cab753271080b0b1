package cce_test

import (
	"testing"

	sdk "github.com/huaweicloud/huaweicloud-sdk-go-v3/services/cce/v3"
	"github.com/huaweicloud/huaweicloud-sdk-go-v3/services/cce/v3/model"

	"github.com/clusterkit/clusterkit"
	"github.com/clusterkit/clusterkit/cce"
	"github.com/clusterkit/clusterkit/cce/ccetest"
	"github.com/clusterkit/clusterkit/internal/testkit"
)

// BenchmarkCall gives our client and the vendor's the same bytes: the fake's reply, canned.
func BenchmarkCall(b *testing.B) {
	srv := ccetest.NewServer(testkit.Virtual())
	defer srv.Close()
	clusterID := srv.AddCluster()
	poolID := srv.AddPool(clusterID, "web", 100)

	peers := testkit.Peers[*cce.Client, *sdk.CceClient]{
		Config: srv.Config(), NewOurs: cce.New,
		NewVendor: func(cfg clusterkit.Config) *sdk.CceClient { return vendorClient(b, cfg) },
	}
	peers.Compare(b, "get",
		func(c *cce.Client) error { _, err := c.GetNodePool(b.Context(), clusterID, poolID); return err },
		func(api *sdk.CceClient) error {
			_, err := api.ShowNodePool(&model.ShowNodePoolRequest{ClusterId: clusterID, NodepoolId: poolID, AdvanceStatus: new(true)})
			return err
		},
	)
	peers.Compare(b, "list",
		func(c *cce.Client) error {
			_, err := c.ListNodes(b.Context(), clusterID, cce.ListNodesOptions{})
			return err
		},
		func(api *sdk.CceClient) error {
			_, err := api.ListNodes(&model.ListNodesRequest{ClusterId: clusterID})
			return err
		},
	)
}

func BenchmarkPlan(b *testing.B) { service().BenchmarkPlan(b) }
