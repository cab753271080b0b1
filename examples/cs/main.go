// Cs makes an ACK cluster and two node pools, plans a change, removes a chosen
// node and fetches a kubeconfig. It runs on the fake.
package main

import (
	"context"
	"errors"
	"fmt"
	"log"

	"github.com/clusterkit/clusterkit"
	"github.com/clusterkit/clusterkit/clustertest"
	"github.com/clusterkit/clusterkit/cs"
	"github.com/clusterkit/clusterkit/cs/cstest"
)

func main() {
	if err := run(context.Background()); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context) error {
	srv := cstest.NewServer(clustertest.Options{})
	defer srv.Close()
	c, err := cs.New(srv.Config()) // on Alibaba Cloud: clusterkit.Config{Region: "cn-hangzhou"}
	if err != nil {
		return err
	}
	wait := func(op *clusterkit.Operation, err error) (string, error) {
		if err != nil {
			return "", err
		}
		err = op.Wait(ctx)
		return op.Status().ResourceID, err
	}

	vswitches := []string{"vsw-example"}
	apps := cs.Cluster{Name: "apps", VSwitchIDs: vswitches, PodCIDR: "172.20.0.0/16", ServiceCIDR: "172.21.0.0/20"}
	clusterID, err := wait(c.EnsureCluster(ctx, apps, clusterkit.ApplyOptions{}))
	if err != nil {
		return err
	}

	// A cluster takes one change at a time; the second pool waits its turn.
	web := cs.NodePool{
		ClusterID: clusterID, NodePoolName: "web", VSwitchIDs: vswitches, InstanceTypes: []string{"ecs.g7.xlarge"},
		SystemDiskCategory: cs.DiskESSD, DesiredSize: new(3),
	}
	batch := cs.NodePool{
		ClusterID: clusterID, NodePoolName: "batch", VSwitchIDs: vswitches, InstanceTypes: []string{"ecs.c7.4xlarge"},
		SystemDiskCategory: cs.DiskESSD, SpotStrategy: "SpotAsPriceGo", ScalingConfig: &cs.ScalingConfig{MaxSize: new(20)},
	}
	first, firstErr := c.EnsureNodePool(ctx, web, clusterkit.ApplyOptions{})
	second, secondErr := c.EnsureNodePool(ctx, batch, clusterkit.ApplyOptions{})
	if err := errors.Join(firstErr, secondErr); err != nil {
		return err
	}
	if err := clusterkit.WaitAll(ctx, first, second); err != nil {
		return err
	}
	fmt.Println("web:", first.Status().Ready, "nodes ready")

	web.SystemDiskSize, web.KubeletConfiguration = new(120), &cs.KubeletConfiguration{MaxPods: new(64)}
	plan, err := c.PlanNodePool(ctx, web) // only reads
	if err != nil {
		return err
	}
	fmt.Println("plan:", plan)

	nodes, err := c.ListNodes(ctx, clusterID, cs.ListNodesOptions{PoolID: plan.ResourceID})
	if err != nil {
		return err
	}
	if _, err := wait(c.RemoveNodes(ctx, clusterID, plan.ResourceID, []string{nodes[0].ID}, clusterkit.RemoveOptions{})); err != nil {
		return err
	}
	fmt.Println("drained and removed", nodes[0].Name)

	access, err := c.Kubeconfig(ctx, clusterID, cs.KubeconfigOptions{Private: true})
	if err != nil {
		return err
	}
	fmt.Println("kubeconfig for", access.Host, "is", access.File)
	return nil
}
