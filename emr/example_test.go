package emr_test

import (
	"context"
	"errors"
	"fmt"

	"github.com/clusterkit/clusterkit"
	"github.com/clusterkit/clusterkit/clustertest"
	"github.com/clusterkit/clusterkit/emr"
	"github.com/clusterkit/clusterkit/emr/emrtest"
)

func ExampleClient_EnsureNodeGroup() {
	srv := emrtest.NewServer(clustertest.Options{})
	defer srv.Close()
	ctx := context.Background()
	c, _ := emr.New(srv.Config())

	disk := emr.Disk{Category: emr.DiskESSD, Size: new(80)}
	op, err := c.EnsureNodeGroup(ctx, emr.NodeGroup{
		ClusterID: srv.AddCluster(), NodeGroupName: "pods", NodeGroupType: emr.GroupTask, NodeCount: new(3),
		SystemDisk: &disk, DataDisks: []emr.Disk{disk},
		AckConfig: &emr.AckConfig{
			AckInstanceID: "c0123456789", Namespace: "emr",
			RequestCPU: new(2.0), LimitCPU: new(4.0), RequestMemory: new(8.0), LimitMemory: new(8.0),
		},
	}, clusterkit.ApplyOptions{})
	if err == nil {
		err = op.Wait(ctx)
	}
	fmt.Println(op.Status().Ready, "nodes ready; error:", err)
	// Output: 3 nodes ready; error: <nil>
}

func ExampleClient_PlanCluster() {
	srv := emrtest.NewServer(clustertest.Options{})
	defer srv.Close()
	ctx := context.Background()
	c, _ := emr.New(srv.Config())
	clusterID := srv.AddCluster()
	srv.AddPool(clusterID, "batch", 3)

	info, _ := c.GetCluster(ctx, clusterID)
	spec := info.Spec
	spec.DeletionProtection, spec.NodeGroups[1].NodeCount = new(true), new(2)
	plan, _ := c.PlanCluster(ctx, spec)
	for _, change := range plan.Changes {
		fmt.Printf("%s: %s -> %s (%s)\n", change.Field, change.From, change.To, change.Effect)
	}
	_, err := c.EnsureCluster(ctx, spec, clusterkit.ApplyOptions{})
	fmt.Println("refused without AllowShrink:", errors.Is(err, clusterkit.ErrNotAllowed))
	// Output:
	// deletionProtection: false -> true (in place)
	// nodeGroups[batch].nodeCount: 3 -> 2 (shrinks)
	// refused without AllowShrink: true
}

func ExampleClient_ScaleNodeGroup() {
	srv := emrtest.NewServer(clustertest.Options{})
	defer srv.Close()
	ctx := context.Background()
	c, _ := emr.New(srv.Config())
	clusterID := srv.AddCluster()
	groupID := srv.AddPool(clusterID, "batch", 2)

	// The service adds the nodes, but its reply never arrives.
	srv.Inject(clustertest.Fault{Call: "IncreaseNodes", Kind: clustertest.LoseReply})
	op, _ := c.ScaleNodeGroup(ctx, clusterID, groupID, 5, clusterkit.ScaleOptions{})
	err := op.Wait(ctx)
	fmt.Println(op.Status().Ready, "nodes ready; error:", err)
	// Output: 5 nodes ready; error: <nil>
}
