package clusterkit

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// An action is what a plan does to one resource. The later ones are graver.
type action int

const (
	keeps action = iota
	updates
	creates
	replaces
	deletes
)

func (p Plan) action() action {
	switch {
	case p.Delete:
		return deletes
	case p.Create:
		return creates
	case p.replaceable() && p.has(NeedsReplacement):
		return replaces
	case len(p.Changes) > 0:
		return updates
	}
	return keeps
}

func (p Plan) has(effect Effect) bool {
	return slices.ContainsFunc(p.Changes, func(c Change) bool { return c.Effect == effect })
}

// String gives the plan for people to read: a heading for each resource, a
// line for each field, and a last line that counts the work and names the
// options that it needs. Lists and maps show only the items that differ. A
// part with nothing to report is left out. The wording may change.
func (p Plan) String() string {
	var lines []string
	for i, part := range p.flatten() {
		details := part.details()
		switch {
		case !part.acts() && !part.Empty(): // a topology, whose parts do the work
			if subject := part.subject(); subject != "" {
				lines = append(lines, subject+part.idSuffix())
			}
		case i == 0 || part.acts() || len(details) > 0:
			lines = append(lines, part.heading())
		}
		lines = append(lines, details...)
	}
	// A plan without a Kind was stored before plans had one, or made by hand.
	if !p.Empty() && (p.Kind != "" || len(p.Parts) > 0) {
		lines = append(lines, p.summary())
	}
	return strings.Join(lines, "\n")
}

func (p Plan) heading() string {
	subject := p.subject() + p.idSuffix()
	if p.action() == keeps {
		return joinSet(" to ", "no changes", subject)
	}
	verbs := [...]string{updates: "update", creates: "create", replaces: "replace", deletes: "delete"}
	return joinSet(" ", verbs[p.action()], subject)
}

func (p Plan) idSuffix() string {
	if p.Name == "" || p.ResourceID == "" {
		return ""
	}
	return " (" + p.ResourceID + ")"
}

func (p Plan) details() []string {
	var lines []string
	add := func(format string, args ...any) { lines = append(lines, "  "+fmt.Sprintf(format, args...)) }
	for _, c := range p.Fields {
		add("+ %s: %s", oneLine(c.Field), oneLine(c.To))
	}
	for _, c := range p.Changes {
		from, to := differingItems(c.From, c.To)
		add("~ %s: %s -> %s (%s)", oneLine(c.Field), oneLine(from), oneLine(to), c.Effect)
	}
	for _, c := range p.Unchecked {
		add("? %s: %s (unchecked: the service does not report it)", oneLine(c.Field), oneLine(c.To))
	}
	if len(p.Outdated) > 0 {
		const named = 10
		nodes := strings.Join(p.Outdated[:min(len(p.Outdated), named)], ", ")
		if more := len(p.Outdated) - named; more > 0 {
			nodes += fmt.Sprintf(" and %d more", more)
		}
		add("! outdated nodes: %s (Rollout.Outdated replaces them)", oneLine(nodes))
	}
	for _, warning := range p.Warnings {
		add("! %s", oneLine(warning))
	}
	return lines
}

func (p Plan) summary() string {
	parts := p.flatten()

	// An upgrade over several versions has a part for each step of a resource.
	gravest := map[string]action{}
	for _, part := range parts {
		resource := part.subject() + part.idSuffix()
		gravest[resource] = max(gravest[resource], part.action())
	}
	var count [deletes + 1]int
	for _, a := range gravest {
		count[a]++
	}
	text := fmt.Sprintf("%d to create, %d to change, %d to replace, %d to delete",
		count[creates], count[updates], count[replaces], count[deletes])

	var needs []string
	need := func(option string, needed func(Plan) bool) {
		if slices.ContainsFunc(parts, needed) {
			needs = append(needs, option)
		}
	}
	need("AllowShrink", func(part Plan) bool { return part.Delete || part.has(Shrinks) })
	need("AllowDisruption", func(part Plan) bool { return part.has(Disrupts) })
	need("AllowReplacement", func(part Plan) bool { return part.replaceable() && part.has(NeedsReplacement) })
	if len(needs) > 0 {
		text += "; needs " + strings.Join(needs, ", ")
	}
	for _, part := range parts {
		if !part.replaceable() && part.has(NeedsReplacement) {
			return text + "; cannot be applied, as " + cmp.Or(part.subject(), "the resource") + " cannot be replaced"
		}
	}
	return text
}

func oneLine(value string) string {
	if strings.ContainsFunc(value, unicode.IsControl) {
		return strconv.Quote(value)
	}
	return cmp.Or(value, "(none)")
}
