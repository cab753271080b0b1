package ccetest_test

import (
	"context"
	"errors"
	"fmt"

	"github.com/clusterkit/clusterkit"
	"github.com/clusterkit/clusterkit/cce"
	"github.com/clusterkit/clusterkit/cce/ccetest"
	"github.com/clusterkit/clusterkit/clustertest"
)

// The flavor is sold out.
func ExampleNewServer() {
	srv := ccetest.NewServer(clustertest.Options{})
	defer srv.Close()
	ctx := context.Background()
	c, _ := cce.New(srv.Config())
	clusterID := srv.AddCluster()
	poolID := srv.AddPool(clusterID, "web", 1)

	srv.Inject(clustertest.Fault{Kind: clustertest.NoCapacity})
	op, _ := c.ScaleNodePool(ctx, clusterID, poolID, 3, clusterkit.ScaleOptions{})
	fmt.Println("no capacity:", errors.Is(op.Wait(ctx), clusterkit.ErrNoCapacity))
	// Output: no capacity: true
}
