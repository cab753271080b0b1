package cs_test

import (
	"testing"

	vendor "github.com/aliyun/alibaba-cloud-sdk-go/services/cs"

	"github.com/clusterkit/clusterkit"
	"github.com/clusterkit/clusterkit/cs"
	"github.com/clusterkit/clusterkit/cs/cstest"
	"github.com/clusterkit/clusterkit/internal/testkit"
)

// BenchmarkCall gives our client and the vendor's the same bytes: the fake's
// reply, canned. The vendor's reply to a get has no fields, so it only skims them.
func BenchmarkCall(b *testing.B) {
	srv := cstest.NewServer(testkit.Virtual())
	defer srv.Close()
	clusterID := srv.AddCluster()
	poolID := srv.AddPool(clusterID, "web", 100)

	peers := testkit.Peers[*cs.Client, *vendor.Client]{
		Config: srv.Config(), NewOurs: cs.New,
		NewVendor: func(cfg clusterkit.Config) *vendor.Client { return vendorClient(b, cfg) },
	}
	peers.Compare(b, "get",
		func(c *cs.Client) error { _, err := c.GetNodePool(b.Context(), clusterID, poolID); return err },
		func(api *vendor.Client) error {
			req := vendor.CreateDescribeClusterNodePoolDetailRequest()
			req.ClusterId, req.NodepoolId = clusterID, poolID
			_, err := api.DescribeClusterNodePoolDetail(req)
			return err
		},
	)
	peers.Compare(b, "list",
		func(c *cs.Client) error {
			_, err := c.ListNodes(b.Context(), clusterID, cs.ListNodesOptions{})
			return err
		},
		func(api *vendor.Client) error {
			req := vendor.CreateDescribeClusterNodesRequest()
			req.ClusterId, req.PageNumber, req.PageSize = clusterID, "1", "100"
			_, err := api.DescribeClusterNodes(req)
			return err
		},
	)
}

func BenchmarkPlan(b *testing.B) { service().BenchmarkPlan(b) }
