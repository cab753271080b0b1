package cce_test

import (
	"context"
	"fmt"

	"github.com/clusterkit/clusterkit"
	"github.com/clusterkit/clusterkit/cce"
	"github.com/clusterkit/clusterkit/cce/ccetest"
	"github.com/clusterkit/clusterkit/clustertest"
)

func ExampleClient_EnsureNodePool() {
	srv := ccetest.NewServer(clustertest.Options{})
	defer srv.Close()
	ctx := context.Background()
	c, _ := cce.New(srv.Config())

	op, err := c.EnsureNodePool(ctx, cce.NodePool{
		ClusterID: srv.AddCluster(), Name: "web", InitialNodeCount: new(3),
		FlavorID: "c7.xlarge.2", OS: "Huawei Cloud EulerOS 2.0", KeyPair: "ops",
		RootVolume:  &cce.Volume{Size: new(50), VolumeType: cce.VolumeGPSSD},
		DataVolumes: []cce.Volume{{Size: new(100), VolumeType: cce.VolumeGPSSD}},
	}, clusterkit.ApplyOptions{})
	if err == nil {
		err = op.Wait(ctx)
	}
	fmt.Println(op.Status().Ready, "nodes ready; error:", err)
	// Output: 3 nodes ready; error: <nil>
}

func ExampleClient_PlanAddon() {
	srv := ccetest.NewServer(clustertest.Options{})
	defer srv.Close()
	c, _ := cce.New(srv.Config())

	// The cluster came with coredns, so this adopts it.
	plan, _ := c.PlanAddon(context.Background(), cce.Addon{
		ClusterID: srv.AddCluster(), TemplateName: "coredns", Version: "1.30.33",
		Values: &cce.AddonValues{Flavor: map[string]string{"replicas": "3"}},
	})
	for _, change := range plan.Changes {
		fmt.Printf("%s: %s -> %s\n", change.Field, change.From, change.To)
	}
	// Output:
	// version: 1.29.4 -> 1.30.33
	// values.flavor.replicas: 1 -> 3
}

func ExampleClient_UpgradeCluster() {
	srv := ccetest.NewServer(clustertest.Options{})
	defer srv.Close()
	ctx := context.Background()
	c, _ := cce.New(srv.Config())
	clusterID := srv.AddCluster()

	info, _ := c.GetClusterUpgrade(ctx, clusterID)
	op, err := c.UpgradeCluster(ctx, cce.ClusterUpgrade{ClusterID: clusterID, TargetVersion: info.TargetVersions[0], IsSnapshot: new(true)}, clusterkit.ApplyOptions{})
	if err == nil {
		err = op.Wait(ctx)
	}
	fmt.Println(info.Version, "to", info.TargetVersions[0], "error:", err)
	// Output: v1.31.10-r20 to v1.32.10-r20 error: <nil>
}
