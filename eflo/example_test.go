package eflo_test

import (
	"context"
	"fmt"

	"github.com/clusterkit/clusterkit"
	"github.com/clusterkit/clusterkit/clustertest"
	"github.com/clusterkit/clusterkit/eflo"
	"github.com/clusterkit/clusterkit/eflo/eflotest"
)

func ExampleClient_EnsureNodeGroup() {
	srv := eflotest.NewServer(clustertest.Options{})
	defer srv.Close()
	ctx := context.Background()
	c, _ := eflo.New(srv.Config())
	free := srv.AddFreeNodes(2)

	op, err := c.EnsureNodeGroup(ctx, eflo.NodeGroup{
		ClusterID: srv.AddCluster(), NodeGroupName: "train",
		AZ: eflotest.Zone, MachineType: eflotest.MachineType, ImageID: eflotest.ImageID, KeyPairName: "ops",
		Nodes: []eflo.Node{{NodeID: free[0], Hostname: "train-1"}, {NodeID: free[1], Hostname: "train-2"}},
	}, clusterkit.ApplyOptions{})
	if err == nil {
		err = op.Wait(ctx)
	}
	fmt.Println(op.Status().Ready, "nodes ready; error:", err)
	// Output: 2 nodes ready; error: <nil>
}

func ExampleClient_PlanNodeGroup() {
	srv := eflotest.NewServer(clustertest.Options{})
	defer srv.Close()
	ctx := context.Background()
	c, _ := eflo.New(srv.Config())
	clusterID := srv.AddCluster()
	group, _ := c.GetNodeGroup(ctx, clusterID, srv.AddPool(clusterID, "train", 2))

	spec := group.Spec
	spec.Nodes[1] = eflo.Node{NodeID: "e01-cn-spare"} // as many nodes as before
	plan, _ := c.PlanNodeGroup(ctx, spec)
	for _, change := range plan.Changes {
		fmt.Printf("%s: %q -> %q (%s)\n", change.Field, change.From, change.To, change.Effect)
	}
	// Output:
	// nodes: "" -> "e01-cn-spare" (in place)
	// nodes: "e01-cn-00000000004" -> "" (shrinks)
}

func ExampleClient_BuyNodes() {
	srv := eflotest.NewServer(clustertest.Options{})
	defer srv.Close()
	ctx := context.Background()
	clusterID := srv.AddCluster()
	groupID := srv.AddPool(clusterID, "train", 0)

	order := eflo.Purchase{Amount: 2, ChargeType: eflo.ChargePostpay, LoginPassword: clusterkit.NewSecret("Made-up-Pa55")}
	first, _ := eflo.New(srv.Config())
	op, _ := first.BuyNodes(ctx, clusterID, groupID, order, eflo.AttachNodesOptions{})
	token := op.Status().Token // store it: calling BuyNodes again would buy again

	second, _ := eflo.New(srv.Config()) // as in another process
	op, _ = second.Resume(token)
	err := op.Wait(ctx)
	fmt.Println(op.Status().Message, err)
	// Output: bought e01-cn-00000000003, e01-cn-00000000004 <nil>
}
