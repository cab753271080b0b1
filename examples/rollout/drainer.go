package main

import (
	"context"

	"github.com/clusterkit/clusterkit"
)

// drainer stands in for kube.Drainer, since the fake has no pods. It also kills
// the program when it comes to a certain node.
type drainer struct {
	drained map[string]bool
	killAt  int
	kill    func()
}

func (*drainer) Avoid(context.Context, clusterkit.NodeSummary) error { return nil }

// Drain takes two polls for a node, as evicted pods need time to stop.
func (d *drainer) Drain(_ context.Context, node clusterkit.NodeSummary) (done bool, err error) {
	if d.drained[node.ID] {
		return true, nil
	}
	if d.drained[node.ID] = true; len(d.drained) == d.killAt {
		d.kill()
	}
	return false, nil
}

func (d *drainer) Restore(_ context.Context, node clusterkit.NodeSummary) error {
	delete(d.drained, node.ID)
	return nil
}
