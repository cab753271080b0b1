package cs

import (
	"context"
	"reflect"
	"slices"

	"github.com/clusterkit/clusterkit"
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
			w, err := c.readClusterNamed(ctx, want.Name)
			if err != nil {
				return nil, err
			}
			return w, c.readForSpec(ctx, w, want)
		},
		Get: func(ctx context.Context, run *apply.Run, want *Cluster) (*wireCluster, error) {
			w, err := c.readCluster(ctx, run.Target().ID)
			if err != nil {
				return nil, err
			}
			return w, c.readForSpec(ctx, w, want)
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

func (c *Client) diffCluster(ctx context.Context, run *apply.Run, spec *Cluster, w *wireCluster) (apply.Diff, error) {
	want, have := spec.canonical(), w.spec()
	if w.Parameters.NatGatewayID != "" && !shape.Value(have.NewNATGateway) { // the VPC had one already
		have.NewNATGateway = nil
	}
	var version string
	var diff apply.Diff
	only := enabled(shape.Value(want.UpgradePolicy).ControlPlaneOnly)
	if want.Version != "" && apply.CompareVersions(want.Version, w.CurrentVersion) > 0 && !run.Tried(upgradeControlPlane) {
		var err error
		if version, err = c.upgradeTarget(ctx, w, want.Version); err != nil {
			return nil, err
		}
		if run.Visit() != nil && !run.Accepted(runCheck) {
			step, err := c.clusterCheckStep(ctx, w, clusterCheck(only))
			if err != nil {
				return nil, err
			}
			if step != nil {
				diff = apply.Changed(clusterkit.Change{Field: "version", Effect: inPlace}, *step)
			}
		}
	}
	bind := func(name string, send func(context.Context, *wireCluster, *Cluster) (apply.Receipt, error)) apply.Call[Cluster] {
		return apply.Call[Cluster]{Name: name, Send: func(ctx context.Context, patch *Cluster) (apply.Receipt, error) { return send(ctx, w, patch) }}
	}
	// A window needs Pro, an automatic upgrade needs a window, and RRSA a recent version.
	calls := []apply.Call[Cluster]{bind(migrate, c.changeEdition), bind(modifyTags, c.postTags), {
		Name: upgradeControlPlane, Send: func(ctx context.Context, _ *Cluster) (apply.Receipt, error) {
			return c.postClusterUpgrade(ctx, w, version, only)
		},
	}}
	for _, name := range []string{
		modifyProtection, modifyName, modifyResourceGroup, modifySecurityGroup, modifyWindow, modifyPolicy, modifyRRSA, modifyVSwitches, modifyTimezone, modifySANs, modifyEndpoints,
	} {
		calls = append(calls, bind(name, c.putCluster))
	}
	calls = append(calls, bind(updateLogs, c.putLogs), bind(updateAudit, c.putAudit), bind(updateEncryption, c.putEncryption))
	return append(diff, clusterFields().Diff(want, have, calls...)...), nil
}

// clustersFor lets a spec that sets only the deletion protection through to a halted cluster.
func (c *Client) clustersFor(spec Cluster) apply.Kind[Cluster, *wireCluster] {
	kind := c.clusters()
	if spec.DeletionProtection != nil && reflect.DeepEqual(spec, Cluster{DeletionProtection: spec.DeletionProtection}) {
		kind.Verify = nil
		kind.State = func(ctx context.Context, run *apply.Run, w *wireCluster) (apply.State, error) {
			if halted(w.State) {
				return apply.State{Word: w.State, Settled: true}, nil
			}
			return clusterState(ctx, run, w)
		}
	}
	return kind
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
	Version   string `json:"version"`
	SkipCheck bool   `json:"skipCheck,omitempty"`
}

func (c *Client) upgradeCluster() apply.Verb[upgradeClusterArgs] {
	return apply.Verb[upgradeClusterArgs]{Kind: apply.ClusterKind, Name: "upgrade", Job: func(t apply.Target, a upgradeClusterArgs) (apply.Job, error) {
		job := c.clusters().Toward(func(ctx context.Context, run *apply.Run, w *wireCluster) (*apply.Step, error) {
			switch order := apply.CompareVersions(a.Version, w.CurrentVersion); {
			case order < 0:
				return nil, apply.NotAllowed("%s: version is %s, and cannot be lowered to %s", t, w.CurrentVersion, a.Version)
			case order == 0:
				return nil, nil
			}
			version, err := c.upgradeTarget(ctx, w, a.Version)
			if err != nil {
				return nil, err
			}
			if !a.SkipCheck && !run.Accepted(runCheck) && !run.Tried(upgradeControlPlane) {
				if step, err := c.clusterCheckStep(ctx, w, clusterCheck(true)); step != nil || err != nil {
					return step, err
				}
			}
			return &apply.Step{Name: upgradeControlPlane, Fields: []string{"version"}, Send: func(ctx context.Context) (apply.Receipt, error) {
				return c.postClusterUpgrade(ctx, w, version, true)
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
