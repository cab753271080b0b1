package eflo

import (
	"encoding/json"

	"github.com/clusterkit/clusterkit/internal/alibaba"
	"github.com/clusterkit/clusterkit/internal/check"
	"github.com/clusterkit/clusterkit/internal/shape"
)

// Cluster is the spec of a cluster. Only its resource group, its tags and its
// node groups can change.
type Cluster struct {
	// Required. ClusterName finds the cluster, and cannot change. Lingjun may allow two of one name.
	ClusterName string `json:"clusterName,omitzero"`
	// ClusterDescription is free text. It cannot change.
	ClusterDescription string `json:"clusterDescription,omitzero"`
	// ClusterType is "Lite" for bare machines, or "AckEdgePro" for machines under Kubernetes. It cannot change.
	ClusterType ClusterType `json:"clusterType,omitzero"`
	// HPNZone is the zone of the high-performance network, such as "B1". It cannot change.
	HPNZone string `json:"hpnZone,omitzero"`
	// ResourceGroupID is the resource group that holds the cluster, by default the account's default one. It changes in place.
	ResourceGroupID string `json:"resourceGroupId,omitzero"`
	// Tags are the cluster's tags. They change in place. Those that Alibaba adds are left alone.
	Tags map[string]string `json:"tags,omitzero"`
	// OpenENIJumboFrame asks for jumbo frames at creation. It is never compared.
	OpenENIJumboFrame *bool `json:"openEniJumboFrame,omitzero"`
	// NimizVSwitches are vSwitch IDs for the nodes, sent at creation and never reported.
	NimizVSwitches []string `json:"nimizVswitches,omitzero"`
	// Components are installed with the cluster, and cannot change.
	Components []Component `json:"components,omitzero"`
	// Networks are the cluster's VPC and its Lingjun network. They cannot change.
	Networks *Networks `json:"networks,omitzero"`
	// NodeGroups go by name, and are made or brought into line as groups that
	// stand alone are. A group that is left out is never deleted.
	NodeGroups []NodeGroup `json:"nodeGroups,omitzero"`
	// IgnoreFailedNodeTasks lets the work go on past a node that fails; the
	// operation still fails, and names it. The default is false.
	IgnoreFailedNodeTasks *bool `json:"ignoreFailedNodeTasks,omitzero"`
}

// ClusterType is a kind of cluster. Other values than these pass.
type ClusterType string

// The kinds of cluster: bare machines, or machines under an ACK Edge control plane.
const (
	TypeLite       ClusterType = "Lite"
	TypeACKEdgePro ClusterType = "AckEdgePro"
)

// ComponentType is a kind of component. Other values than this pass.
type ComponentType string

// ComponentACKEdge is a Kubernetes control plane. It needs node units.
const ComponentACKEdge ComponentType = "ACKEdge"

// Component is software that is installed with a cluster.
type Component struct {
	// Required. ComponentType is the kind of software, such as "ACKEdge".
	ComponentType ComponentType `json:"componentType,omitzero"`
	// ComponentConfig holds the component's settings. It is never reported.
	ComponentConfig *ComponentConfig `json:"componentConfig,omitzero"`
}

// ComponentConfig holds free-form JSON. A spec file may write it in place, or in a string.
type ComponentConfig struct {
	// BasicArgs are the component's settings, usually an object.
	// +kubebuilder:validation:Schemaless
	// +kubebuilder:pruning:PreserveUnknownFields
	BasicArgs json.RawMessage `json:"basicArgs,omitzero"`
	// NodeUnits map the nodes to pools. [ComponentACKEdge] needs some, and no other type takes any.
	// +kubebuilder:validation:Schemaless
	// +kubebuilder:pruning:PreserveUnknownFields
	NodeUnits []json.RawMessage `json:"nodeUnits,omitzero"`
}

// Validate reports every fault of the spec at once, with no network.
func (c Cluster) Validate() error { return check.Validate(&c, (*Cluster).check) }

func (c *Cluster) check(v check.V) {
	v.Required("clusterName", c.ClusterName != "")
	alibaba.TagRules{}.Check(v, "tags", c.Tags)
	for i, component := range c.Components {
		component.check(v.Item("components", i))
	}
	if c.Networks != nil {
		c.Networks.check(v.At("networks"), c.nodes())
	}
	for i := range c.NodeGroups {
		c.NodeGroups[i].checkInline(v.Index("nodeGroups", i))
	}
	check.Unique(v.Hard(), "nodeGroups", "nodeGroupName", c.NodeGroups, func(g NodeGroup) string { return g.NodeGroupName })
	checkAcrossGroups(v, "nodeGroups", c.NodeGroups)
}

func (c Component) check(v check.V) {
	const field = "componentConfig.nodeUnits"
	v.Required("componentType", c.ComponentType != "")
	switch units := len(shape.Value(c.ComponentConfig).NodeUnits); {
	case c.ComponentType == ComponentACKEdge && units == 0 && v.Creating():
		v.Addf(field, "is empty; %s needs at least one", ComponentACKEdge)
	case c.ComponentType != ComponentACKEdge && units > 0:
		v.Addf(field, "is set on %.80q; only %s takes node units", c.ComponentType, ComponentACKEdge)
	}
}

func (g *NodeGroup) checkInline(v check.V) {
	if g.ClusterID != "" {
		v.Hardf("clusterId", "is %.80q; must be empty inside a cluster", g.ClusterID)
	}
	if g.NodeGroupName == "" {
		v.Hardf("nodeGroupName", "is required")
	}
	g.checkSettings(v)
}

// checkAcrossGroups refuses a node or a hostname that the groups at list have twice.
func checkAcrossGroups(v check.V, list string, groups []NodeGroup) {
	unique := func(v check.V, field string, key func(Node) string) {
		first := map[string][2]int{}
		for i, g := range groups {
			for j, n := range g.Nodes {
				if at, seen := first[key(n)]; seen {
					v.Index(list, i).Index("nodes", j).Addf(field, "is %.80q, as in %s[%d].nodes[%d]; must be unique", key(n), list, at[0], at[1])
				} else if key(n) != "" {
					first[key(n)] = [2]int{i, j}
				}
			}
		}
	}
	unique(v.Hard(), "nodeId", Node.id)
	unique(v, "hostname", Node.hostname)
}

// nodes returns the nodes of all the inline groups.
func (c Cluster) nodes() (all []Node) {
	for _, g := range c.NodeGroups {
		all = append(all, g.Nodes...)
	}
	return all
}
