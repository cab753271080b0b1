// Cce makes a cluster with an autoscaled pool and its add-on, upgrades it, and
// deletes it. It runs on the fake.
package main

import (
	"cmp"
	"context"
	"fmt"
	"log"

	"github.com/clusterkit/clusterkit"
	"github.com/clusterkit/clusterkit/cce"
	"github.com/clusterkit/clusterkit/cce/ccetest"
	"github.com/clusterkit/clusterkit/clustertest"
)

func main() {
	if err := run(context.Background()); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context) error {
	srv := ccetest.NewServer(clustertest.Options{})
	defer srv.Close()
	c, err := cce.New(srv.Config()) // for an account: clusterkit.Config{Region: "cn-north-4"}
	if err != nil {
		return err
	}
	var clusterID string
	safely := clusterkit.ApplyOptions{}
	for _, step := range []struct {
		name  string
		start func() (*clusterkit.Operation, error)
	}{
		{"ensure cluster", func() (*clusterkit.Operation, error) {
			return c.EnsureCluster(ctx, cce.Cluster{
				Name: "shop", FlavorID: "cce.s2.small", ClusterVersion: "v1.31",
				VPCID: "my-vpc", SubnetID: "my-subnet", ContainerNetworkType: cce.NetworkVPCRouter,
			}, safely)
		}},
		{"ensure pool", func() (*clusterkit.Operation, error) {
			return c.EnsureNodePool(ctx, cce.NodePool{
				ClusterID: clusterID, Name: "web", FlavorID: "c7.xlarge.2", OS: "Huawei Cloud EulerOS 2.0", KeyPair: "ops",
				InitialNodeCount: new(2), ScallEnable: new(true), MinNodeCount: new(2), MaxNodeCount: new(10),
				RootVolume:  &cce.Volume{Size: new(50), VolumeType: cce.VolumeGPSSD},
				DataVolumes: []cce.Volume{{Size: new(100), VolumeType: cce.VolumeGPSSD}},
			}, safely)
		}},
		{"ensure add-on", func() (*clusterkit.Operation, error) {
			values := &cce.AddonValues{Custom: map[string]string{"scaleDownEnabled": "true"}}
			return c.EnsureAddon(ctx, cce.Addon{ClusterID: clusterID, TemplateName: "autoscaler", Values: values}, safely)
		}},
		{"upgrade", func() (*clusterkit.Operation, error) {
			addons := []cce.UpgradeAddon{{AddonTemplateName: "autoscaler", Version: "1.32.5"}}
			return c.UpgradeCluster(ctx, cce.ClusterUpgrade{ClusterID: clusterID, TargetVersion: "v1.32", Addons: addons, IsPostcheck: new(true)}, safely)
		}},
		{"delete cluster", func() (*clusterkit.Operation, error) {
			return c.DeleteCluster(ctx, clusterID, cce.DeleteClusterOptions{}) // volumes are kept
		}},
	} {
		op, err := step.start()
		if err == nil {
			err = op.Wait(ctx)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", step.name, err)
		}
		status := op.Status()
		clusterID = cmp.Or(clusterID, status.ResourceID)
		if fmt.Print(step.name, ": done"); status.Desired > 0 {
			fmt.Printf(", %d of %d nodes ready", status.Ready, status.Desired)
		}
		fmt.Println()
	}
	return nil
}
