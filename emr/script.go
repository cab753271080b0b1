package emr

import (
	"context"
	"regexp"
	"slices"
	"strings"

	"github.com/clusterkit/clusterkit"
	"github.com/clusterkit/clusterkit/internal/alibaba"
	"github.com/clusterkit/clusterkit/internal/apply"
	"github.com/clusterkit/clusterkit/internal/check"
	"github.com/clusterkit/clusterkit/internal/shape"
)

// BootstrapScript runs on each new node. A change reaches new nodes only.
type BootstrapScript struct {
	// ScriptName is required and unique: 1 to 64 letters, Chinese characters,
	// digits and "_-", starting with one of the first two.
	ScriptName string `json:"scriptName,omitzero"`
	// ScriptPath starts with "oss://", and is required.
	ScriptPath string `json:"scriptPath,omitzero"`
	// ScriptArgs may be empty. A plan does not show them.
	ScriptArgs string `json:"scriptArgs,omitzero"`
	// ExecutionMoment is required: "BEFORE_INSTALL", "BEFORE_START" or "AFTER_STARTED".
	ExecutionMoment string `json:"executionMoment,omitzero"`
	// ExecutionFailStrategy is required: "FAILED_CONTINUE" or "FAILED_BLOCK".
	ExecutionFailStrategy string `json:"executionFailStrategy,omitzero"`
	// NodeSelector says where it runs, and is required.
	NodeSelector *NodeSelector `json:"nodeSelector,omitzero"`
	// Priority is accepted so that Pulumi's specs decode, and does nothing: the
	// order of the list decides.
	Priority *int `json:"priority,omitzero"`
}

// NodeSelector picks the nodes that a script runs on.
type NodeSelector struct {
	// NodeSelectType is required: "CLUSTER", "NODE_GROUP" or "NODE".
	NodeSelectType string `json:"nodeSelectType,omitzero"`
	// NodeNames are required with "NODE".
	NodeNames []string `json:"nodeNames,omitzero"`
	// NodeGroupIDs count with "NODE_GROUP".
	NodeGroupIDs []string `json:"nodeGroupIds,omitzero"`
	// NodeGroupNames count with "NODE_GROUP".
	NodeGroupNames []string `json:"nodeGroupNames,omitzero"`
	// NodeGroupTypes are up to 10, and count with "NODE_GROUP" where there are no IDs.
	NodeGroupTypes []NodeGroupType `json:"nodeGroupTypes,omitzero"`
	// NodeGroupID is the older form of NodeGroupIDs, and is sent as one of them.
	NodeGroupID string `json:"nodeGroupId,omitzero"`
	// NodeGroupName is the older form of NodeGroupNames, and is sent as one of them.
	NodeGroupName string `json:"nodeGroupName,omitzero"`
}

var scriptNamePattern = regexp.MustCompile(`^[A-Za-z\p{Han}][A-Za-z\p{Han}0-9_-]*$`)

func scriptName(s BootstrapScript) string { return s.ScriptName }

func checkScripts(v check.V, scripts []BootstrapScript) {
	v.MaxItems("bootstrapScripts", len(scripts), 10)
	check.Unique(v.Hard(), "bootstrapScripts", "scriptName", scripts, scriptName)
	for i, s := range scripts {
		v := v.Item("bootstrapScripts", i)
		v.Required("scriptName", s.ScriptName != "")
		v.MaxLen("scriptName", s.ScriptName, 64)
		v.Match("scriptName", s.ScriptName, scriptNamePattern, `letters, Chinese characters, digits and "_-", starting with a letter or Chinese character`)
		if !strings.HasPrefix(s.ScriptPath, "oss://") {
			v.Addf("scriptPath", "is %.80q; must start with oss://", s.ScriptPath)
		}
		needOneOf(v, "executionMoment", s.ExecutionMoment, "BEFORE_INSTALL", "BEFORE_START", "AFTER_STARTED")
		if s.ExecutionFailStrategy == "FAILED_BLOCKED" {
			v.Addf("executionFailStrategy", `is "FAILED_BLOCKED", as older documents have it; the service spells it FAILED_BLOCK`)
		} else {
			needOneOf(v, "executionFailStrategy", s.ExecutionFailStrategy, "FAILED_CONTINUE", "FAILED_BLOCK")
		}
		v.Required("nodeSelector", s.NodeSelector != nil)
		if s.NodeSelector != nil {
			s.NodeSelector.check(v.At("nodeSelector"))
		}
	}
}

func (s *NodeSelector) check(v check.V) {
	v.Required("nodeSelectType", s.NodeSelectType != "")
	checkScope(v, "nodeSelectType", s.NodeSelectType, "CLUSTER", "NODE_GROUP", "NODE")
	v.Required("nodeNames", len(s.NodeNames) > 0 || s.NodeSelectType != "NODE")
	v.MaxItems("nodeGroupTypes", len(s.NodeGroupTypes), 10)
	for i, t := range s.NodeGroupTypes {
		checkGroupType(v.Index("nodeGroupTypes", i), "", t)
	}
}

// normal is the script as it is sent and compared.
func (s BootstrapScript) normal() BootstrapScript {
	old := shape.Value(s.NodeSelector)
	s.Priority, s.NodeSelector = nil, &NodeSelector{
		NodeSelectType: old.NodeSelectType,
		NodeNames:      sortedSet(old.NodeNames),
		NodeGroupIDs:   sortedSet(old.NodeGroupIDs, old.NodeGroupID),
		NodeGroupNames: sortedSet(old.NodeGroupNames, old.NodeGroupName),
		NodeGroupTypes: sortedSet(old.NodeGroupTypes),
	}
	return s
}

func sortedSet[T ~string](names []T, more ...T) []T {
	return slices.Compact(slices.Sorted(slices.Values(named(slices.Concat(names, more)))))
}

// params always holds the arguments, so that an update can clear them.
func (s BootstrapScript) params() alibaba.Params {
	p := params(new(s.normal()))
	p["ScriptArgs"] = s.ScriptArgs
	return p
}

// same lets the service add the IDs of groups that were selected by name, and
// the other way round.
func (s BootstrapScript) same(have BootstrapScript) bool {
	want, have := s.normal(), have.normal()
	w, h := want.NodeSelector, have.NodeSelector
	if w.NodeSelectType == "NODE_GROUP" && w.NodeGroupIDs == nil && !slices.Equal(w.NodeGroupTypes, h.NodeGroupTypes) {
		return false
	}
	return apply.Matches(want, have) && want.ScriptArgs == have.ScriptArgs
}

// text leaves out the arguments, which often hold keys.
func (s BootstrapScript) text() string {
	if s = s.normal(); s.ScriptArgs != "" {
		s.ScriptArgs = clusterkit.Secret{}.String()
	}
	return apply.Text(s)
}

const bootstrap = "BOOTSTRAP"

type wireScript struct {
	BootstrapScript
	ScriptID string
}

func (w wireScript) key() string { return w.ScriptID }

func (c *Client) readScripts(ctx context.Context, clusterID string) ([]wireScript, error) {
	return list[wireScript](ctx, c, "ListScripts", clusterID, alibaba.Params{"ScriptType": bootstrap})
}

// diffScripts keeps the scripts that are already in the order of want's first
// ones. No call moves a script, so the others are deleted and the rest of want
// is appended, in one call.
func (c *Client) diffScripts(run *apply.Run, want []BootstrapScript, live *liveCluster) apply.Diff {
	if want == nil {
		return nil
	}
	clusterID, kept := live.wire.ClusterID, 0
	const create = "CreateScript"
	changed := func(name, from, to, step string, send func(context.Context) (apply.Receipt, error)) apply.Diff {
		change := clusterkit.Change{Field: "bootstrapScripts[" + name + "]", From: from, To: to, Effect: newNodes}
		return apply.Changed(change, apply.Step{Name: step, Send: send})
	}
	var diff apply.Diff
	for _, have := range live.scripts {
		query := alibaba.Params{"ScriptType": bootstrap, "ScriptId": have.ScriptID}
		if kept < len(want) && have.ScriptName == want[kept].ScriptName {
			if s := want[kept]; !s.same(have.BootstrapScript) {
				diff = append(diff, changed(s.ScriptName, have.text(), s.text(), "UpdateScript "+have.ScriptID, func(ctx context.Context) (apply.Receipt, error) {
					query["Script"] = alibaba.JSON{Value: s.params()}
					return c.set(ctx, "UpdateScript", clusterID, query)
				})...)
			}
			kept++
			continue
		}
		step := "DeleteScript " + have.ScriptID
		if run.Tried(create) { // nothing would bring it back, so this ends as a change that does not show
			step = create
		}
		diff = append(diff, changed(have.ScriptName, have.text(), "", step, func(ctx context.Context) (apply.Receipt, error) {
			// The answer to a second one is unconfirmed.
			return c.once(ctx, "DeleteScript", clusterID, query)
		})...)
	}
	for _, s := range want[kept:] {
		diff = append(diff, changed(s.ScriptName, "", s.text(), create, func(ctx context.Context) (apply.Receipt, error) {
			return c.once(ctx, create, clusterID, alibaba.Params{"ScriptType": bootstrap, "Scripts": shape.Map(want[kept:], BootstrapScript.params)})
		})...)
	}
	return diff
}
