package emr

import (
	"cmp"
	"context"

	"github.com/clusterkit/clusterkit/internal/alibaba"
	"github.com/clusterkit/clusterkit/internal/engine"
	"github.com/clusterkit/clusterkit/internal/transport"
)

// deleteGroupJob empties the group, as the service wants, and first removes a
// policy that could fill it again.
func (c *Client) deleteGroupJob(engine.Target, struct{}) (engine.Job, error) {
	return c.groups.Kind().Removal(func(ctx context.Context, s engine.Scope, live *liveGroup, o *engine.Observation) (err error) {
		r := resize{group: live}
		o.State, err = c.groupState(ctx, s, live)
		if err = cmp.Or(err, r.possible()); err == nil && o.Idle {
			err = c.readPolicy(ctx, live)
		}
		if live.spec.AutoScalingPolicy.on() {
			o.Writes = append(o.Writes, c.policyRemoval(live))
		}
		o.Writes = append(append(o.Writes, c.nextDelta(r)...), c.groupDeletion(live))
		return err
	}), nil
}

type groupDeleted struct{ Success *bool }

func (r *groupDeleted) Whole() error { return transport.Need("Success", r.Success != nil) }

func (c *Client) groupDeletion(live *liveGroup) engine.Write {
	const action = "DeleteNodeGroup"
	return engine.Write{Name: action, Step: "delete the node group", Send: func(ctx context.Context) (engine.Receipt, error) {
		var reply groupDeleted
		r := alibaba.RPC{Action: action, Kind: transport.Repeatable, Query: alibaba.Params{"NodeGroupId": live.id}}
		if err := c.write(ctx, live.spec.ClusterID, r, &reply); err != nil || *reply.Success {
			return engine.Receipt{}, err
		}
		// This may have been a second attempt, after a first that worked.
		_, err := c.readGroup(ctx, live.spec.ClusterID, live.id)
		return engine.Receipt{}, cmp.Or[error](err, engine.Failed("", "%s answered Success: false, and the group is still there", action))
	}}
}
