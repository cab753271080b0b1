package cs_test

import (
	"testing"

	vendor "github.com/aliyun/alibaba-cloud-sdk-go/services/cs"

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

	for _, tt := range []struct {
		name   string
		ours   func(*cs.Client) error
		vendor func(*vendor.Client) error
	}{{
		"get",
		func(c *cs.Client) error { _, err := c.GetNodePool(b.Context(), clusterID, poolID); return err },
		func(api *vendor.Client) error {
			req := vendor.CreateDescribeClusterNodePoolDetailRequest()
			req.ClusterId, req.NodepoolId = clusterID, poolID
			_, err := api.DescribeClusterNodePoolDetail(req)
			return err
		},
	}, {
		"list",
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
	}} {
		cfg := srv.Config()
		recording := testkit.Watch(cfg, func(x *testkit.Exchange) { cfg.HTTPClient = testkit.Canned(x.Reply) })
		testkit.Is(b, tt.ours(testkit.Must(cs.New(recording))(b)), nil)
		c, api := testkit.Must(cs.New(cfg))(b), vendorClient(b, cfg)
		testkit.Measure(b, tt.name+"/clusterkit", func() error { return tt.ours(c) })
		testkit.Measure(b, tt.name+"/vendor", func() error { return tt.vendor(api) })
	}
}
