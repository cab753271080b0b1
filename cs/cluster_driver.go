package cs

import (
	"cmp"
	"context"
	"errors"
	"reflect"
	"slices"

	"github.com/clusterkit/clusterkit"
	"github.com/clusterkit/clusterkit/internal/alibaba"
	"github.com/clusterkit/clusterkit/internal/check"
	"github.com/clusterkit/clusterkit/internal/engine"
	"github.com/clusterkit/clusterkit/internal/pools"
	"github.com/clusterkit/clusterkit/internal/shape"
	"github.com/clusterkit/clusterkit/internal/transport"
	"github.com/clusterkit/clusterkit/internal/wait"
)

// liveCluster is a cluster with what a spec made worth knowing of it.
type liveCluster struct {
	*wireCluster
	upgradeTo string         // ACK's name for the spec's later version
	check     []engine.Write // the pre-check, if that upgrade still needs it
	// unlocking says that only its deletion protection is to change, which ACK
	// takes even from a halted cluster.
	unlocking bool
}

// clusterRules is the part of the kind that needs no client.
func clusterRules() engine.Kind[Cluster, liveCluster] {
	return engine.Kind[Cluster, liveCluster]{
		Name:     engine.ClusterKind,
		Fields:   clusterFields(),
		Rules:    (*Cluster).check,
		Locate:   func(spec *Cluster) (string, string) { return "", spec.Name },
		Describe: func(live liveCluster) (string, *Cluster) { return live.ID, live.spec() },
	}
}

func (c *Client) clusters() engine.Kind[Cluster, liveCluster] {
	kind := clusterRules()
	kind.Engine, kind.Inspect, kind.Diff, kind.Send = c.engine, c.inspectCluster, c.diffCluster, c.postCluster
	kind.State, kind.Verify, kind.Task, kind.Exclusive = clusterState, verifyCluster, c.followTask, true
	kind.Find = func(ctx context.Context, _ engine.Scope, want *Cluster) (liveCluster, error) {
		w, err := c.readClusterNamed(ctx, want.Name)
		return liveCluster{wireCluster: w}, err
	}
	kind.Get = func(ctx context.Context, s engine.Scope) (liveCluster, error) {
		w, err := c.readCluster(ctx, s.ID)
		return liveCluster{wireCluster: w}, err
	}
	kind.Admit = func(ctx context.Context, _ engine.Scope, want *Cluster, live liveCluster, _ engine.Diff) error {
		if !raises(want.Version, live.CurrentVersion) || live.upgradeTo != "" {
			return nil
		}
		_, refusal := c.upgradeTarget(ctx, live.wireCluster, want.Version)
		return refusal
	}
	kind.AfterCreate = func(want *Cluster) []string {
		if shape.Value(shape.Value(shape.Value(want.ControlPlaneEndpointsConfig).InternalDNSConfig).Enabled) {
			return []string{"controlPlaneEndpointsConfig.internalDnsConfig.enabled"}
		}
		return nil
	}
	kind.Review = func(_ context.Context, _ engine.Scope, _ *Cluster, _ liveCluster, plan *clusterkit.Plan) error {
		plan.Changes = slices.DeleteFunc(plan.Changes, func(c clusterkit.Change) bool { return c == checkChange() })
		return nil
	}
	return kind
}

// checkChange stands in a diff for the pre-check, which a plan does not show.
func checkChange() clusterkit.Change { return clusterkit.Change{Field: "version", Effect: inPlace} }

func (c *Client) inspectCluster(ctx context.Context, _ engine.Scope, want *Cluster, live liveCluster) (_ liveCluster, err error) {
	switch {
	case want == nil:
	case halted(live.State):
		live.unlocking = onlyProtection(want, live.spec())
	case live.hasSettings():
		live.wireCluster, err = c.withSettings(ctx, live.wireCluster, want)
	}
	if err != nil || want == nil || !live.idle() || !raises(want.Version, live.CurrentVersion) {
		return live, err
	}
	if live.upgradeTo, err = c.upgradeTarget(ctx, live.wireCluster, want.Version); errors.Is(err, clusterkit.ErrNotAllowed) {
		return live, nil // Admit says so
	} else if err != nil {
		return live, err
	}
	live.check, err = c.preCheck(ctx, live.ID, clusterCheck(want.controlPlaneOnly()), live.Updated, upgradeControlPlane)
	return live, err
}

func onlyProtection(want, have *Cluster) bool {
	changes := clusterFields().Diff(want.canonical(), have).Changes()
	alone := len(changes) == 1 && changes[0].Field == "deletionProtection"
	return alone || want.DeletionProtection != nil && reflect.ValueOf(*shape.Without(want, "deletionProtection")).IsZero()
}

// withSettings returns a copy of w with what want sets and the cluster's own reply lacks.
func (c *Client) withSettings(ctx context.Context, w *wireCluster, want *Cluster) (*wireCluster, error) {
	var reads []func(context.Context, *wireCluster) error
	topic := "settings of " + w.ID
	if want.ControlPlaneLogComponents != nil || want.ControlPlaneLogProject != "" || want.ControlPlaneLogTTL != nil {
		reads, topic = append(reads, c.readLogs), topic+", logs"
	}
	if want.AuditLogConfig != nil {
		reads, topic = append(reads, c.readAudit), topic+", audit"
	}
	if reads == nil {
		return w, nil
	}
	settings, err := wait.Cached(ctx, topic, func(ctx context.Context) (*wireCluster, error) {
		settings := &wireCluster{ID: w.ID}
		for _, read := range reads {
			if err := read(ctx, settings); err != nil {
				return nil, err
			}
		}
		return settings, nil
	})
	if err != nil {
		return w, err
	}
	whole := *w
	whole.Cluster = *shape.Overlay(&w.Cluster, &settings.Cluster)
	return &whole, nil
}

func (c *Client) diffCluster(_ engine.Scope, spec *Cluster, live liveCluster) (diff engine.Diff, _ error) {
	w, want, have := live.wireCluster, spec.canonical(), live.spec()
	want.Tags = pools.KeepMarks(want.Tags, have.Tags)
	if w.Parameters.NatGatewayID != "" && !shape.Value(have.NewNATGateway) { // the VPC had one already
		have.NewNATGateway = nil
	}
	bind := func(name string, send func(context.Context, *wireCluster, *Cluster) (engine.Receipt, error)) engine.Call[Cluster] {
		return engine.Call[Cluster]{Name: name, Send: func(ctx context.Context, patch *Cluster) (engine.Receipt, error) { return send(ctx, w, patch) }}
	}
	upgrade := bind(upgradeControlPlane, func(ctx context.Context, w *wireCluster, _ *Cluster) (engine.Receipt, error) {
		return c.postClusterUpgrade(ctx, w, cmp.Or(live.upgradeTo, want.Version), want.controlPlaneOnly())
	})
	// A window needs Pro, an automatic upgrade needs a window, and RRSA a recent version.
	calls := []engine.Call[Cluster]{bind(migrate, c.changeEdition), bind(modifyTags, c.postTags), upgrade}
	for _, name := range []string{
		modifyProtection, modifyName, modifyResourceGroup, modifySecurityGroup, modifyWindow, modifyPolicy, modifyRRSA, modifyVSwitches, modifyTimezone, modifySANs, modifyEndpoints,
	} {
		calls = append(calls, bind(name, c.putCluster))
	}
	calls = append(calls, bind(updateLogs, c.putLogs), bind(updateAudit, c.putAudit), bind(updateEncryption, c.putEncryption))
	for _, write := range live.check {
		diff = engine.Changed(checkChange(), write)
	}
	return append(diff, clusterFields().Diff(want, have, calls...)...), nil
}

// idle takes in a change that failed, as another may mend it.
func (w *wireCluster) idle() bool {
	return w.State == ClusterRunning || w.State == ClusterUpdatingFailed
}

func clusterState(_ context.Context, _ engine.Scope, live liveCluster) (engine.State, error) {
	state := engine.State{Word: live.State, Idle: live.idle() || live.unlocking}
	if halted(live.State) && !live.unlocking || live.State == ClusterDeleting {
		return state, engine.Failed(live.State, "the cluster is %s", live.State)
	}
	return state, nil
}

func verifyCluster(_ context.Context, _ engine.Scope, _ *Cluster, live liveCluster) (engine.State, error) {
	if live.State == ClusterUpdatingFailed {
		return engine.State{Word: live.State}, engine.Failed(live.State, "the cluster is %s", live.State)
	}
	return engine.State{Word: live.State, Idle: true}, nil
}

type upgradeClusterArgs struct {
	Version   string `json:"version"`
	SkipCheck bool   `json:"skipCheck,omitempty"`
}

func (c *Client) upgradeClusterJob(t engine.Target, a upgradeClusterArgs) (engine.Job, error) {
	job := c.clusters().Toward(func(ctx context.Context, _ engine.Scope, live liveCluster, o *engine.Observation) (err error) {
		switch order := engine.CompareVersions(a.Version, live.CurrentVersion); {
		case order < 0:
			return engine.NotAllowed("%s: version is %s, and cannot be lowered to %s", t, live.CurrentVersion, a.Version)
		case order == 0:
			return nil
		}
		version := a.Version
		if o.Idle {
			if version, err = c.upgradeTarget(ctx, live.wireCluster, a.Version); err == nil && !a.SkipCheck {
				o.Writes, err = c.preCheck(ctx, t.ID, clusterCheck(true), live.Updated, upgradeControlPlane)
			}
		}
		o.Writes = append(o.Writes, engine.Write{
			Name: upgradeControlPlane, Step: "upgrade the control plane to " + a.Version, Fields: []string{"version"},
			Send: func(ctx context.Context) (engine.Receipt, error) {
				return c.postClusterUpgrade(ctx, live.wireCluster, version, true)
			},
		})
		return err
	})
	job.Sets = []string{"version"}
	return job, check.Args(func(v check.V) {
		v.Required("version", a.Version != "")
		checkVersion(v, "version", a.Version)
	})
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

func (c *Client) deleteClusterJob(t engine.Target, a deleteClusterArgs) (engine.Job, error) {
	job := c.clusters().Removal(func(_ context.Context, _ engine.Scope, live liveCluster, o *engine.Observation) error {
		o.State = engine.State{Word: live.State, Idle: live.idle() || halted(live.State)}
		switch {
		case live.State == ClusterDeleting:
		case shape.Value(live.DeletionProtection):
			return engine.NotAllowed("%s: deletionProtection is on; turn it off with UpdateCluster", t)
		default:
			o.Writes = []engine.Write{c.deletion("delete the cluster", alibaba.ROA{Action: "DeleteCluster", Path: transport.Path("clusters", t.ID), Query: a.query()})}
		}
		return nil
	})
	return job, check.Args(func(v check.V) {
		for i, kind := range a.Delete {
			check.OneOf(v.Index("Delete", i), "", kind, resourceTypes()...)
		}
		v.Exclusive(map[string]bool{"Delete": len(a.Delete) > 0, "RetainAllResources": a.RetainAll})
	})
}
