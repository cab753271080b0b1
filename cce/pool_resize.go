package cce

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/clusterkit/clusterkit"
	"github.com/clusterkit/clusterkit/internal/apply"
	"github.com/clusterkit/clusterkit/internal/shape"
	"github.com/clusterkit/clusterkit/internal/transport"
)

type wireScale struct {
	wireType
	Spec wireScaleSpec `json:"spec"`
}

type wireScaleSpec struct {
	Count   int      `json:"desiredNodeCount"` // of the whole pool
	Groups  []string `json:"scaleGroups"`
	Options struct {
		Policy string `json:"scalePolicy"`
	} `json:"options,omitzero"`
}

// growsAfterCreate reports whether the pool is created empty and then scaled,
// since a create puts every node in the default group. Autoscaling is off until
// then, so that an Ensure after a crash can tell that the nodes are still due.
// Nothing could tell that of a pool whose count is ignored without autoscaling.
func (p *NodePool) growsAfterCreate() bool {
	return len(p.ExtensionScaleGroups) > 0 && shape.Value(p.InitialNodeCount) > 0 &&
		(shape.Value(p.ScallEnable) || !shape.Value(p.IgnoreInitialNodeCount))
}

// awaitsFirstNodes reports whether have is as the create of such a pool left it.
func awaitsFirstNodes(want, have *NodePool) bool {
	return want.growsAfterCreate() && shape.Value(want.ScallEnable) &&
		len(have.ExtensionScaleGroups) > 0 && *have.InitialNodeCount == 0 && !*have.ScallEnable
}

// groupZones returns the zone of each scale group, by name.
func (w *wirePool) groupZones() map[string]string {
	zones, t := map[string]string{}, w.Spec.Template
	if t.Flavor != "" || len(w.Spec.ScaleGroups) == 0 { // the default group can be deleted
		zones[defaultGroup] = t.AZ
	}
	for _, g := range w.Spec.ScaleGroups {
		zones[g.Metadata.Name] = cmp.Or(shape.Value(g.Spec).AZ, t.AZ)
	}
	return zones
}

// nextScale returns the next request towards size. Growth names every group,
// and a shrink takes one at a time. It names none if their counts are unknown.
func (w *wirePool) nextScale(size int) wireScaleSpec {
	next := wireScaleSpec{Count: size, Groups: slices.Sorted(maps.Keys(w.groupZones()))}
	switch {
	case len(next.Groups) == 1:
	case size > w.Spec.Count:
		next.Options.Policy = "AZBalance"
	default:
		next.Groups = nil
		for i, cut := range w.cuts(w.Spec.Count - size) {
			if cut > 0 {
				next.Count, next.Groups = w.Spec.Count-cut, []string{w.Status.Groups[i].Name}
			}
		}
	}
	return next
}

// cuts shares a shrink by n out over the groups: first counts that have no node
// behind them, and then nodes of the fullest zone. It is nil if they cannot give n.
func (w *wirePool) cuts(n int) []int {
	groups, zones := w.Status.Groups, w.groupZones()
	cuts, inZone := make([]int, len(groups)), map[string]int{}
	for i, g := range groups {
		cuts[i] = min(max(g.Desired-g.Existing.Total, 0), n)
		n -= cuts[i]
		inZone[zones[g.Name]] += g.Desired - cuts[i]
	}
	for ; n > 0; n-- {
		fullest := -1
		for i, g := range groups {
			canGive := g.Desired-cuts[i] > max(g.Protected, g.Existing.PrePaid)
			if canGive && (fullest < 0 || inZone[zones[g.Name]] >= inZone[zones[groups[fullest].Name]]) {
				fullest = i
			}
		}
		if fullest < 0 {
			return nil
		}
		cuts[fullest]++
		inZone[zones[groups[fullest].Name]]--
	}
	return cuts
}

// checkShrink refuses a size that CCE could never reach.
func (c *Client) checkShrink(ctx context.Context, run *apply.Run, live *wirePool, size int) error {
	if size >= live.Spec.Count {
		return nil
	}
	protected := 0
	for _, g := range live.Status.Groups {
		protected += g.Protected
	}
	if size < protected {
		return apply.NotAllowed("%s: %d of its nodes have scale-in protection; turn it off, or remove them by ID", run.Target(), protected)
	}
	if !live.prepaid() {
		return nil
	}
	nodes, err := c.readNodes(ctx, run.Target().Cluster)
	paid := slices.DeleteFunc(nodes, func(n *wireNode) bool {
		return n.poolID() != live.Metadata.UID || n.Spec.BillingMode == 0 || n.Status.Phase == NodeDeleting
	})
	if size < len(paid) {
		return fmt.Errorf("%s: %w: %d of its nodes are prepaid; unsubscribe from them in the billing service", run.Target(), errors.ErrUnsupported, len(paid))
	}
	return err
}

// resizePoolStep is named after the count that it asks for, unless that is the
// last, so that a stale read gives a step that was sent already.
func (c *Client) resizePoolStep(ctx context.Context, run *apply.Run, live *wirePool, size int) (*apply.Step, error) {
	next := live.nextScale(size)
	step := &apply.Step{Name: scalePool, Fields: []string{"initialNodeCount"}, Send: func(ctx context.Context) (apply.Receipt, error) {
		return c.sendScale(ctx, run, live, next)
	}}
	if next.Count != size {
		step.Name = fmt.Sprint(scalePool, " to ", next.Count)
	}
	return step, c.checkShrink(ctx, run, live, size)
}

func (c *Client) sendScale(ctx context.Context, run *apply.Run, live *wirePool, spec wireScaleSpec) (apply.Receipt, error) {
	if live.obstacle() != nil {
		expectWork(run) // or the last resize's failure would pass for this one's
	}
	if spec.Groups == nil { // an update leaves the choice of group to CCE
		return c.putPool(ctx, run, live, &NodePool{InitialNodeCount: &spec.Count})
	}
	if _, err := c.openCluster(ctx, run); err != nil {
		return apply.Receipt{}, err
	}
	r := repeatable(scalePool, http.MethodPost, poolPath(run.Target().Cluster, live.Metadata.UID, "operation", "scale"), wireScale{typed("NodePool"), spec})
	if live.prepaid() {
		r.Kind = transport.Once // it places an order
	}
	_, err := c.write(ctx, r)
	// Only its words tell "the pool has that size already" from any other invalid request.
	if refused, ok := errors.AsType[*clusterkit.APIError](err); ok && strings.Contains(refused.Message, "No scale task needed") {
		err = nil
	}
	return apply.Receipt{State: apply.State{Desired: spec.Count}}, err
}
