package cs_test

import (
	"context"
	"errors"
	"fmt"

	"github.com/clusterkit/clusterkit"
	"github.com/clusterkit/clusterkit/clustertest"
	"github.com/clusterkit/clusterkit/cs"
	"github.com/clusterkit/clusterkit/cs/cstest"
)

func ExampleClient_EnsureNodePool() {
	srv := cstest.NewServer(clustertest.Options{})
	defer srv.Close()
	ctx := context.Background()
	c, _ := cs.New(srv.Config())

	op, err := c.EnsureNodePool(ctx, cs.NodePool{
		ClusterID: srv.AddCluster(), NodePoolName: "gpu", DesiredSize: new(3),
		VSwitchIDs: []string{"vsw-1"}, InstanceTypes: []string{"ecs.gn7i-c8g1.2xlarge"}, SystemDiskCategory: cs.DiskESSD,
		Taints: []cs.Taint{{Key: "nvidia.com/gpu"}},
	}, clusterkit.ApplyOptions{})
	if err == nil {
		err = op.Wait(ctx)
	}
	fmt.Println(op.Status().Ready, "nodes ready; error:", err)
	// Output: 3 nodes ready; error: <nil>
}

func ExampleClient_PlanNodePool() {
	srv := cstest.NewServer(clustertest.Options{})
	defer srv.Close()
	ctx := context.Background()
	c, _ := cs.New(srv.Config())
	clusterID := srv.AddCluster()
	pool, _ := c.GetNodePool(ctx, clusterID, srv.AddPool(clusterID, "web", 3))

	spec := pool.Spec
	spec.DesiredSize, spec.SystemDiskSize = new(2), new(120)
	plan, _ := c.PlanNodePool(ctx, spec)
	for _, change := range plan.Changes {
		fmt.Printf("%s: %s -> %s (%s)\n", change.Field, change.From, change.To, change.Effect)
	}
	// Output:
	// systemDiskSize: 40 -> 120 (new nodes only)
	// desiredSize: 3 -> 2 (shrinks)
}

func ExampleClient_ResumeTask() {
	srv := cstest.NewServer(clustertest.Options{})
	defer srv.Close()
	ctx := context.Background()
	c, _ := cs.New(srv.Config())
	clusterID := srv.AddCluster()

	upgrade, _ := c.UpgradeNodePool(ctx, clusterID, srv.AddPool(clusterID, "web", 3), "", cs.UpgradeNodePoolOptions{
		RollingPolicy: cs.RollingPolicy{MaxParallelism: new(1), PausePolicy: "FirstBatch"},
	})
	fmt.Println("paused after the first node:", errors.Is(upgrade.Wait(ctx), clusterkit.ErrPaused))

	paused, _ := c.ListTasks(ctx, clusterID, cs.ListTasksOptions{State: "paused"})
	rest, _ := c.ResumeTask(ctx, clusterID, paused[0].ID)
	fmt.Println("error:", errors.Join(rest.Wait(ctx), upgrade.Wait(ctx)))
	// Output:
	// paused after the first node: true
	// error: <nil>
}
