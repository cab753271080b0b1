package cce_test

import (
	"testing"

	sdk "github.com/huaweicloud/huaweicloud-sdk-go-v3/services/cce/v3"
	"github.com/huaweicloud/huaweicloud-sdk-go-v3/services/cce/v3/model"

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

	for _, tt := range []struct {
		name   string
		ours   func(*cce.Client) error
		vendor func(*sdk.CceClient) error
	}{{
		"get",
		func(c *cce.Client) error { _, err := c.GetNodePool(b.Context(), clusterID, poolID); return err },
		func(api *sdk.CceClient) error {
			_, err := api.ShowNodePool(&model.ShowNodePoolRequest{ClusterId: clusterID, NodepoolId: poolID, AdvanceStatus: new(true)})
			return err
		},
	}, {
		"list",
		func(c *cce.Client) error {
			_, err := c.ListNodes(b.Context(), clusterID, cce.ListNodesOptions{})
			return err
		},
		func(api *sdk.CceClient) error {
			_, err := api.ListNodes(&model.ListNodesRequest{ClusterId: clusterID})
			return err
		},
	}} {
		cfg := srv.Config()
		recording := testkit.Watch(cfg, func(x *testkit.Exchange) { cfg.HTTPClient = testkit.Canned(x.Reply) })
		testkit.Is(b, tt.ours(testkit.Must(cce.New(recording))(b)), nil)
		c, api := testkit.Must(cce.New(cfg))(b), vendorClient(b, cfg)
		testkit.Measure(b, tt.name+"/clusterkit", func() error { return tt.ours(c) })
		testkit.Measure(b, tt.name+"/vendor", func() error { return tt.vendor(api) })
	}
}
