package emr

import (
	"github.com/clusterkit/clusterkit/internal/check"
	"github.com/clusterkit/clusterkit/internal/shape"
)

// ManagedScalingPolicy lets the service size all pay-as-you-go TASK groups of a
// cluster by YARN's load. It needs YARN, and ends the groups' own scaling rules.
// No call removes it.
type ManagedScalingPolicy struct {
	// Required. Constraints are the bounds, for those groups together.
	Constraints *ManagedScalingConstraints `json:"constraints,omitzero"`
}

// ManagedScalingConstraints are the bounds of managed scaling, in nodes.
type ManagedScalingConstraints struct {
	// MinCapacity is the fewest task nodes; 0 by default.
	MinCapacity *int `json:"minCapacity,omitzero"`
	// Required. MaxCapacity is the most task nodes. A maximum below the present number shrinks.
	MaxCapacity *int `json:"maxCapacity,omitzero"`
	// MaxOnDemandCapacity is the most task nodes that are not spot instances.
	// A new policy takes MaxCapacity by default.
	MaxOnDemandCapacity *int `json:"maxOnDemandCapacity,omitzero"`
}

const yarn = "YARN"

func (p *ManagedScalingPolicy) check(v check.V) {
	if p == nil {
		return
	}
	c := shape.Value(p.Constraints)
	v = v.At("constraints")
	v.Required("maxCapacity", c.MaxCapacity != nil)
	check.AtLeast(v, "minCapacity", c.MinCapacity, 0)
	check.AtLeast(v, "maxCapacity", c.MaxCapacity, 0)
	check.AtLeast(v, "maxOnDemandCapacity", c.MaxOnDemandCapacity, 0)
	check.Ordered(v, "minCapacity", c.MinCapacity, "maxCapacity", c.MaxCapacity)
}

// checkManagedFits holds the rules for setting a managed policy.
func (c *Cluster) checkManagedFits(v check.V, hasYARN bool) {
	if c.ManagedScalingPolicy == nil {
		return
	}
	if !hasYARN {
		v.Addf("managedScalingPolicy", "needs the application %s, which the cluster lacks", yarn)
	}
	refuseOwnRules(v, "nodeGroups", c.NodeGroups)
}

func refuseOwnRules(v check.V, field string, groups []NodeGroup) {
	for i, g := range groups {
		if g.AutoScalingPolicy.on() {
			v.Index(field, i).Addf("autoScalingPolicy.scalingRules", "is set together with managedScalingPolicy; each ends the other, so set only one")
		}
	}
}
