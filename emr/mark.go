package emr

import (
	"context"
	"slices"

	"github.com/clusterkit/clusterkit"
	"github.com/clusterkit/clusterkit/internal/alibaba"
	"github.com/clusterkit/clusterkit/internal/check"
	"github.com/clusterkit/clusterkit/internal/engine"
	"github.com/clusterkit/clusterkit/internal/pools"
	"github.com/clusterkit/clusterkit/internal/shape"
)

// A group has no tags, so a successor's mark is a tag of its cluster, whose key
// ends in the group's name.
const (
	markPrefix    = pools.MarkKey + "-"
	longestTagKey = 128
)

func (w wireCluster) marked(clusterID string, groups []wireGroup) []*liveGroup {
	tags := alibaba.UserTags(w.Tags)
	return shape.Map(groups, func(w wireGroup) *liveGroup {
		live := w.live(clusterID)
		live.mark = tags[markPrefix+w.NodeGroupName]
		return live
	})
}

// withMarks reads the cluster only if a group's name is like a successor's.
func (c *Client) withMarks(ctx context.Context, clusterID string, groups ...wireGroup) (_ []*liveGroup, err error) {
	var cluster wireCluster
	if slices.ContainsFunc(groups, func(w wireGroup) bool { return pools.MayBeSuccessor(w.NodeGroupName) }) {
		cluster, err = c.readCluster(ctx, clusterID)
	}
	return cluster.marked(clusterID, groups), err
}

// goesBy reports whether name is the group's own, or that of the group which it succeeds.
func (g *liveGroup) goesBy(name string) bool {
	base, _ := pools.Pool{PoolSummary: clusterkit.PoolSummary{Name: g.spec.NodeGroupName}, Mark: g.mark}.Lineage()
	return name == base || name == g.spec.NodeGroupName
}

// markArgs set one of the cluster's tags, or remove it if Value is empty.
type markArgs struct {
	Key   string `json:"key"`
	Value string `json:"value,omitempty"`
}

func (c *Client) markJob(t engine.Target, a markArgs) (engine.Job, error) {
	job := c.clusters().Toward(func(_ context.Context, _ engine.Scope, live *liveCluster, o *engine.Observation) error {
		have, want := live.spec.Tags[a.Key], map[string]string{}
		if a.Value != "" {
			want[a.Key] = a.Value
		}
		if have != a.Value {
			o.Writes = []engine.Write{{Name: "mark " + a.Key, Step: "tag the cluster", Send: func(ctx context.Context) (engine.Receipt, error) {
				return engine.Receipt{}, c.sendTags(ctx, t.ID, want, map[string]string{a.Key: have})
			}}}
		}
		return nil
	})
	return job, check.Args(func(v check.V) { v.Required("key", pools.IsMark(a.Key)) })
}
