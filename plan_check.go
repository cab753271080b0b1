package clusterkit

import (
	"fmt"
	"strings"
)

// Check returns the refusal that Ensure would give for this plan under the
// options, or nil. A change that they do not allow is [ErrNotAllowed], which
// names every such change in the plan and its parts. A [Rollout] that
// contradicts itself or the options is [ErrInvalid]. Replacing a pool that
// cannot be replaced has the class that [Plan.Irreplaceable] names.
//
// Check sends nothing, and ignores [Rollout.OlderThan].
func (p Plan) Check(o ApplyOptions) error {
	if err := o.validate(); err != nil {
		return err
	}
	var refusals []string
	for _, part := range p.flatten() {
		if o.AllowReplacement && part.Irreplaceable != "" {
			return fmt.Errorf("%s: %w: %s", part.subject(), classOf(part.Irreplaceable), strings.Join(part.Warnings, "; "))
		}
		if reasons := part.refusals(o); len(reasons) > 0 {
			refusals = append(refusals, joinSet(": ", part.subject(), strings.Join(reasons, "; ")))
		}
	}
	if len(refusals) == 0 {
		return nil
	}
	return fmt.Errorf("%w: %s", ErrNotAllowed, strings.Join(refusals, "; "))
}

func (o ApplyOptions) validate() error {
	var faults []FieldError
	notNegative := func(field string, n int) {
		if n < 0 {
			faults = append(faults, FieldError{field, fmt.Sprintf("is %d; must be at least 0", n)})
		}
	}
	notNegative("Rollout.MaxSurge", o.Rollout.MaxSurge)
	notNegative("Rollout.MaxUnavailable", o.Rollout.MaxUnavailable)
	if o.Rollout.Outdated && !o.AllowReplacement {
		faults = append(faults, FieldError{"Rollout.Outdated", "replaces nodes; set ApplyOptions.AllowReplacement too"})
	}
	if len(faults) == 0 {
		return nil
	}
	return &ValidationError{Fields: faults}
}

// refusals says why the options do not allow the work on the plan's own resource.
func (p Plan) refusals(o ApplyOptions) []string {
	var reasons []string
	if p.Delete && !o.AllowShrink {
		reasons = append(reasons, "would be deleted; set ApplyOptions.AllowShrink")
	}
	for _, c := range p.Changes {
		var reason string
		switch {
		case c.Effect == NeedsReplacement && !p.replaceable():
			reason = "cannot be changed in place; make a new resource and delete this one"
		case c.Effect == NeedsReplacement && !o.AllowReplacement:
			reason = "cannot be changed in place; set ApplyOptions.AllowReplacement to replace the " + p.Kind
		case c.Effect == Shrinks && !o.AllowShrink:
			reason = "removes nodes; set ApplyOptions.AllowShrink"
		case c.Effect == Disrupts && !o.AllowDisruption:
			reason = "is disruptive; set ApplyOptions.AllowDisruption"
		default:
			continue
		}
		from, to := differingItems(c.From, c.To)
		reasons = append(reasons, fmt.Sprintf("%s (%.80q to %.80q) %s", c.Field, from, to, reason))
	}
	return reasons
}

// subject names the resource: by its name, or by its ID if it has none.
func (p Plan) subject() string {
	if p.Name == "" {
		return joinSet(" ", p.Kind, p.ResourceID)
	}
	return joinSet(" ", p.Kind, fmt.Sprintf("%q", p.Name))
}
