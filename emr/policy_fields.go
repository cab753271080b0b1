package emr

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/clusterkit/clusterkit"
	"github.com/clusterkit/clusterkit/internal/apply"
	"github.com/clusterkit/clusterkit/internal/check"
	"github.com/clusterkit/clusterkit/internal/shape"
)

func policyFields() apply.Table[NodeGroup] {
	const note = "in place unless the maximum is below the size"
	effect := func(want, have *NodeGroup) clusterkit.Effect {
		policy := have.AutoScalingPolicy.after(want.AutoScalingPolicy)
		if _, most := policy.bounds(); policy != nil {
			return apply.ShrinksIfLower(&most, have.NodeCount)
		}
		return inPlace
	}
	return apply.Table[NodeGroup]{
		{Path: "autoScalingPolicy.constraints", Effect: clusterkit.Shrinks, EffectOf: effect, Call: putPolicy, Note: note},
		{Path: "autoScalingPolicy.scalingRules", Effect: clusterkit.Shrinks, EffectOf: effect, Call: putPolicy, Same: apply.With(sameRules), Note: note + "; minAdjustmentValue is unchecked"},
	}
}

// diffPolicy sends the whole policy, since the service replaces it.
func (c *Client) diffPolicy(ctx context.Context, run *apply.Run, prefix string, want *NodeGroup, live *liveGroup) (apply.Diff, error) {
	have := live.spec.AutoScalingPolicy
	policy := have.after(want.AutoScalingPolicy)
	switch {
	case want.AutoScalingPolicy == nil, policy == nil && have == nil && !live.policyDisabled:
		return nil, nil
	case policy == nil:
		return apply.Changed(clusterkit.Change{Field: "autoScalingPolicy", From: cmp.Or(apply.Text(have), "disabled"), Effect: inPlace}, c.policyRemoval(live)), nil
	}
	send := func(ctx context.Context) (apply.Receipt, error) {
		query := params(policy.withStartTimes(have, time.Now()))
		query["NodeGroupId"] = live.id
		return c.set(ctx, putPolicy, live.spec.ClusterID, query)
	}
	put := apply.Call[NodeGroup]{Name: putPolicy, Send: func(ctx context.Context, _ *NodeGroup) (apply.Receipt, error) { return send(ctx) }}
	diff := policyFields().Diff(want, live.spec, put)
	if len(diff) == 0 {
		return unseenMinimums(want, put), nil
	}
	if !run.Wrote() {
		if err := c.checkRulesFit(ctx, live.spec.ClusterID, prefix, want.AutoScalingPolicy); err != nil {
			return nil, err
		}
	}
	if run.Tried(apply.CreateStep) { // the spec asked for both the nodes and the maximum
		for i := range diff {
			diff[i].Effect = inPlace
		}
	}
	step := apply.Step{Name: putPolicy, Send: send}
	if managed := live.managedBy(); managed != nil && policy.on() {
		loss := clusterkit.Change{Field: "managedScalingPolicy", From: apply.Text(managed), To: "ended, for the whole cluster, by this group's rules", Effect: inPlace}
		diff = append(diff, apply.Changed(loss, step)...)
	}
	if live.policyDisabled && !policy.on() {
		diff = append(diff, apply.Changed(clusterkit.Change{Field: "autoScalingPolicy.scalingRules", From: "disabled", To: "none", Effect: inPlace}, step)...)
	}
	return append(diff, unseenMinimums(want, put)...), nil
}

func unseenMinimums(want *NodeGroup, put apply.Call[NodeGroup]) apply.Diff {
	var minimums []string
	for _, r := range want.AutoScalingPolicy.ScalingRules {
		if r.MinAdjustmentValue != nil {
			minimums = append(minimums, r.RuleName+": "+apply.Text(r.MinAdjustmentValue))
		}
	}
	if len(minimums) == 0 {
		return nil
	}
	// A row cannot reach into a list, so the list's is renamed.
	diff := apply.Table[NodeGroup]{{Path: "autoScalingPolicy.scalingRules", Effect: inPlace, Call: putPolicy, Seen: apply.Never}}.Diff(want, &NodeGroup{}, put)
	diff[0].Field, diff[0].To = diff[0].Field+".minAdjustmentValue", strings.Join(minimums, ", ")
	return diff
}

func sameRules(want, have []ScalingRule) bool {
	return slices.EqualFunc(normalRules(want), normalRules(have), func(want, have ScalingRule) bool {
		have.AdjustmentType = cmp.Or(have.AdjustmentType, want.AdjustmentType)
		recurs := func(r ScalingRule) bool { return shape.Value(r.TimeTrigger).RecurrenceType != "" }
		return apply.Matches(want, have) && recurs(want) == recurs(have)
	})
}

// normalRules makes lists that are unset empty, so that dropping one is a difference.
func normalRules(rules []ScalingRule) []ScalingRule {
	rules = shape.Clone(rules)
	slices.SortStableFunc(rules, func(a, b ScalingRule) int { return cmp.Compare(a.RuleName, b.RuleName) })
	for i := range rules {
		r := &rules[i]
		r.MinAdjustmentValue = nil
		if t := r.TimeTrigger; t != nil && r.TriggerType == "TIME_TRIGGER" {
			t.LaunchTime, r.MetricsTrigger = normalTime(t.LaunchTime), nil
		} else if t := r.MetricsTrigger; t != nil {
			t.ConditionLogicOperator, r.TimeTrigger = cmp.Or(t.ConditionLogicOperator, "Or"), nil
			t.TimeConstraints = shape.Map(orEmpty(t.TimeConstraints), func(c TimeConstraint) TimeConstraint {
				return TimeConstraint{normalTime(c.StartTime), normalTime(c.EndTime)}
			})
			t.Conditions = shape.Map(orEmpty(t.Conditions), func(c TriggerCondition) TriggerCondition {
				c.Tags = orEmpty(c.Tags)
				return c
			})
		}
	}
	return rules
}

// normalTime is the same for "6:00", "06:00" and "06:00:00".
func normalTime(text string) string {
	if strings.Index(text, ":") == 1 {
		text = "0" + text
	}
	if strings.Count(text, ":") == 1 {
		text += ":00"
	}
	return text
}

func orEmpty[T any](items []T) []T { return append([]T{}, items...) }

// checkRulesFit refuses new rules that the service would refuse only after the
// nodes have been bought. field is the path of the group, if it has one.
func (c *Client) checkRulesFit(ctx context.Context, clusterID, field string, policy *AutoScalingPolicy) error {
	if !policy.watchesLoad() {
		return nil
	}
	hasYARN, err := c.mayHaveApplication(ctx, clusterID, yarn)
	if err != nil {
		return err
	}
	return c.engine.Enforce(check.Spec(policy, check.Whole, func(p *AutoScalingPolicy, v check.V) {
		p.checkLoadRules(v.At(shape.Join(field, "autoScalingPolicy")), hasYARN)
	}))
}

// checkNewRules is checkRulesFit for a group that is still to be made, and
// that pays as its cluster does unless it says otherwise.
func (c *Client) checkNewRules(ctx context.Context, clusterID, field string, g NodeGroup) error {
	if g.AutoScalingPolicy.on() && g.PaymentType == "" {
		cluster, err := c.readCluster(ctx, clusterID)
		if err != nil && !unreadable(err) {
			return err
		}
		g.PaymentType = cluster.PaymentType
	}
	if err := c.engine.Enforce(check.Spec(&g, check.Create, func(g *NodeGroup, v check.V) { g.checkAutoscales(v.At(field)) })); err != nil {
		return err
	}
	return c.checkRulesFit(ctx, clusterID, field, g.AutoScalingPolicy)
}
