package eflo

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/clusterkit/clusterkit"
	"github.com/clusterkit/clusterkit/internal/alibaba"
	"github.com/clusterkit/clusterkit/internal/apply"
	"github.com/clusterkit/clusterkit/internal/check"
	"github.com/clusterkit/clusterkit/internal/shape"
	"github.com/clusterkit/clusterkit/internal/wait"
)

// liveCluster is as much of a cluster as a spec asks about.
type liveCluster struct {
	wire   *wireCluster
	groups map[string]*liveGroup // those of the spec that exist, by name
}

// clusters describes the kind, for a spec with these groups.
func (c *Client) clusters(groups []NodeGroup) apply.Kind[Cluster, *liveCluster] {
	names := shape.Map(groups, func(g NodeGroup) string { return g.NodeGroupName })
	wanted := shape.Map(groups, func(g NodeGroup) []string { return shape.Map(g.Nodes, Node.id) })
	return apply.Kind[Cluster, *liveCluster]{
		Engine: c.engine,
		Name:   apply.ClusterKind,
		Rules:  (*Cluster).check,
		Locate: func(spec *Cluster) (string, string) { return "", spec.ClusterName },
		Find: func(ctx context.Context, _ *apply.Run, want *Cluster) (*liveCluster, error) {
			id, err := c.findClusterID(ctx, want.ClusterName)
			if err != nil {
				return nil, err
			}
			return c.readLiveCluster(ctx, id, want)
		},
		Get: func(ctx context.Context, run *apply.Run, want *Cluster) (*liveCluster, error) {
			return c.readLiveCluster(ctx, run.Target().ID, cmp.Or(want, &Cluster{}))
		},
		Describe: func(live *liveCluster) (string, *Cluster) { return live.wire.ClusterID, new(live.wire.info().Spec) },
		Send:     c.postCluster,
		// No one has timed how soon a cluster is listed, and a second one is costly.
		SendShowsWithin: taskPatience,
		Diff:            c.diffCluster,
		State: func(ctx context.Context, _ *apply.Run, live *liveCluster) (apply.State, error) {
			return c.clusterState(ctx, live, names)
		},
		Task: c.followTask(func(_ *apply.Run, task *wireTask, nodes []wireNode) (failures []clusterkit.NodeFailure) {
			members := shape.Group(nodes, func(n wireNode) string { return n.NodeGroupName })
			for i, name := range names {
				failures = append(failures, strays(task, wanted[i], members[name])...)
			}
			return failures
		}),
		Exclusive: true,
	}
}

func (c *Client) readLiveCluster(ctx context.Context, id string, want *Cluster) (*liveCluster, error) {
	w, err := c.readCluster(ctx, id)
	if err == nil && want.Tags != nil {
		w.Tags, err = c.readTags(ctx, id)
	}
	live := &liveCluster{wire: w, groups: map[string]*liveGroup{}}
	if err != nil || len(want.NodeGroups) == 0 {
		return live, err
	}
	groups, nodes, err := c.readContents(ctx, id)
	if err != nil {
		return nil, err
	}
	named := shape.Group(groups, wireGroup.name)
	for _, g := range want.NodeGroups {
		if named[g.NodeGroupName] == nil {
			continue
		}
		found, err := groupNamed(named[g.NodeGroupName], g.NodeGroupName)
		if err == nil {
			found, err = c.detailFor(ctx, found, &g)
		}
		if errors.Is(err, clusterkit.ErrNotFound) { // it is too new for one of the reads, or has just gone
			continue
		}
		if err != nil {
			return nil, err
		}
		live.groups[g.NodeGroupName] = newLiveGroup(found, nodes[found.key()], g.Nodes)
	}
	return live, nil
}

func (c *Client) clusterState(ctx context.Context, live *liveCluster, names []string) (apply.State, error) {
	w := live.wire
	state := apply.State{Word: w.OperatingState, Settled: w.atRest()}
	for _, name := range names {
		if g := live.groups[name]; g != nil {
			s := g.state()
			state.Ready, state.Desired = state.Ready+s.Ready, state.Desired+s.Desired
			state.Settled, state.Message = state.Settled && s.Settled, cmp.Or(state.Message, s.Message)
		}
	}
	if !w.failed() {
		return state, nil
	}
	// The failure stands even if its task cannot be read.
	if task, err := c.recallTask(ctx, w.TaskID); err == nil && task != nil && taskFailed(task.TaskState) {
		return state, task.failure(w.TaskID)
	}
	return state, apply.Failed(w.OperatingState, "cluster %s is %s", w.ClusterID, w.OperatingState)
}

// watchCluster reads the cluster of a group or a node.
func (c *Client) watchCluster(ctx context.Context, run *apply.Run) (*wireCluster, error) {
	return wait.Share(ctx, run.Visit(), "cluster", func(ctx context.Context) (*wireCluster, error) {
		return c.readCluster(ctx, run.ClusterID())
	})
}

func (c *Client) deleteCluster() apply.Verb[struct{}] {
	const patience = 30 * time.Minute // no state is known to tell that a cluster is being deleted
	return apply.Verb[struct{}]{Kind: apply.ClusterKind, Name: "delete", Job: func(t apply.Target, _ struct{}) (apply.Job, error) {
		call := alibaba.RPC{Action: "DeleteCluster", Form: alibaba.Params{"ClusterId": t.ID}}
		job := c.clusters(nil).Removal(func(ctx context.Context, run *apply.Run, live *liveCluster) (apply.State, *apply.Step, error) {
			state, step, err := c.emptyThenDelete(ctx, run, patience, call)
			state.Word = live.wire.OperatingState
			return state, step, err
		})
		job.Task = c.followTask(blameAll)
		return job, check.IDs("clusterID", t.ID)
	}}
}
