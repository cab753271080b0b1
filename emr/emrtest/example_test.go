package emrtest_test

import (
	"context"
	"errors"
	"fmt"

	"github.com/clusterkit/clusterkit"
	"github.com/clusterkit/clusterkit/clustertest"
	"github.com/clusterkit/clusterkit/emr"
	"github.com/clusterkit/clusterkit/emr/emrtest"
)

// A resize waits for a person.
func ExampleServer_SetOperationState() {
	srv := emrtest.NewServer(clustertest.Options{})
	defer srv.Close()
	ctx := context.Background()
	c, _ := emr.New(srv.Config())
	clusterID := srv.AddCluster()
	groupID := srv.AddPool(clusterID, "batch", 1)

	srv.Pause()
	op, _ := c.ScaleNodeGroup(ctx, clusterID, groupID, 3, clusterkit.ScaleOptions{})
	srv.SetOperationState(clusterID, "HUMAN_PROCESSING")
	fmt.Println("paused:", errors.Is(op.Wait(ctx), clusterkit.ErrPaused))
	// Output: paused: true
}
