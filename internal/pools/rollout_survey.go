package pools

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/clusterkit/clusterkit"
	"github.com/clusterkit/clusterkit/internal/engine"
	"github.com/clusterkit/clusterkit/internal/shape"
)

// member is one generation with its nodes.
type member struct {
	Pool
	nodes []Node
}

// machines is how many the generation has, by whichever count is the highest.
func (m member) machines() int { return max(len(m.nodes), m.Machines) }

func (m member) takesChanges() bool { return m.Dead == nil }

func (m member) empty() bool { return (m.Size == 0 || m.Dead != nil) && m.machines() == 0 }

func (m member) step(do action, size int) step {
	return step{Do: do, ID: m.ID, Name: m.Name, Size: size}
}

// survey is the generations of a pool at one moment.
type survey struct {
	survivor *member  // nil if it is not listed
	outgoing []member // oldest first
	newest   bool     // the survivor is the newest
}

func (r *rollout[S, L]) survey(ctx context.Context) (v survey, err error) {
	family, err := r.generations(ctx)
	if err != nil {
		return v, err
	}
	shown := []clusterkit.Part{}
	for _, live := range family {
		s := r.scopeOf(r.target.Cluster, live)
		if slices.Contains(r.vars.Deleted, s.ID) {
			continue
		}
		m, err := r.member(ctx, s, live)
		if err != nil {
			return v, err
		}
		if v.newest = m.Name == r.vars.Survivor; v.newest {
			v.survivor = &m
		} else {
			v.outgoing = append(v.outgoing, m)
		}
		shown = append(shown, clusterkit.Part{Kind: r.noun(), Name: m.Name, Status: clusterkit.Status{
			ResourceID: m.ID, State: m.State.Word, Ready: tally(m.nodes)[Ready], Desired: m.Size,
		}})
	}
	r.shown = shown
	return v, nil
}

func (r *rollout[S, L]) generations(ctx context.Context) ([]L, error) {
	if r.want != nil {
		families, err := r.Families(ctx, r.target.Cluster)
		return families[r.target.Name], err
	}
	live, err := r.exact.Get(ctx, engine.Scope{Target: r.target, Detail: true})
	if errors.Is(err, clusterkit.ErrNotFound) {
		return nil, nil
	}
	return []L{live}, err
}

func (r *rollout[S, L]) member(ctx context.Context, s engine.Scope, live L) (m member, err error) {
	if live, err = r.inspect(ctx, s, nil, live); err != nil {
		return m, err
	}
	if m.Pool = r.driver.Pool(live); m.Dead != nil { // it is being deleted, or it is locked
		m.nodes, err = r.driver.Nodes(ctx, s, live)
		return m, engine.UnlessUnreadable(err)
	}
	if m.PoolSummary, err = r.ownSummary(ctx, live); err != nil {
		return m, err
	}
	if m.State, err = r.state(ctx, s, live); err != nil {
		return m, err
	}
	nodes, err := r.driver.Nodes(ctx, s, live)
	removed := shape.Index(r.vars.Removed, func(id string) string { return id })
	m.nodes = shape.Map(nodes, func(n Node) Node {
		if removed[n.ID] != "" { // the list is stale, and must not cost a second removal
			n.Condition = Leaving
		}
		return n
	})
	return m, err
}

func (v survey) all() []member {
	if v.survivor == nil {
		return v.outgoing
	}
	return append(slices.Clone(v.outgoing), *v.survivor)
}

// isGoing reports whether the generation has gone, or is being deleted with all its nodes.
func (v survey) isGoing(id string) bool {
	return id != "" && !slices.ContainsFunc(v.all(), func(m member) bool {
		return m.ID == id && (m.Dead == nil || tally(m.nodes)[Leaving] < len(m.nodes))
	})
}

// room is how many more nodes may exist.
func (v survey) room(b Bounds) int {
	room := b.Size + b.Surge
	for _, m := range v.all() {
		room -= max(m.Size, m.machines())
	}
	return room
}

// atSize reports whether the survivor needs no more steps of a rollout. Once its
// autoscaler is on again, the size is the autoscaler's.
func (v survey) atSize(goal mark) bool {
	s := v.survivor
	return s == nil || s.Autoscaling && goal.autoscaling || s.Size == goal.size && (!v.newest || tally(s.nodes)[Failed] == 0)
}

// spare is how many ready nodes may go.
func (v survey) spare(b Bounds) int {
	spare := b.Unavailable - b.Size
	for _, m := range v.all() {
		spare += tally(m.nodes)[Ready]
	}
	return spare
}

// largestBatch keeps the token, which lists a batch's nodes, small.
const largestBatch = 100

// batch returns the nodes that may go now, all of one generation. The order is
// fixed, so every poll and every process picks the same ones.
func (v survey) batch(b Bounds) (from member, batch []Node) {
	spare := v.spare(b)
	for _, m := range v.all() {
		nodes := slices.SortedFunc(slices.Values(m.nodes), func(a, b Node) int {
			return cmp.Or(cmp.Compare(worth(a), worth(b)), a.CreatedAt.Compare(b.CreatedAt), cmp.Compare(a.ID, b.ID))
		})
		if v.survivor != nil && m.ID == v.survivor.ID { // only what it has beyond the size
			nodes = nodes[:max(0, len(nodes)-b.Size)]
		}
		unready := len(nodes) - tally(nodes)[Ready]
		if batch = wholeUnits(nodes, min(unready+max(spare, 0), largestBatch)); len(batch) > 0 {
			return m, batch
		}
	}
	return from, nil
}

// wholeUnits returns the first n nodes, or more where that would split a unit.
func wholeUnits(nodes []Node, n int) (first []Node) {
	unit := func(n Node) string { return cmp.Or(n.Unit, n.ID) }
	units := shape.Group(nodes, unit)
	for i := 0; i < len(nodes) && len(first) < n; i++ {
		first = append(first, units[unit(nodes[i])]...)
		delete(units, unit(nodes[i]))
	}
	return first
}

// among returns those of one generation's nodes that have these IDs.
func (v survey) among(ids []string) (from member, nodes []Node) {
	wanted := shape.Index(ids, func(id string) string { return id })
	for _, m := range v.all() {
		if nodes = slices.DeleteFunc(slices.Clone(m.nodes), func(n Node) bool { return wanted[n.ID] == "" }); len(nodes) > 0 {
			return m, nodes
		}
	}
	return from, nil
}

func worth(n Node) int {
	if n.Condition == Ready {
		return 1
	}
	return 0
}

// report adds the generations to the progress, as parts.
func (r *rollout[S, L]) report(ctx context.Context, parent *engine.Parent, progress engine.Progress, err error) (engine.Progress, error) {
	if r.shown == nil && err == nil {
		_, _ = r.survey(ctx) // it only fills in the status
	}
	progress.Parts = slices.Clone(r.shown)
	at := slices.IndexFunc(progress.Parts, func(p clusterkit.Part) bool { return p.Name == r.vars.Step.Name })
	if at < 0 && r.vars.Step.Name != "" {
		at, progress.Parts = len(progress.Parts), append(progress.Parts, clusterkit.Part{Kind: r.noun(), Name: r.vars.Step.Name})
	}
	if at >= 0 {
		part := &progress.Parts[at]
		part.Status.ResourceID, part.Err = cmp.Or(part.Status.ResourceID, progress.ResourceID), err
		part.Status.State, part.Status.Message, part.Status.Step, part.Status.TaskID = progress.Word, progress.Message, progress.Step, progress.TaskID
		if r.vars.Step.Do != deletePool {
			part.Status.Ready, part.Status.Desired = cmp.Or(progress.Ready, part.Status.Ready), cmp.Or(progress.Desired, part.Status.Desired)
		}
	}
	goal, _ := parseMark(r.vars.Goal)
	progress.Ready, progress.Desired, progress.ResourceID = 0, goal.size, ""
	for i, part := range progress.Parts {
		progress.Parts[i].Status.Done = progress.Idle
		if part.Name == r.vars.Survivor && part.Status.ResourceID != "" {
			progress.Ready = part.Status.Ready
			parent.SetID(part.Status.ResourceID)
		}
	}
	return progress, err
}
