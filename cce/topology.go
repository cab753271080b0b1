package cce

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/clusterkit/clusterkit"
	"github.com/clusterkit/clusterkit/internal/check"
	"github.com/clusterkit/clusterkit/internal/engine"
	"github.com/clusterkit/clusterkit/internal/pools"
	"github.com/clusterkit/clusterkit/internal/shape"
	"github.com/clusterkit/clusterkit/internal/topology"
	"github.com/clusterkit/clusterkit/internal/wait"
)

// Topology is a cluster with its pools and add-ons: what a team keeps in one file.
type Topology struct {
	// ClusterID, if set, finds the cluster in place of its name.
	ClusterID string `json:"clusterId,omitzero"`
	// Cluster is the cluster's spec. Unset leaves the cluster as it is, and needs ClusterID.
	// A higher version is reached by as many upgrades as it takes, each with the nodes.
	Cluster *Cluster `json:"cluster,omitzero"`
	// Pools are the cluster's node pools, without clusterId.
	Pools []NodePool `json:"pools,omitzero"`
	// Prune deletes the pools that are not listed. Nodes outside any pool, and add-ons, stay.
	Prune bool `json:"prune,omitzero"`
	// Owner is a mark, kept as a tag of the cluster. A cluster that is found by
	// name and lacks it is left alone.
	Owner string `json:"owner,omitzero"`
	// Addons are installed or brought into line, without clusterId. Others stay as they are.
	Addons []Addon `json:"addons,omitzero"`
	// LogConfig says which logs go to LTS, without clusterId. Unset leaves them as they are.
	LogConfig *LogConfig `json:"logConfig,omitzero"`
}

// Validate reports every fault of the topology at once, with no network.
func (t Topology) Validate() error {
	return t.shared(clusterRules(), poolRules(), addonRules(), logRules()).Validate()
}

// PlanTopology says what EnsureTopology would do. It only reads.
func (c *Client) PlanTopology(ctx context.Context, t Topology) (clusterkit.Plan, error) {
	return c.topology(&t).Plan(ctx)
}

// EnsureTopology makes the cluster, its pools and its add-ons match t. It checks
// the whole plan before its first write. The operation works only while it is
// polled; after a crash, call it again.
func (c *Client) EnsureTopology(ctx context.Context, t Topology, o clusterkit.ApplyOptions) (*clusterkit.Operation, error) {
	return topology.Ensure(ctx, c.topology(&t), &t, o)
}

// ExportTopology returns the cluster as a topology that changes nothing. It
// leaves out what may hold secrets: the pools' scripts, and the add-ons' values
// other than numbers and booleans. It also leaves out the parameters of the
// control plane's components. A later change to what is left out shows in no plan.
func (c *Client) ExportTopology(ctx context.Context, clusterID string) (*Topology, error) {
	if err := check.IDs("clusterID", clusterID); err != nil {
		return nil, err
	}
	ctx = wait.WithSnapshot(ctx)
	cluster, err := c.readCluster(ctx, clusterID)
	if err != nil {
		return nil, err
	}
	t := &Topology{ClusterID: clusterID, Owner: cluster.tags()[topology.OwnerKey], Cluster: topology.Tidy(cluster.spec(), clusterFields(true))}
	pools.DropMarks(t.Cluster.Tags)
	if t.Pools, err = topology.ExportPools(ctx, c.pools, clusterID, exportPool); err != nil {
		return nil, err
	}
	addons, err := c.readAddons(ctx, clusterID)
	if err != nil {
		return nil, err
	}
	for _, w := range addons {
		t.Addons = append(t.Addons, exportAddon(w))
	}
	slices.SortFunc(t.Addons, func(a, b Addon) int { return strings.Compare(a.TemplateName, b.TemplateName) })
	logs, err := c.readLogConfig(ctx, clusterID)
	if err == nil {
		t.LogConfig = topology.Tidy(logs, logFields())
	} else if !engine.Unreadable(err) {
		return nil, err
	}
	return t, nil
}

// exportPool writes a setting that is absent as empty or false, so that one
// which is added later shows as drift.
func exportPool(_ context.Context, w *wirePool) (*NodePool, error) {
	have := w.spec("")
	absent := &NodePool{
		ECSGroupID: new(""), WaitPostInstallFinish: new(false), RepairPolicy: &RepairPolicy{Enable: new(false)},
		ExtendParams: &NodeExtendParams{NodeImageID: new(""), AgencyName: new("")},
	}
	spec := topology.Tidy(shape.Overlay(absent, have), poolFields(), "dataVolumes")
	if shape.Value(have.ExtendParams).Preinstall == nil {
		spec.ExtendParams.Preinstall = new("")
	}
	if shape.Value(have.ExtendParams).Postinstall == nil {
		spec.ExtendParams.Postinstall = new("")
	}
	pools.DropMarks(spec.Tags)
	return spec, nil
}

// exportAddon keeps the values that a plan would show. The basic ones belong to the version.
func exportAddon(w *wireAddon) Addon {
	shown := func(part string) json.RawMessage {
		values := maps.Clone(w.Spec.Values.child(part))
		if maps.DeleteFunc(values, func(_ string, value any) bool { return !isShown(value) }); len(values) == 0 {
			return nil
		}
		return values.encode()
	}
	spec := Addon{TemplateName: w.Spec.Template, Version: w.Spec.Version}
	if custom, flavor := shown("custom"), shown("flavor"); custom != nil || flavor != nil {
		spec.Values = &AddonValues{CustomJSON: custom, FlavorJSON: flavor}
	}
	return spec
}

type sharedTopology = topology.Topology[Cluster, liveCluster, NodePool, *wirePool]

func (t Topology) shared(clusters engine.Kind[Cluster, liveCluster], pool engine.Kind[NodePool, *wirePool],
	addons engine.Kind[Addon, *wireAddon], logs engine.Kind[LogConfig, *LogConfig],
) sharedTopology {
	shared := sharedTopology{
		ClusterID: t.ClusterID, Cluster: t.Cluster, Pools: t.Pools, Prune: t.Prune, Owner: t.Owner,
		Clusters: clusters, PoolKind: pool,
		Place: func(spec *NodePool, clusterID string) { spec.ClusterID = clusterID },
		Tag:   func(spec *Cluster, key string) string { return spec.Tags[key] },
		SetTag: func(spec, have *Cluster, key, value string) {
			if spec.Tags == nil {
				spec.Tags = shape.Value(have).Tags
			}
			spec.Tags = pools.WithTag(spec.Tags, key, value)
		},
	}
	for i, addon := range t.Addons {
		shared.Extras = append(shared.Extras, topology.NewExtra(fmt.Sprintf("addons[%d]", i), addons, addon, func(spec *Addon, clusterID string) { spec.ClusterID = clusterID }))
	}
	if t.LogConfig != nil {
		shared.Extras = append(shared.Extras, topology.NewExtra("logConfig", logs, *t.LogConfig, func(spec *LogConfig, clusterID string) { spec.ClusterID = clusterID }))
	}
	return shared
}
