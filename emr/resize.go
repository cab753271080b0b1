package emr

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"

	"github.com/clusterkit/clusterkit"
	"github.com/clusterkit/clusterkit/internal/alibaba"
	"github.com/clusterkit/clusterkit/internal/apply"
	"github.com/clusterkit/clusterkit/internal/shape"
	"github.com/clusterkit/clusterkit/internal/transport"
)

const (
	increaseNodes = "IncreaseNodes"
	decreaseNodes = "DecreaseNodes"
	largestDelta  = 500
)

// resize takes a group to an absolute size.
type resize struct {
	group  *liveGroup
	size   int
	order  *SubscriptionConfig // for Subscription nodes; nil for the cluster's
	prefix string              // under which the steps are nested, in a cluster
}

func (r resize) from() int { return *r.group.spec.NodeCount }

// goal is where the next delta ends. Goals lie whole deltas away from the
// size, and a step is named after its goal. So a count that lags, or that a
// delta fell short of, gives the name of the step that was sent, which the
// engine does not send again.
func (r resize) goal() int {
	if r.from() < r.size {
		return r.size - (r.size-r.from()-1)/largestDelta*largestDelta
	}
	return r.size + (r.from()-r.size-1)/largestDelta*largestDelta
}

func (r resize) possible() error {
	switch t := r.group.spec.NodeGroupType; {
	case r.size > r.from() && !t.grows():
		return impossible("%s is a %s group, which cannot grow", r.group.id, t)
	case r.size < r.from() && !r.group.spec.shrinks():
		return cannotShrink(r.group)
	}
	return nil
}

func cannotShrink(g *liveGroup) error {
	if g.spec.PaymentType == Subscription {
		return impossible("%s has %s nodes, which this API cannot release; turn their renewal off with SetAutoRenew, and let them expire", g.id, Subscription)
	}
	return impossible("%s is a %s group; only %s and %s groups can shrink", g.id, g.spec.NodeGroupType, GroupTask, GroupGateway)
}

// overshot is a failure, and never put right by a delta the other way: another
// writer is at work, or a read was wrong, and neither calls for removing nodes.
func (r resize) overshot(run *apply.Run) error {
	opposite := increaseNodes
	if r.from() < r.size {
		opposite = decreaseNodes
	}
	name := run.Note(opposite + " " + r.group.id)
	if r.from() == r.size || name == "" || !run.Tried(nested(r.prefix, name)) {
		return nil
	}
	return apply.Failed("", "%s overshot: it has %d nodes after %s, where %d were asked for; something else may be resizing it", r.group.id, r.from(), opposite, r.size)
}

func nested(prefix, step string) string {
	if prefix == "" {
		return step
	}
	return apply.NestedStep(prefix, step)
}

// nextDelta returns nil at the size. The engine sends the step only while the
// group is settled.
func (c *Client) nextDelta(run *apply.Run, r resize) *apply.Step {
	if r.from() == r.size {
		return nil
	}
	action, send := increaseNodes, c.sendIncrease
	if r.size < r.from() {
		action, send = decreaseNodes, c.sendDecrease
	}
	name := fmt.Sprint(action, " to ", r.goal())
	return &apply.Step{Name: name, Fields: []string{"nodeCount"}, Send: func(ctx context.Context) (apply.Receipt, error) {
		run.SetNote(action+" "+r.group.id, name)
		receipt, err := send(ctx, r)
		if r.prefix == "" {
			receipt.State.Desired = r.size
		}
		return receipt, err
	}}
}

func (c *Client) sendIncrease(ctx context.Context, r resize) (apply.Receipt, error) {
	clusterID := r.group.spec.ClusterID
	query := alibaba.Params{"NodeGroupId": r.group.id, "IncreaseNodeCount": r.goal() - r.from(), "AutoPayOrder": true}
	if r.group.spec.PaymentType == Subscription {
		order, err := c.orderFor(ctx, clusterID, r.order)
		if err != nil {
			return apply.Receipt{}, err
		}
		query["PaymentDuration"], query["PaymentDurationUnit"] = order.PaymentDuration, order.PaymentDurationUnit
		query["AutoPayOrder"], query["AutoRenew"] = order.AutoPayOrder, order.AutoRenew
	}
	return c.start(ctx, clusterID, alibaba.RPC{Action: increaseNodes, Kind: transport.Once, Query: query})
}

// sendDecrease names the nodes, so that two writers with one size remove the
// same ones: those that are stopped, and then the newest.
func (c *Client) sendDecrease(ctx context.Context, r resize) (apply.Receipt, error) {
	worth := func(n wireNode) int {
		if n.NodeState == NodeRunning {
			return 1
		}
		return 0
	}
	nodes := slices.SortedFunc(slices.Values(r.group.nodes), func(a, b wireNode) int {
		return cmp.Or(worth(a)-worth(b), cmp.Compare(b.CreateTime, a.CreateTime), cmp.Compare(a.NodeID, b.NodeID))
	})
	return c.sendRemoval(ctx, r.group, shape.Map(nodes[:r.from()-r.goal()], wireNode.key))
}

func (c *Client) sendRemoval(ctx context.Context, g *liveGroup, nodeIDs []string) (apply.Receipt, error) {
	query := alibaba.Params{"NodeGroupId": g.id, "NodeIds": nodeIDs}
	return c.start(ctx, g.spec.ClusterID, alibaba.RPC{Action: decreaseNodes, Kind: transport.Once, Query: query})
}

// diffSize leaves the size to a policy that is on. One that is only about to
// be may belong to a creation that was cut short, so the group still grows,
// as far as that policy will allow. So does a new group under managed scaling.
func (c *Client) diffSize(run *apply.Run, prefix string, want *NodeGroup, live *liveGroup) (apply.Diff, error) {
	if want.NodeCount == nil {
		return nil, nil
	}
	r := resize{group: live, size: *want.NodeCount, order: want.SubscriptionConfig, prefix: prefix}
	have := live.spec.AutoScalingPolicy
	if policy := have.after(want.AutoScalingPolicy); policy.on() {
		_, most := policy.bounds()
		if r.size = min(r.size, most); have.on() || r.size < r.from() {
			return nil, nil
		}
	} else if managed := live.managed.after(); managed != nil && live.spec.autoscales() {
		_, most := managed.bounds()
		isNew := run.Tried(apply.CreateStep) && prefix == "" || run.Tried(nested(prefix, createGroup))
		if r.size = min(r.size, most); live.managed.policy != nil && !isNew || r.size < r.from() {
			return nil, nil
		}
	}
	if r.from() == r.size {
		return nil, nil
	}
	if err := r.overshot(run); err != nil {
		return nil, err
	}
	change := clusterkit.Change{Field: "nodeCount", From: strconv.Itoa(r.from()), To: strconv.Itoa(r.size), Effect: apply.ShrinksIfLower(&r.size, live.spec.NodeCount)}
	if r.possible() == nil {
		return append(apply.Changed(change, *c.nextDelta(run, r)), live.managed.unchecked()...), nil
	}
	return apply.Irreplaceable(change.Field, change.From, change.To), nil
}

func (c *Client) scaleGroup() apply.Verb[apply.ScaleArgs] {
	return apply.Verb[apply.ScaleArgs]{Kind: groupKind, Name: "scale", Job: func(t apply.Target, a apply.ScaleArgs) (apply.Job, error) {
		job := c.groups().Toward(func(ctx context.Context, run *apply.Run, live *liveGroup) (*apply.Step, error) {
			r := resize{group: live, size: a.Size}
			if !live.settled() { // the step only shows the operation as queued
				return c.nextDelta(run, r), nil
			}
			if !a.Override && !run.Wrote() {
				err := c.readAutoscaling(ctx, live)
				if err = cmp.Or(err, a.Permit(t, live.autoscaled())); err != nil {
					return nil, err
				}
			}
			return c.nextDelta(run, r), cmp.Or(r.overshot(run), r.possible())
		})
		return job, a.Check()
	}}
}
