package cce

import (
	"encoding/json"
	"maps"
	"slices"

	"github.com/clusterkit/clusterkit/internal/check"
	"github.com/clusterkit/clusterkit/internal/engine"
	"github.com/clusterkit/clusterkit/internal/shape"
)

const (
	rollingUpdate = "inPlaceRollingUpdate"
	patchAddon    = "patch"
)

// ClusterUpgrade is the spec of one upgrade of a cluster's masters and nodes. It cannot be undone.
type ClusterUpgrade struct {
	// Required. ClusterID is the cluster to upgrade.
	ClusterID string `json:"clusterId,omitzero"`
	// Region, if set, must be the client's.
	Region string `json:"region,omitzero"`
	// Required. TargetVersion is "v1.32" for its newest patch, or such as "v1.32.6-r20". A
	// cluster at any patch of v1.32 has "v1.32" already. GetClusterUpgrade lists the
	// versions within reach.
	TargetVersion string `json:"targetVersion,omitzero"`
	// CurrentVersion, if set, must be the version that the upgrade starts from.
	CurrentVersion string `json:"currentVersion,omitzero"`
	// Strategy paces the nodes; by default 20 go at a time.
	Strategy *UpgradeStrategy `json:"strategy,omitzero"`
	// Addons are upgraded with the cluster. Each must be installed, and keeps its values.
	Addons []UpgradeAddon `json:"addons,omitzero"`
	// NodePoolOrder gives pools, by ID, a priority; a higher one goes first.
	// "DefaultPool" stands for the nodes outside any pool.
	NodePoolOrder map[string]int `json:"nodepoolOrder,omitzero"`
	// NodeOrder ranks the nodes within each pool, as a JSON array such as
	// `[{"priority":3,"nodeSelector":{"key":"tier","operator":"in","value":["canary"]}}]`.
	// +kubebuilder:validation:Schemaless
	// +kubebuilder:pruning:PreserveUnknownFields
	NodeOrder map[string]json.RawMessage `json:"nodeOrder,omitzero"`
	// SkippedCheckItemLists are the items of the pre-check to pass over.
	SkippedCheckItemLists []UpgradeSkippedCheck `json:"skippedCheckItemLists,omitzero" terraform:"skipped_check_item_list"`
	// IsOnlyUpgrade skips the second pre-check that the upgrade itself makes. The default is false.
	IsOnlyUpgrade *bool `json:"isOnlyUpgrade,omitzero"`
	// IsSnapshot backs the masters up first. The default is false.
	IsSnapshot *bool `json:"isSnapshot,omitzero"`
	// IsPostcheck confirms to CCE, in your name, that the cluster works after the upgrade.
	// CCE checks nothing itself. It is sent only once the nodes are ready. The default is
	// false.
	IsPostcheck *bool `json:"isPostcheck,omitzero"`
}

// UpgradeStrategy says how nodes are upgraded.
type UpgradeStrategy struct {
	// Type is "inPlaceRollingUpdate", the default and only one.
	Type string `json:"type,omitzero"`
	// InPlaceRollingUpdate holds its settings.
	InPlaceRollingUpdate *InPlaceRollingUpdate `json:"inPlaceRollingUpdate,omitzero"`
}

// InPlaceRollingUpdate upgrades nodes in batches, without replacing them.
type InPlaceRollingUpdate struct {
	// UserDefinedStep is the largest batch, from 1 to 120; 20 by default. Some regions stop at 40 or 60.
	UserDefinedStep *int `json:"userDefinedStep,omitzero"`
}

// UpgradeAddon is an add-on's part in an upgrade.
type UpgradeAddon struct {
	// Required. AddonTemplateName says which add-on it is.
	AddonTemplateName string `json:"addonTemplateName,omitzero"`
	// Operation is "patch", the default and only one.
	Operation string `json:"operation,omitzero"`
	// Required. Version is the add-on's new version, and must suit the target.
	Version string `json:"version,omitzero"`
	// Values are laid over those that the add-on has.
	Values *AddonValues `json:"values,omitzero"`
}

// UpgradeSkippedCheck is an item of the pre-check to pass over. CCE allows that
// for a "Risk", and not for an "Exception".
type UpgradeSkippedCheck struct {
	// Required. Name is the item's, as a failed pre-check gives it.
	Name string `json:"name,omitzero"`
	// ResourceSelector passes a node's item over on some nodes only.
	ResourceSelector *UpgradeResourceSelector `json:"resourceSelector,omitzero"`
}

// UpgradeResourceSelector picks nodes.
type UpgradeResourceSelector struct {
	// Required. Key is "node.uid".
	Key string `json:"key,omitzero"`
	// Required. Operator is "In".
	Operator string `json:"operator,omitzero"`
	// Values are the nodes' IDs.
	Values []string `json:"values,omitzero"`
}

// Validate reports every fault of the spec at once, with no network.
func (u ClusterUpgrade) Validate() error { return check.Validate(&u, (*ClusterUpgrade).check) }

func (u *ClusterUpgrade) check(v check.V) {
	v.NeedID("clusterId", u.ClusterID)
	v.Hard().Required("targetVersion", u.TargetVersion != "")
	checkVersion(v, "targetVersion", u.TargetVersion)
	checkVersion(v, "currentVersion", u.CurrentVersion)
	if u.CurrentVersion != "" && u.TargetVersion != "" && (u.TargetVersion == u.CurrentVersion || engine.CompareVersions(u.TargetVersion, u.CurrentVersion) < 0) {
		v.Addf("targetVersion", "is %.80q; must be above currentVersion (%.80q)", u.TargetVersion, u.CurrentVersion)
	}
	check.OneOf(v, "strategy.type", shape.Value(u.Strategy).Type, rollingUpdate)
	check.Range(v, "strategy.inPlaceRollingUpdate.userDefinedStep", u.batch(), 1, 120)
	check.Unique(v, "addons", "addonTemplateName", u.Addons, func(a UpgradeAddon) string { return a.AddonTemplateName })
	for i, a := range u.Addons {
		v := v.Item("addons", i)
		v.Required("addonTemplateName", a.AddonTemplateName != "")
		v.Required("version", a.Version != "")
		check.OneOf(v, "operation", a.Operation, patchAddon)
		a.Values.check(v.At("values"))
	}
	for _, pool := range slices.Sorted(maps.Keys(u.NodeOrder)) {
		if _, isArray := decodeFree(u.NodeOrder[pool]).([]any); !isArray {
			v.At("nodeOrder").Addf(pool, `must be a JSON array of objects with a "nodeSelector" and a "priority"`)
		}
	}
	for i, item := range u.SkippedCheckItemLists {
		v := v.Item("skippedCheckItemLists", i)
		v.Required("name", item.Name != "")
		if s := item.ResourceSelector; s != nil {
			v := v.At("resourceSelector")
			v.Required("key", s.Key != "")
			v.Required("operator", s.Operator != "")
			check.OneOf(v, "key", s.Key, "node.uid")
			check.OneOf(v, "operator", s.Operator, "In")
		}
	}
}

func (u *ClusterUpgrade) batch() *int {
	return shape.Value(shape.Value(u.Strategy).InPlaceRollingUpdate).UserDefinedStep
}
