package eflo

import (
	"cmp"
	"context"

	"github.com/clusterkit/clusterkit/internal/alibaba"
	"github.com/clusterkit/clusterkit/internal/apply"
	"github.com/clusterkit/clusterkit/internal/check"
	"github.com/clusterkit/clusterkit/internal/shape"
)

type nodeArgs struct {
	IDs          []string `json:"nodes"`
	IgnoreFailed bool     `json:"ignoreFailed,omitempty"`
}

type attachArgs struct {
	IDs     []string           `json:"ids"`
	Nodes   []Node             `json:"-"`
	Options AttachNodesOptions `json:"-"`
}

func (a *attachArgs) check(v check.V) {
	if len(a.Nodes) == 0 {
		v.Hardf("nodes", "is empty; must name at least one")
	}
	checkNodes(v, a.Nodes)
	checkDistinct(v, "nodes", a.Nodes)
	a.Options.check(v, a.Nodes)
}

func (c *Client) attachNodes() apply.Verb[attachArgs] {
	return apply.Verb[attachArgs]{Kind: groupKind, Name: "attach", NeedsCaller: true, Job: func(t apply.Target, a attachArgs) (apply.Job, error) {
		return c.nodeJob(t, c.attaching(t, a, false))
	}}
}

func (c *Client) attaching(t apply.Target, a attachArgs, hyper bool) nodeWork {
	only := func(ids []string) attachment {
		return attachment{to: destination{groupID: t.ID}, ids: ids, among: a.Nodes, options: a.Options, hyper: hyper}
	}
	return nodeWork{
		call: extendCluster, ids: a.IDs, groupID: t.ID, admit: admitTo(t.ID),
		gap: func(_ string, n *wireNode) string { return memberGap(n, t.ID) },
		vet: func(ctx context.Context, due []string, _ map[string]*wireNode) error {
			return c.checkGroupLogin(ctx, t.Cluster, t.ID, only(due).nodes(), false)
		},
		step: func(run *apply.Run, due []string, _ map[string]*wireNode) *apply.Step {
			return c.attachStep(run, only(due))
		},
	}
}

func (c *Client) removeNodes() apply.Verb[nodeArgs] {
	return apply.Verb[nodeArgs]{Kind: groupKind, Name: "removeNodes", Job: func(t apply.Target, a nodeArgs) (apply.Job, error) {
		work := c.removal(t, a.IDs)
		work.absent = func(ctx context.Context, ids []string) error { return refuseTaken(c.readOutsiders(ctx, ids)) }
		return c.nodeJob(t, work)
	}}
}

// removal detaches nodes or hyper nodes. Those that go are often the broken ones, in whatever state.
func (c *Client) removal(t apply.Target, ids []string) nodeWork {
	return nodeWork{
		call: shrinkCluster, ids: ids, groupID: t.ID, anyState: true,
		admit: func(id string, n *wireNode) error {
			if n != nil && n.isTray() {
				return trayError(n, "RemoveHyperNodes")
			}
			return admitTo(t.ID)(id, n)
		},
		moving: func(n *wireNode) bool { return n.OperatingState == NodeCutting },
		gap: func(_ string, n *wireNode) string {
			if n == nil || n.NodeGroupID != t.ID {
				return ""
			}
			return stillThere(n).Message
		},
		step: func(run *apply.Run, due []string, nodes map[string]*wireNode) *apply.Step {
			return c.detachStep(run, shape.Map(due, func(id string) wireNode { return *nodes[id] }), false)
		},
	}
}

func (c *Client) rebootNodes() apply.Verb[nodeArgs] {
	const call = "RebootNodes"
	return apply.Verb[nodeArgs]{Kind: nodeKind, Name: "reboot", Job: func(t apply.Target, a nodeArgs) (apply.Job, error) {
		return c.nodeJob(t, nodeWork{
			call: call, ids: a.IDs, always: true,
			gap: func(_ string, n *wireNode) string { return stateGap(n, NodeUsing) },
			step: func(run *apply.Run, due []string, nodes map[string]*wireNode) *apply.Step {
				form := alibaba.Params{"ClusterId": t.Cluster, "Nodes": alibaba.JSONList(due), ignoreFailed: a.IgnoreFailed}
				return c.nodeStep(run, nodes[due[0]], due, rebootTask, alibaba.RPC{Action: call, Form: form})
			},
		})
	}}
}

func (c *Client) stopNodes() apply.Verb[nodeArgs] {
	const call = "StopNodes"
	return apply.Verb[nodeArgs]{Kind: nodeKind, Name: "stop", Job: func(t apply.Target, a nodeArgs) (apply.Job, error) {
		return c.nodeJob(t, nodeWork{
			call: call, ids: a.IDs,
			gap: func(_ string, n *wireNode) string {
				if n != nil && (n.condition() == poweredOff || n.OperatingState == NodeSuspended) { // a stop may end in either word
					return ""
				}
				return stateGap(n, NodeShutdown)
			},
			admit: func(id string, n *wireNode) error {
				if n != nil && n.condition() == suspended {
					return suspendedError(n)
				}
				return admitMember(id, n)
			},
			step: func(run *apply.Run, due []string, nodes map[string]*wireNode) *apply.Step {
				form := alibaba.Params{"Nodes": alibaba.JSONList(due), ignoreFailed: a.IgnoreFailed}
				return c.nodeStep(run, nodes[due[0]], due, "", alibaba.RPC{Action: call, Form: form})
			},
		})
	}}
}

type reimageArgs struct {
	IDs     []string            `json:"ids"`
	Images  []string            `json:"images"` // one for each ID
	Nodes   []Reimage           `json:"-"`
	Options ReimageNodesOptions `json:"-"`
}

func (a *reimageArgs) check(v check.V) {
	checkUserData(v, a.Options.UserData)
	for i, n := range a.Nodes {
		alibaba.CheckPassword(v.Item("nodes", i), "loginPassword", n.LoginPassword)
		v.Item("nodes", i).NeedID("nodeId", n.NodeID)
		v.Item("nodes", i).NeedID("imageId", n.ImageID)
	}
	check.Unique(v, "nodes", "hostname", a.Nodes, func(n Reimage) string { return n.Hostname })
}

func (c *Client) reimageNodes() apply.Verb[reimageArgs] {
	const call = "ReimageNodes"
	return apply.Verb[reimageArgs]{Kind: nodeKind, Name: "reimage", NeedsCaller: true, Job: func(t apply.Target, a reimageArgs) (apply.Job, error) {
		if len(a.Images) != len(a.IDs) {
			return apply.Job{}, check.Invalid("token", "is damaged")
		}
		images := make(map[string]string, len(a.IDs))
		for i, id := range a.IDs {
			images[id] = a.Images[i]
		}
		return c.nodeJob(t, nodeWork{
			call: call, ids: a.IDs, always: true,
			gap: func(id string, n *wireNode) string {
				if n != nil && n.ImageID != images[id] {
					return "has the image " + n.ImageID
				}
				return stateGap(n, NodeUsing)
			},
			step: func(run *apply.Run, due []string, nodes map[string]*wireNode) *apply.Step {
				rpc := alibaba.RPC{Action: call, Secrets: scriptForms(a.Options.UserData)}
				list := make([]wireMember, len(a.Nodes))
				for i, n := range a.Nodes {
					// Lingjun requires a hostname.
					hostname := cmp.Or(n.Hostname, shape.Value(nodes[n.NodeID]).Hostname)
					list[i] = wireMember{NodeID: n.NodeID, ImageID: n.ImageID, Hostname: hostname, LoginPassword: n.LoginPassword.Reveal()}
					rpc.Secrets = append(rpc.Secrets, n.LoginPassword.Reveal())
				}
				rpc.Form = alibaba.Params{"ClusterId": t.Cluster, "Nodes": alibaba.JSONList(list), "UserData": encodeUserData(a.Options.UserData), ignoreFailed: a.Options.IgnoreFailedNodeTasks}
				return c.nodeStep(run, nodes[due[0]], due, reimageTask, rpc)
			},
		})
	}}
}
