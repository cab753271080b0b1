// Command eflo does a GPU fleet's everyday job, on the fake. It runs a health
// check, swaps the machine that fails it for a free one, and reports it.
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"strings"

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
	machines := srv.AddFreeNodes(3)
	srv.FailHardware(machines[1], "GPU 3 has fallen off the bus")
	c, err := eflo.New(srv.Config()) // for an account: clusterkit.Config{Region: "cn-wulanchabu"}
	if err != nil {
		return err
	}

	op, err := c.EnsureCluster(ctx, eflo.Cluster{ClusterName: "pretrain", ClusterType: eflo.TypeLite, NodeGroups: []eflo.NodeGroup{{
		NodeGroupName: "train", AZ: eflotest.Zone, MachineType: eflotest.MachineType, ImageID: eflotest.ImageID, KeyPairName: "ops",
		Nodes: []eflo.Node{{NodeID: machines[0]}, {NodeID: machines[1]}},
	}}}, clusterkit.ApplyOptions{})
	if err := wait(ctx, op, err); err != nil {
		return err
	}
	clusterID := op.Status().ResourceID

	faults, err := checkHealth(ctx, c, clusterID, machines[:2])
	if err != nil {
		return err
	}
	for _, fault := range faults {
		if err := swap(ctx, c, clusterID, fault); err != nil {
			return err
		}
	}
	return nil
}

// checkHealth returns the results of the nodes on which the check ran and failed.
func checkHealth(ctx context.Context, c *eflo.Client, clusterID string, nodeIDs []string) (faults []eflo.CommandResult, err error) {
	op, err := c.RunCommand(ctx, clusterID, nodeIDs, eflo.Command{Script: "nvidia-smi"}, eflo.RunCommandOptions{})
	err = wait(ctx, op, err)
	if _, failed := errors.AsType[*clusterkit.OperationError](err); !failed {
		return nil, err
	}
	results, err := c.ListCommandResults(ctx, op.Status().ResourceID)
	for _, r := range results {
		fmt.Printf("%s: exit code %d %s\n", r.NodeID, r.ExitCode, strings.TrimSpace(r.Output))
		if r.ExitCode > 0 {
			faults = append(faults, r)
		}
	}
	return faults, err
}

// swap attaches first, so that the group is never short. It reports before it
// detaches, as Lingjun takes a report only of a node that is in a cluster.
func swap(ctx context.Context, c *eflo.Client, clusterID string, fault eflo.CommandResult) error {
	sick, err := c.GetNode(ctx, clusterID, fault.NodeID)
	if err != nil {
		return err
	}
	free, err := c.ListFreeNodes(ctx, eflo.ListFreeNodesOptions{MachineType: sick.MachineType, HPNZone: sick.HPNZone, State: eflo.NodeUnused})
	if err != nil {
		return err
	}
	if len(free) == 0 {
		return fmt.Errorf("no free %s can take the place of %s", sick.MachineType, sick.ID)
	}
	op, err := c.AttachNodes(ctx, clusterID, sick.NodeGroupID, []eflo.Node{{NodeID: free[0].ID}}, eflo.AttachNodesOptions{})
	if err := wait(ctx, op, err); err != nil {
		return err
	}
	fmt.Println("attached", free[0].ID)

	// Drain the node here: Lingjun does not.
	op, err = c.ReportNode(ctx, clusterID, sick.ID, fault.Output, eflo.ReportNodeOptions{})
	if err := wait(ctx, op, err); err != nil {
		return err
	}
	fmt.Printf("reported %s: %s\n", sick.ID, op.Status().State)

	op, err = c.RemoveNodes(ctx, clusterID, sick.NodeGroupID, []string{sick.ID}, clusterkit.RemoveOptions{})
	if err := wait(ctx, op, err); err != nil {
		return err
	}
	fmt.Println("detached", sick.ID)
	return nil
}

func wait(ctx context.Context, op *clusterkit.Operation, err error) error {
	if err != nil {
		return err
	}
	return op.Wait(ctx)
}
