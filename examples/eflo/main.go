// Command eflo makes a Lingjun cluster from free nodes, swaps one of them and
// deletes the cluster again, all on the fake.
package main

import (
	"context"
	"fmt"
	"log"

	"github.com/clusterkit/clusterkit"
	"github.com/clusterkit/clusterkit/clustertest"
	"github.com/clusterkit/clusterkit/eflo"
	"github.com/clusterkit/clusterkit/eflo/eflotest"
)

func main() {
	if err := run(context.Background()); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context) error {
	srv := eflotest.NewServer(clustertest.Options{})
	defer srv.Close()
	srv.AddFreeNodes(3)
	c, err := eflo.New(srv.Config()) // for an account: clusterkit.Config{Region: "cn-wulanchabu"}
	if err != nil {
		return err
	}
	finish := func(op *clusterkit.Operation, err error) error {
		if err != nil {
			return err
		}
		return op.Wait(ctx)
	}

	free, err := c.ListFreeNodes(ctx, eflo.ListFreeNodesOptions{MachineType: eflotest.MachineType})
	if err != nil {
		return err
	}
	spec := eflo.Cluster{ClusterName: "pretrain", ClusterType: eflo.TypeLite, NodeGroups: []eflo.NodeGroup{{
		NodeGroupName: "train", AZ: eflotest.Zone, MachineType: eflotest.MachineType, ImageID: eflotest.ImageID,
		Nodes: []eflo.Node{{NodeID: free[0].ID, Hostname: "train-1"}, {NodeID: free[1].ID, Hostname: "train-2"}},
	}}}
	if err := finish(c.EnsureCluster(ctx, spec, clusterkit.ApplyOptions{})); err != nil {
		return err
	}
	cluster, err := c.FindCluster(ctx, spec.ClusterName)
	if err != nil {
		return err
	}
	fmt.Printf("cluster is %s, with %d nodes in group %s\n", cluster.State, cluster.NodeCount, cluster.NodeGroupIDs["train"])

	spec.NodeGroups[0].Nodes[1] = eflo.Node{NodeID: free[2].ID, Hostname: "train-3"}
	plan, err := c.PlanCluster(ctx, spec)
	if err != nil {
		return err
	}
	fmt.Println(plan)
	if err := finish(c.EnsureCluster(ctx, spec, clusterkit.ApplyOptions{AllowShrink: true})); err != nil {
		return err
	}

	if err := finish(c.DeleteCluster(ctx, cluster.ID, eflo.DeleteClusterOptions{})); err != nil {
		return err
	}
	if free, err = c.ListFreeNodes(ctx, eflo.ListFreeNodesOptions{}); err != nil {
		return err
	}
	fmt.Printf("cluster deleted; %d nodes are free, and still billed\n", len(free))
	return nil
}
