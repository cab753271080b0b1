package eflo

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/clusterkit/clusterkit"
	"github.com/clusterkit/clusterkit/internal/alibaba"
	"github.com/clusterkit/clusterkit/internal/apply"
	"github.com/clusterkit/clusterkit/internal/shape"
)

const (
	extendCluster = "ExtendCluster"
	shrinkCluster = "ShrinkCluster"
	ignoreFailed  = "IgnoreFailedNodeTasks"

	// A task may wait to run for a while before its nodes show any sign of it.
	taskPatience = 5 * time.Minute
)

// wireMember is a node or a hyper node in a request.
type wireMember struct {
	NodeID          string         `json:"NodeId,omitzero"`
	HyperNodeID     string         `json:"HyperNodeId,omitzero"`
	Hostname        string         `json:",omitzero"`
	LoginPassword   string         `json:",omitzero"`
	ImageID         string         `json:"ImageId,omitzero"`
	VPCID           string         `json:"VpcId,omitzero"`
	VSwitchID       string         `json:"VSwitchId,omitzero"`
	SecurityGroupID string         `json:"SecurityGroupId,omitzero"`
	DataDisk        []wireDataDisk `json:",omitempty"`
}

type wireDataDisk struct {
	Category         string `json:",omitzero"`
	PerformanceLevel string `json:",omitzero"`
	Size             int    `json:",omitzero"`
	DeleteWithNode   *bool  `json:",omitzero"`
	BurstingEnabled  *bool  `json:",omitzero"`
	ProvisionedIOPS  *int   `json:"ProvisionedIops,omitzero"`
}

func (n Node) wire() wireMember {
	return wireMember{
		NodeID: n.NodeID, Hostname: n.Hostname, LoginPassword: n.LoginPassword.Reveal(),
		VPCID: n.VPCID, VSwitchID: n.VSwitchID, SecurityGroupID: n.SecurityGroupID,
		DataDisk: shape.Map(n.DataDisks, func(d DataDisk) wireDataDisk { return wireDataDisk(d) }),
	}
}

func (n Node) password() string { return n.LoginPassword.Reveal() }

// wireRegrouping is a group's part of ExtendCluster or ShrinkCluster.
type wireRegrouping struct {
	NodeGroupID string       `json:"NodeGroupId"`
	ZoneID      string       `json:"ZoneId,omitzero"`
	UserData    string       `json:",omitzero"`
	Nodes       []wireMember `json:",omitempty"`
	HyperNodes  []wireMember `json:",omitempty"`
	*wirePurchase
}

// attachment is some nodes to attach to a group.
type attachment struct {
	to      destination
	zoneID  string
	ids     []string
	among   []Node // those with the IDs, and others that the policies may name
	hyper   bool   // the IDs are those of hyper nodes
	options AttachNodesOptions
}

func (a attachment) nodes() []Node {
	known := shape.Index(a.among, Node.id)
	return shape.Map(a.ids, func(id string) Node { return known[id] })
}

// extension is the ExtendCluster request of an attach or a purchase.
func extension(clusterID string, group wireRegrouping, policies []wirePolicy, o AttachNodesOptions, secrets ...string) alibaba.RPC {
	group.UserData = encodeUserData(o.UserData)
	return alibaba.RPC{Action: extendCluster, Secrets: append(secrets, scriptForms(o.UserData)...), Form: alibaba.Params{
		"ClusterId":          clusterID,
		"NodeGroups":         alibaba.JSONList([]wireRegrouping{group}),
		"IpAllocationPolicy": alibaba.JSONList(policies),
		"VpdSubnets":         alibaba.JSONList(o.VPDSubnets),
		"VSwitchZoneId":      o.VSwitchZoneID,
		ignoreFailed:         o.IgnoreFailedNodeTasks,
	}}
}

func (a attachment) request(clusterID string) alibaba.RPC {
	nodes := a.nodes()
	group := wireRegrouping{NodeGroupID: a.to.groupID, ZoneID: a.zoneID, Nodes: shape.Map(nodes, Node.wire)}
	if a.hyper {
		group.Nodes, group.HyperNodes = nil, shape.Map(group.Nodes, func(m wireMember) wireMember {
			m.NodeID, m.HyperNodeID = "", m.NodeID
			return m
		})
	}
	return extension(clusterID, group, wirePolicies(a.options.IpAllocationPolicies, a.among, nodes), a.options, shape.Map(nodes, Node.password)...)
}

func (c *Client) attachStep(run *apply.Run, a attachment) *apply.Step {
	read := c.readOutsiders
	if a.hyper {
		read = c.readOutsideHyperNodes
	}
	send := func(ctx context.Context) (apply.Receipt, error) {
		if err := c.requireIdle(ctx, run, ""); err != nil {
			return apply.Receipt{}, err
		}
		nodes, err := read(ctx, a.ids)
		if err = cmp.Or(err, a.to.admit(run, nodes)); err != nil {
			return apply.Receipt{}, err
		}
		return c.startTask(ctx, a.request(run.ClusterID()))
	}
	return &apply.Step{Name: extendCluster, Send: send, Shows: c.adoptTask(run, attachTask, a.ids, ""), Patience: taskPatience}
}

// departure names each tray's hyper node in its place, as Lingjun refuses a tray by itself.
func departure(groupID string, nodes []wireNode) wireRegrouping {
	group := wireRegrouping{NodeGroupID: groupID}
	named := map[string]bool{}
	for _, n := range nodes {
		if n.HyperNodeID == "" {
			group.Nodes = append(group.Nodes, wireMember{NodeID: n.NodeID})
		} else if !named[n.HyperNodeID] {
			group.HyperNodes, named[n.HyperNodeID] = append(group.HyperNodes, wireMember{HyperNodeID: n.HyperNodeID}), true
		}
	}
	return group
}

// detachStep detaches nodes of any of the cluster's groups.
func (c *Client) detachStep(run *apply.Run, nodes []wireNode, ignoreFailures bool) *apply.Step {
	groups := byGroup(nodes)
	list := shape.Map(slices.Sorted(maps.Keys(groups)), func(id string) wireRegrouping {
		return departure(id, groups[id])
	})
	form := alibaba.Params{"ClusterId": run.ClusterID(), "NodeGroups": alibaba.JSONList(list), ignoreFailed: ignoreFailures}
	return c.nodeStep(run, &nodes[0], shape.Map(nodes, wireNode.key), detachTask, alibaba.RPC{Action: shrinkCluster, Form: form})
}

// refuseTaken keeps a node of another cluster from passing for one that was detached.
func refuseTaken(outsiders []wireNode, err error) error {
	if at := slices.IndexFunc(outsiders, func(n wireNode) bool { return n.ClusterID != "" }); at >= 0 {
		return takenError(&outsiders[at])
	}
	return err
}

func stillThere(n *wireNode) clusterkit.NodeFailure {
	return clusterkit.NodeFailure{ID: n.NodeID, Message: "is still in the group, and " + n.OperatingState}
}

// joinTask keeps a wait that follows no task from ending before the cluster's
// does, if that task is on these nodes: they may read as in use before it is over.
func (c *Client) joinTask(ctx context.Context, run *apply.Run, state apply.State, nodes []wireNode) (apply.State, error) {
	if !state.Settled || len(nodes) == 0 {
		return state, nil
	}
	cluster, err := c.watchCluster(ctx, run)
	if err == nil && !cluster.atRest() && slices.ContainsFunc(nodes, func(n wireNode) bool { return n.TaskID == cluster.TaskID }) {
		state.Settled, state.Message = false, "the cluster is "+cluster.OperatingState
	}
	return state, err
}

// emptyThenDelete is the look of a delete. It detaches the nodes first, as it is
// unconfirmed what becomes of them otherwise.
func (c *Client) emptyThenDelete(ctx context.Context, run *apply.Run, patience time.Duration, call alibaba.RPC) (apply.State, *apply.Step, error) {
	var nodes []wireNode
	if !run.Accepted(call.Action) { // after that the list may be refused
		var groupID string
		if t := run.Target(); t.Kind == groupKind {
			groupID = t.ID
		}
		var err error
		if nodes, err = c.watchNodes(ctx, run, groupID); err != nil {
			return apply.State{}, nil, err
		}
	}
	state := apply.State{Word: first(nodes).OperatingState, Ready: len(nodes), Settled: true}
	switch {
	case slices.ContainsFunc(nodes, func(n wireNode) bool { return n.OperatingState == NodeCutting }):
		return apply.State{Word: NodeCutting, Ready: len(nodes)}, nil, nil
	case len(nodes) > 0 && run.Accepted(shrinkCluster):
		return awaitOrFail(run, state, skipped(shrinkCluster, blameAll(run, nil, nodes)))
	case len(nodes) > 0:
		return state, c.detachStep(run, nodes, false), nil
	}
	return state, &apply.Step{Name: call.Action, Patience: patience, Send: func(ctx context.Context) (apply.Receipt, error) {
		if err := c.requireIdle(ctx, run, ""); err != nil {
			return apply.Receipt{}, err
		}
		err := c.repeatable(ctx, call)
		// A second attempt may be refused because the first worked.
		if mayBeAbsent(err) && errors.Is(c.confirmGone(ctx, run.Target()), clusterkit.ErrNotFound) {
			err = nil
		}
		return apply.Receipt{}, err
	}}, nil
}

// blameAll names the nodes that are left in the group or cluster being deleted.
func blameAll(run *apply.Run, _ *wireTask, nodes []wireNode) []clusterkit.NodeFailure {
	if t := run.Target(); t.Kind == groupKind {
		nodes = byGroup(nodes)[t.ID]
	}
	return shape.Map(nodes, func(n wireNode) clusterkit.NodeFailure { return stillThere(&n) })
}
