package eflotest_test

import (
	"context"
	"fmt"

	"github.com/clusterkit/clusterkit/clustertest"
	"github.com/clusterkit/clusterkit/eflo"
	"github.com/clusterkit/clusterkit/eflo/eflotest"
)

// A group grows by machines that the account already has.
func ExampleServer_AddFreeNodes() {
	srv := eflotest.NewServer(clustertest.Options{})
	defer srv.Close()
	ctx := context.Background()
	c, _ := eflo.New(srv.Config())
	clusterID := srv.AddCluster()
	groupID := srv.AddPool(clusterID, "train", 0)

	free := srv.AddFreeNodes(2)
	op, _ := c.AttachNodes(ctx, clusterID, groupID, []eflo.Node{{NodeID: free[0]}}, eflo.AttachNodesOptions{})
	err := op.Wait(ctx)
	left, _ := c.ListFreeNodes(ctx, eflo.ListFreeNodesOptions{})
	fmt.Println(len(left), "left free; error:", err)
	// Output: 1 left free; error: <nil>
}
