package kapsuletest_test

import (
	"context"
	"errors"
	"fmt"

	"github.com/clusterkit/clusterkit"
	"github.com/clusterkit/clusterkit/clustertest"
	"github.com/clusterkit/clusterkit/kapsule"
	"github.com/clusterkit/clusterkit/kapsule/kapsuletest"
)

// A pool that Scaleway has locked takes no change.
func ExampleServer_SetState() {
	srv := kapsuletest.NewServer(clustertest.Options{})
	defer srv.Close()
	ctx := context.Background()
	c, _ := kapsule.New(srv.Config())
	clusterID := srv.AddCluster()
	poolID := srv.AddPool(clusterID, "web", 1)

	srv.SetState(poolID, "locked")
	_, err := c.ScalePool(ctx, clusterID, poolID, 3, clusterkit.ScaleOptions{})
	if failure, ok := errors.AsType[*clusterkit.OperationError](err); ok {
		fmt.Println(failure.Message)
	}
	// Output: the pool is locked
}
