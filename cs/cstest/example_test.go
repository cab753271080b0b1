package cstest_test

import (
	"context"
	"errors"
	"fmt"

	"github.com/clusterkit/clusterkit"
	"github.com/clusterkit/clusterkit/clustertest"
	"github.com/clusterkit/clusterkit/cs"
	"github.com/clusterkit/clusterkit/cs/cstest"
)

// The task reports success, but a node never joins.
func ExampleServer_FailToJoin() {
	srv := cstest.NewServer(clustertest.Options{})
	defer srv.Close()
	ctx := context.Background()
	c, _ := cs.New(srv.Config())
	clusterID := srv.AddCluster()
	poolID := srv.AddPool(clusterID, "web", 1)

	srv.FailToJoin(1)
	op, _ := c.ScaleNodePool(ctx, clusterID, poolID, 3, clusterkit.ScaleOptions{})
	if failure, ok := errors.AsType[*clusterkit.OperationError](op.Wait(ctx)); ok {
		fmt.Println(len(failure.Nodes), "node", failure.Nodes[0].Message)
	}
	// Output: 1 node has not joined the cluster
}
