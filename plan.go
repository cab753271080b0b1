package clusterkit

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"unicode"
)

// Plan is what Ensure would do to bring a resource into line with a spec.
type Plan struct {
	// ResourceID is the resource that was found. It is empty when Create is set.
	ResourceID string
	// Create says that there is no such resource yet.
	Create bool
	// Changes are the fields whose values differ.
	Changes []Change
	// Unchecked are fields set in the spec that the service does not report.
	// They are no difference, and Ensure sends them only when it creates.
	Unchecked []Change

	// Kind is the sort of resource, such as "pool", and Name is its name.
	Kind, Name string `json:",omitzero"`
	// Delete says that the resource is to be pruned.
	Delete bool `json:",omitzero"`
	// Fields are what a create sets.
	Fields []Change `json:",omitzero"`
	// Outdated are the nodes that are known to lag behind the pool's template.
	// They are no difference; [Rollout.Outdated] replaces them.
	Outdated []string `json:",omitzero"`
	// Warnings are what a reviewer should know, such as a pool that has failed.
	Warnings []string `json:",omitzero"`
	// Parts are the plans of a topology's resources, in the order of the work.
	Parts []Plan `json:",omitzero"`
}

// Change is one field of a [Plan].
type Change struct {
	Field  string // a path such as "upgradePolicy.maxSurge"
	From   string // the present value, as text; secrets are redacted
	To     string // the spec's value, likewise
	Effect Effect // what making the change does
}

// Effect is what a change does to a running resource.
type Effect string

// The effects, from mildest to gravest.
const (
	// InPlace takes effect without harm to the nodes.
	InPlace Effect = "in place"
	// NewNodesOnly reaches only nodes that are made afterwards.
	NewNodesOnly Effect = "new nodes only"
	// Shrinks removes nodes, and needs [ApplyOptions.AllowShrink].
	Shrinks Effect = "shrinks"
	// Disrupts restarts or wipes nodes or withdraws access, and needs
	// [ApplyOptions.AllowDisruption].
	Disrupts Effect = "disrupts"
	// NeedsReplacement cannot be done to an existing resource. A pool is
	// replaced with [ApplyOptions.AllowReplacement]; a cluster never is.
	NeedsReplacement Effect = "needs replacement"
)

// ApplyOptions limit an Update or an Ensure. The zero value allows nothing
// that harms a running node; a change beyond the limits is [ErrNotAllowed],
// before anything is sent. A call whose whole purpose is the harm, such as
// cce's ResetNode, reads only Resume.
type ApplyOptions struct {
	// AllowShrink allows changes whose effect is [Shrinks].
	AllowShrink bool
	// AllowDisruption allows changes whose effect is [Disrupts].
	AllowDisruption bool
	// Resume is the last [Status.Token] of an earlier run, which adds the
	// memory of its tasks and failures. A token made for an older spec is
	// ignored, and one for another resource is [ErrInvalid].
	Resume string
	// AllowReplacement lets an Ensure carry out a pool's changes whose effect
	// is [NeedsReplacement], by a rollout. It is the consent to remove the old
	// nodes. A cluster is never replaced.
	AllowReplacement bool
	// Rollout says how a pool is replaced.
	Rollout Rollout
}

// Empty reports whether there is nothing to create and nothing to change.
func (p Plan) Empty() bool { return !p.Create && len(p.Changes) == 0 }

// String gives a heading and then a line a field, for people to read.
func (p Plan) String() string {
	var b strings.Builder
	switch {
	case p.Create:
		b.WriteString("create")
	case p.Empty():
		b.WriteString(joinSet(" to ", "no changes", p.ResourceID))
	default:
		b.WriteString(joinSet(" ", "update", p.ResourceID))
	}
	for _, c := range p.Changes {
		fmt.Fprintf(&b, "\n  ~ %s: %s -> %s (%s)", c.Field, oneLine(c.From), oneLine(c.To), c.Effect)
	}
	for _, c := range p.Unchecked {
		fmt.Fprintf(&b, "\n  ? %s: %s (unchecked: the service does not report it)", c.Field, oneLine(c.To))
	}
	return b.String()
}

func oneLine(value string) string {
	if strings.ContainsFunc(value, unicode.IsControl) {
		return strconv.Quote(value)
	}
	return cmp.Or(value, "(none)")
}
