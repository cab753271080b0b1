package apply

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/clusterkit/clusterkit"
	"github.com/clusterkit/clusterkit/internal/shape"
)

// Diff is how a resource differs from a spec, in the order in which the
// differences are to be closed. Diffs combine with append and [Diff.Nest].
type Diff []difference

type difference struct {
	clusterkit.Change
	unchecked   bool
	afterCreate bool
	path        string // in its table
	call        string // the step's name; empty if nothing can change it
	bind        func(paths []string) Step
}

// Changed is a difference that no Table row can express, such as a member of
// a set. Changes that share a step's name are closed by one sending of it.
func Changed(c clusterkit.Change, step Step) Diff {
	return Diff{{Change: c, call: step.Name, bind: func([]string) Step { return step }}}
}

// Irreplaceable is a difference that no call can close.
func Irreplaceable(field, from, to string) Diff {
	return Diff{{Change: clusterkit.Change{Field: field, From: from, To: to, Effect: clusterkit.NeedsReplacement}}}
}

// Unchecked is a field that the service does not report, and that only a create sends.
func Unchecked(field, to string, effect clusterkit.Effect) Diff {
	return Diff{{Change: clusterkit.Change{Field: field, To: to, Effect: effect}, unchecked: true}}
}

// Nest returns the diff of a child, such as a cluster's group, with its fields
// and the names of its steps below prefix.
func (d Diff) Nest(prefix string) Diff {
	return shape.Map(d, func(c difference) difference {
		c.Field = shape.Join(prefix, c.Field)
		if c.call != "" {
			c.call = NestedStep(prefix, c.call)
		}
		return c
	})
}

// NestedStep is the name that Nest gives a step, for Run.Accepted and Run.Tried.
func NestedStep(prefix, name string) string { return name + " of " + prefix }

func (d Diff) plan(id string) clusterkit.Plan {
	p := clusterkit.Plan{ResourceID: id}
	for _, c := range d {
		if c.unchecked {
			p.Unchecked = append(p.Unchecked, c.Change)
		} else {
			p.Changes = append(p.Changes, c.Change)
		}
	}
	return p
}

func (d Diff) where(keep func(difference) bool) Diff {
	return slices.DeleteFunc(slices.Clone(d), func(c difference) bool { return !keep(c) })
}

// due returns what is still to be done. An unchecked field is sent once: by an
// Update, or after a create that could not carry it. The token of an Update
// that has succeeded keeps the next from doing its harm again.
func (d Diff) due(run *Run, updating, created bool) Diff {
	return d.where(func(c difference) bool {
		if c.unchecked && run.memo.Repeat && !created && (c.Effect == clusterkit.Disrupts || c.Effect == clusterkit.Shrinks) {
			return false
		}
		return !c.unchecked || c.call != "" && !run.Accepted(c.call) && (updating || created && c.afterCreate)
	})
}

func (c difference) needs(o clusterkit.ApplyOptions) string {
	switch {
	case c.Effect == clusterkit.NeedsReplacement || c.call == "":
		return "cannot be changed in place; make a new resource and delete this one"
	case c.Effect == clusterkit.Shrinks && !o.AllowShrink:
		return "removes nodes; set ApplyOptions.AllowShrink"
	case c.Effect == clusterkit.Disrupts && !o.AllowDisruption:
		return "is disruptive; set ApplyOptions.AllowDisruption"
	}
	return ""
}

// refused leaves out a step that was tried, as that will not be sent again.
func (d Diff) refused(run *Run, o clusterkit.ApplyOptions) Diff {
	return d.where(func(c difference) bool { return c.needs(o) != "" && (c.call == "" || !run.Tried(c.call)) })
}

func (d Diff) permit(run *Run, o clusterkit.ApplyOptions) error {
	reasons := shape.Map(d.refused(run, o), func(c difference) string {
		return fmt.Sprintf("%s (%.80q to %.80q) %s", c.Field, c.From, c.To, c.needs(o))
	})
	if len(reasons) == 0 {
		return nil
	}
	return NotAllowed("%s: %s", run.Target(), strings.Join(reasons, "; "))
}

func (d Diff) fields() []string { return shape.Map(d, func(c difference) string { return c.Field }) }

// step closes the first difference, and the others that the same call closes.
func (d Diff) step() *Step {
	batch := d.where(func(c difference) bool { return c.call == d[0].call })
	rows := batch.where(func(c difference) bool { return c.path != "" }) // a Changed has no row
	step := d[0].bind(shape.Map(rows, func(c difference) string { return c.path }))
	step.Name, step.Fields = d[0].call, batch.fields()
	return &step
}

// Call is a write that changes some fields of a [Table].
type Call[S any] struct {
	Name string
	// Send gets a spec in which only the fields to change are set.
	Send func(ctx context.Context, patch *S) (Receipt, error)
	// Shows and Eager are those of [Step].
	Shows func(context.Context) (*Receipt, error)
	Eager bool
}
