package kapsule_test

import (
	"context"
	"errors"
	"fmt"

	"github.com/clusterkit/clusterkit"
	"github.com/clusterkit/clusterkit/clustertest"
	"github.com/clusterkit/clusterkit/kapsule"
	"github.com/clusterkit/clusterkit/kapsule/kapsuletest"
)

func ExampleClient_EnsurePool() {
	srv := kapsuletest.NewServer(clustertest.Options{})
	defer srv.Close()
	ctx := context.Background()
	c, _ := kapsule.New(srv.Config())

	op, err := c.EnsurePool(ctx, kapsule.Pool{
		ClusterID: srv.AddCluster(), Name: "gpu", NodeType: "L4-1-24G", Size: new(3),
		UpgradePolicy: &kapsule.PoolUpgradePolicy{MaxSurge: new(1)},
	}, clusterkit.ApplyOptions{})
	if err == nil {
		err = op.Wait(ctx)
	}
	fmt.Println(op.Status().Ready, "nodes ready; error:", err)
	// Output: 3 nodes ready; error: <nil>
}

func ExampleClient_PlanPool() {
	srv := kapsuletest.NewServer(clustertest.Options{})
	defer srv.Close()
	ctx := context.Background()
	c, _ := kapsule.New(srv.Config())
	clusterID := srv.AddCluster()
	srv.AddPool(clusterID, "web", 3)

	spec := kapsule.Pool{ClusterID: clusterID, Name: "web", NodeType: "DEV1-M", Size: new(2), Autohealing: new(true)}
	plan, _ := c.PlanPool(ctx, spec)
	for _, change := range plan.Changes {
		fmt.Printf("%s: %s -> %s (%s)\n", change.Field, change.From, change.To, change.Effect)
	}
	_, err := c.EnsurePool(ctx, spec, clusterkit.ApplyOptions{})
	fmt.Println("refused without AllowShrink:", errors.Is(err, clusterkit.ErrNotAllowed))
	// Output:
	// size: 3 -> 2 (shrinks)
	// autohealing: false -> true (in place)
	// refused without AllowShrink: true
}

func ExampleClient_Resume() {
	srv := kapsuletest.NewServer(clustertest.Options{})
	defer srv.Close()
	ctx := context.Background()
	clusterID := srv.AddCluster()
	poolID := srv.AddPool(clusterID, "web", 1)

	first, _ := kapsule.New(srv.Config())
	op, _ := first.ScalePool(ctx, clusterID, poolID, 4, clusterkit.ScaleOptions{})
	token := op.Status().Token

	second, _ := kapsule.New(srv.Config()) // as in another process
	op, _ = second.Resume(token)
	err := op.Wait(ctx)
	fmt.Println(op.Status().Ready, "nodes ready; error:", err)
	// Output: 4 nodes ready; error: <nil>
}
