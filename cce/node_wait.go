package cce

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"unicode"

	"github.com/clusterkit/clusterkit"
	"github.com/clusterkit/clusterkit/internal/apply"
	"github.com/clusterkit/clusterkit/internal/check"
	"github.com/clusterkit/clusterkit/internal/shape"
	"github.com/clusterkit/clusterkit/internal/wait"
)

const nodeKind = "node"

func (w *wireNode) active() bool { return w.Status.Phase == "Active" }

func (w *wireNode) failed() bool {
	return w.Status.Phase == phaseError || w.Status.Phase == "RepairFailed"
}

// working is false for an "Abnormal" node, which may recover, but which no one is working on.
func (w *wireNode) working() bool { return !w.active() && !w.failed() && w.Status.Phase != "Abnormal" }

func countActive(nodes []*wireNode) (n int) {
	for _, w := range nodes {
		if w.active() {
			n++
		}
	}
	return n
}

func failedNodes(nodes []*wireNode) (failed []clusterkit.NodeFailure) {
	for _, w := range nodes {
		if w.failed() {
			failed = append(failed, clusterkit.NodeFailure{ID: w.id(), Message: w.Status.Phase})
		}
	}
	return failed
}

func (w *wireNode) progress() apply.State {
	return apply.State{Word: w.Status.Phase, Settled: !w.working(), Ready: countActive([]*wireNode{w}), Desired: 1}
}

func nodeState(_ context.Context, _ *apply.Run, w *wireNode) (apply.State, error) {
	if w.Status.Phase == phaseLeaving {
		return w.progress(), apply.Failed(phaseLeaving, "the node is being deleted")
	}
	return w.progress(), nil
}

func verifyNode(_ context.Context, _ *apply.Run, w *wireNode) (apply.State, error) {
	state := w.progress()
	if state.Settled = w.active(); w.failed() {
		return state, &clusterkit.OperationError{ResourceID: w.id(), Code: state.Word, Message: "the node has failed", Nodes: failedNodes([]*wireNode{w})}
	}
	return state, nil
}

func (c *Client) nodesByID(clusterID string) func(context.Context) (map[string]*wireNode, error) {
	return func(ctx context.Context) (map[string]*wireNode, error) {
		all, err := c.readNodes(ctx, clusterID)
		return shape.Index(all, (*wireNode).id), err
	}
}

func (c *Client) watchNodes(ctx context.Context, run *apply.Run) (map[string]*wireNode, error) {
	return wait.Share(ctx, run.Visit(), "nodes", c.nodesByID(run.ClusterID()))
}

func (c *Client) watchNode(ctx context.Context, run *apply.Run) (*wireNode, error) {
	t := run.Target()
	return wait.Source[*wireNode]{
		Topic: "nodes",
		Own:   func(ctx context.Context) (*wireNode, error) { return c.readNode(ctx, t.Cluster, t.ID) },
		All:   c.nodesByID(t.Cluster),
	}.Read(ctx, run.Visit(), t.ID)
}

// glanceAtNode spares the waits of one cluster a read of each one's job.
func (c *Client) glanceAtNode(ctx context.Context, run *apply.Run) (apply.State, error) {
	if run.Target().ID == "" {
		return apply.State{Settled: true}, nil
	}
	w, err := c.watchNode(ctx, run)
	if err != nil {
		return apply.State{}, err
	}
	return w.progress(), nil
}

func (c *Client) nodes() apply.Kind[Node, *wireNode] {
	return apply.Kind[Node, *wireNode]{
		Engine:   c.engine,
		Name:     nodeKind,
		Rules:    inRegion(c, (*Node).check, func(n *Node) string { return n.Region }),
		Locate:   func(n *Node) (string, string) { return n.ClusterID, n.Name },
		Get:      func(ctx context.Context, run *apply.Run, _ *Node) (*wireNode, error) { return c.watchNode(ctx, run) },
		Describe: func(w *wireNode) (string, *Node) { return w.id(), w.spec("") },
		Diff: func(_ context.Context, run *apply.Run, want *Node, live *wireNode) (apply.Diff, error) {
			have := live.spec("")
			if live.goesBy(want.Name) {
				have.Name = want.Name
			}
			return nodeFields().Diff(want, have, apply.Call[Node]{Name: updateNode, Send: func(ctx context.Context, patch *Node) (apply.Receipt, error) {
				return c.renameNode(ctx, run.Target().Cluster, live.id(), patch.Name)
			}}), nil
		},
		State:  nodeState,
		Verify: verifyNode,
		Task:   c.followJob,
		Glance: c.glanceAtNode,
	}
}

const renameNote = `needs replacement under the hostname type "cceNodeName"`

func renameEffect(hostname *HostnameConfig) clusterkit.Effect {
	if shape.Value(hostname).Type == nameFromNode {
		return replaces
	}
	return inPlace
}

func nodeFields() apply.Table[Node] {
	fields := apply.Table[Node]{
		{Path: "clusterId", Seen: apply.NotState},
		{Path: "region", Seen: apply.NotState},
		{
			Path: "name", Effect: inPlace, Call: updateNode, Note: renameNote,
			EffectOf: func(_, have *Node) clusterkit.Effect { return renameEffect(have.HostnameConfig) },
		},
		{Path: "flavorId", Effect: replaces},
		{Path: "availabilityZone", Effect: replaces, Skip: func(want, _ *Node) bool { return want.AvailabilityZone == randomZone }},
		{Path: "os", Effect: replaces, Same: apply.By(osFamily), Note: "another version of the same OS is no change"},
		{Path: "rootVolume", Effect: replaces, Same: apply.With(sameVolume)},
		{Path: "dataVolumes", Effect: replaces, Same: apply.With(sameVolumes)},
		{Path: "storage", Effect: replaces, Same: apply.FilledIn(), Seen: apply.Sometimes},
		{Path: "hostnameConfig", Effect: replaces},
	}
	for _, path := range []string{"runtime", "runtimeClass", "keyPair", "subnetId", "extensionNics", "ecsGroupId", "initializedConditions", "enterpriseProjectId", "partition"} {
		fields = append(fields, apply.Field[Node]{Path: path, Effect: replaces, Seen: apply.Sometimes})
	}
	for _, path := range []string{"password", "fixedIp", "eipId", "iptype", "bandwidthSize", "bandwidthChargeMode", "sharetype", "dedicatedHostId", "labels", "taints", "tags", "extendParams"} {
		fields = append(fields, apply.Field[Node]{Path: path, Effect: replaces, Seen: apply.Never, Hidden: path == "extendParams"})
	}
	return append(fields, billingFields[Node]()...)
}

// osFamily drops the version. CCE may swap an OS that the cluster does not
// support for another of its family, so that the two differ for good.
func osFamily(name string) string {
	if at := strings.IndexFunc(name, unicode.IsDigit); at >= 0 {
		name = name[:at]
	}
	return strings.ToLower(strings.TrimSpace(name))
}

// createNodeArgs keep the spec out of the token, which can then follow a
// create but never send one.
type createNodeArgs struct {
	Name    string `json:"name,omitempty"`
	Prepaid bool   `json:"prepaid,omitempty"`
	Spec    *Node  `json:"-"`
}

func (c *Client) createNode() apply.Verb[createNodeArgs] {
	return apply.Verb[createNodeArgs]{Kind: nodeKind, Name: "create", NeedsCaller: true, Job: func(t apply.Target, a createNodeArgs) (apply.Job, error) {
		look := func(ctx context.Context, run *apply.Run) (apply.State, *apply.Step, error) {
			return c.lookAtNewNode(ctx, run, a)
		}
		return apply.Job{Look: look, Task: c.followJob, Glance: c.glanceAtNode}, check.IDs("clusterId", t.Cluster)
	}}
}

func (c *Client) lookAtNewNode(ctx context.Context, run *apply.Run, a createNodeArgs) (apply.State, *apply.Step, error) {
	w, err := c.findNewNode(ctx, run, a.Name)
	switch {
	case err != nil:
		return apply.State{}, nil, err
	case w == nil:
		step := &apply.Step{Name: apply.CreateStep, Send: func(ctx context.Context) (apply.Receipt, error) {
			if a.Spec == nil {
				return apply.Receipt{}, check.Invalid("token", "holds no spec to create the node from")
			}
			return c.postNode(ctx, run, a.Spec)
		}}
		if a.Prepaid {
			step.Patience = orderPatience
		}
		return apply.State{Settled: true, Desired: 1}, step, nil
	case !run.Wrote():
		return apply.State{}, nil, fmt.Errorf("node %q: %w, as %s", a.Name, clusterkit.ErrExists, w.id())
	}
	run.SetID(w.id())
	if state, err := nodeState(ctx, run, w); err != nil {
		return state, nil, err
	}
	state, err := verifyNode(ctx, run, w)
	return state, nil, err
}

// findNewNode returns nil while the node does not show.
func (c *Client) findNewNode(ctx context.Context, run *apply.Run, name string) (*wireNode, error) {
	t := run.Target()
	if t.ID != "" {
		w, err := c.watchNode(ctx, run)
		if errors.Is(err, clusterkit.ErrNotFound) {
			return nil, nil
		}
		return w, err
	}
	if name == "" {
		return nil, nil
	}
	w, err := c.readNodeNamed(ctx, t.Cluster, name)
	if _, refused := errors.AsType[*clusterkit.APIError](err); !refused && errors.Is(err, clusterkit.ErrNotFound) {
		return nil, nil
	}
	return w, err
}

// nodeRemoval is done when the node is gone, by whichever write send makes.
func (c *Client) nodeRemoval(name string, send func(context.Context, *wireNode) (apply.Receipt, error)) apply.Job {
	return c.nodes().Removal(func(ctx context.Context, run *apply.Run, w *wireNode) (apply.State, *apply.Step, error) {
		if leaving, err := c.beingDeleted(ctx, run, w.Status.Phase, w.Status.JobID); leaving {
			return w.progress(), nil, err
		}
		// Eager, since a node that is stuck must still be able to go.
		return w.progress(), &apply.Step{Name: name, Eager: true, Send: func(ctx context.Context) (apply.Receipt, error) { return send(ctx, w) }}, nil
	})
}

func (c *Client) deleteNode() apply.Verb[struct{}] {
	return apply.Verb[struct{}]{Kind: nodeKind, Name: "delete", Job: func(t apply.Target, _ struct{}) (apply.Job, error) {
		return c.nodeRemoval(deleteNode, func(ctx context.Context, w *wireNode) (apply.Receipt, error) {
			if w.Spec.BillingMode != 0 {
				return apply.Receipt{}, prepaidError(nodeKind, t.ID)
			}
			return c.sendNodeDeletion(ctx, t.Cluster, w)
		}), checkTarget(t, "nodeID")
	}}
}
