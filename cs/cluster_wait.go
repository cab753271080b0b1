package cs

import (
	"context"
	"slices"

	"github.com/clusterkit/clusterkit/internal/alibaba"
	"github.com/clusterkit/clusterkit/internal/apply"
	"github.com/clusterkit/clusterkit/internal/check"
	"github.com/clusterkit/clusterkit/internal/shape"
	"github.com/clusterkit/clusterkit/internal/transport"
)

func (c *Client) clusters() apply.Kind[Cluster, *wireCluster] {
	return apply.Kind[Cluster, *wireCluster]{
		Engine: c.engine,
		Name:   apply.ClusterKind,
		Rules:  (*Cluster).check,
		Locate: func(spec *Cluster) (string, string) { return "", spec.Name },
		Find: func(ctx context.Context, _ *apply.Run, want *Cluster) (*wireCluster, error) {
			return c.readClusterNamed(ctx, want.Name)
		},
		Get: func(ctx context.Context, run *apply.Run, _ *Cluster) (*wireCluster, error) {
			return c.readCluster(ctx, run.Target().ID)
		},
		Describe:  func(w *wireCluster) (string, *Cluster) { return w.ID, w.spec() },
		Send:      c.postCluster,
		Diff:      c.diffCluster,
		State:     clusterState,
		Verify:    verifyCluster,
		Task:      c.followTask,
		Exclusive: true,
	}
}

// halted reports whether a cluster in this state stays so until a person acts.
func halted(state string) bool {
	return slices.Contains([]string{"failed", "delete_failed", "stopped", "waiting", "disconnected"}, state)
}

func clusterState(_ context.Context, _ *apply.Run, w *wireCluster) (apply.State, error) {
	// Another change may mend one that failed.
	state := apply.State{Word: w.State, Settled: w.State == "running" || w.State == "updating_failed"}
	if halted(w.State) || w.State == "deleting" {
		return state, apply.Failed(w.State, "the cluster is %s", w.State)
	}
	return state, nil
}

func verifyCluster(_ context.Context, _ *apply.Run, w *wireCluster) (apply.State, error) {
	if w.State != "running" {
		return apply.State{Word: w.State}, apply.Failed(w.State, "the cluster is %s", w.State)
	}
	return apply.State{Word: w.State, Settled: true}, nil
}

type upgradeClusterArgs struct {
	Version string `json:"version"`
}

func (c *Client) upgradeCluster() apply.Verb[upgradeClusterArgs] {
	return apply.Verb[upgradeClusterArgs]{Kind: apply.ClusterKind, Name: "upgrade", Job: func(t apply.Target, a upgradeClusterArgs) (apply.Job, error) {
		job := c.clusters().Toward(func(_ context.Context, _ *apply.Run, w *wireCluster) (*apply.Step, error) {
			switch order := apply.CompareVersions(a.Version, w.CurrentVersion); {
			case order < 0:
				return nil, apply.NotAllowed("%s: version is %s, and cannot be lowered to %s", t, w.CurrentVersion, a.Version)
			case order == 0:
				return nil, nil
			}
			return &apply.Step{Name: upgradeControlPlane, Fields: []string{"version"}, Send: func(ctx context.Context) (apply.Receipt, error) {
				return c.postClusterUpgrade(ctx, w, &Cluster{Version: a.Version})
			}}, nil
		})
		return job, check.Args(func(v check.V) {
			v.Required("version", a.Version != "")
			checkVersion(v, "version", a.Version)
		})
	}}
}

type deleteClusterArgs struct {
	Delete    []ResourceType `json:"delete,omitempty"`
	Retain    []string       `json:"retain,omitempty"`
	RetainAll bool           `json:"retainAll,omitempty"`
}

func resourceTypes() []ResourceType {
	return []ResourceType{ResourceSLB, ResourceALB, ResourceLogs, ResourceControlPlaneLogs, ResourcePrivateZone}
}

// query names every kind, so that nothing rests on ACK's defaults.
func (a deleteClusterArgs) query() alibaba.Params {
	if a.RetainAll {
		return alibaba.Params{"retain_all_resources": true}
	}
	query := alibaba.Params{"delete_options": alibaba.JSON{Value: shape.Map(resourceTypes(), func(kind ResourceType) map[string]string {
		mode := "retain"
		if slices.Contains(a.Delete, kind) {
			mode = "delete"
		}
		return map[string]string{"resource_type": string(kind), "delete_mode": mode}
	})}}
	if len(a.Retain) > 0 {
		query["retain_resources"] = alibaba.JSON{Value: a.Retain}
	}
	return query
}

func (c *Client) deleteCluster() apply.Verb[deleteClusterArgs] {
	return apply.Verb[deleteClusterArgs]{Kind: apply.ClusterKind, Name: "delete", Job: func(t apply.Target, a deleteClusterArgs) (apply.Job, error) {
		job := c.clusters().Removal(func(_ context.Context, run *apply.Run, w *wireCluster) (apply.State, *apply.Step, error) {
			state := apply.State{Word: w.State, Settled: w.State == "running" || w.State == "updating_failed" || halted(w.State)}
			switch {
			case w.State == "deleting":
				return state, nil, nil
			case shape.Value(w.DeletionProtection):
				return state, nil, apply.NotAllowed("%s: deletionProtection is on; turn it off with UpdateCluster", t)
			}
			return c.deletion(run, state, alibaba.ROA{Action: "DeleteCluster", Path: transport.Path("clusters", t.ID), Query: a.query()})
		})
		return job, check.Args(func(v check.V) {
			for i, kind := range a.Delete {
				check.OneOf(v.Index("Delete", i), "", kind, resourceTypes()...)
			}
			v.Exclusive(map[string]bool{"Delete": len(a.Delete) > 0, "RetainAllResources": a.RetainAll})
		})
	}}
}
