package cce

import (
	"context"
	"errors"
	"strings"

	"github.com/clusterkit/clusterkit"
	"github.com/clusterkit/clusterkit/internal/apply"
	"github.com/clusterkit/clusterkit/internal/check"
)

const (
	attachKind = "nodeattach"
	removeNode = "RemoveNode"
)

func (c *Client) attaches() apply.Kind[NodeAttach, *wireNode] {
	return apply.Kind[NodeAttach, *wireNode]{
		Engine: c.engine,
		Name:   attachKind,
		Rules:  inRegion(c, (*NodeAttach).check, func(a *NodeAttach) string { return a.Region }),
		Locate: func(a *NodeAttach) (string, string) { return a.ClusterID, a.ServerID },
		Merge:  mergeAttaches,
		Find: func(ctx context.Context, _ *apply.Run, want *NodeAttach) (*wireNode, error) {
			return c.readNodeOnServer(ctx, want.ClusterID, want.ServerID)
		},
		Get:      c.watchAttached,
		Describe: func(w *wireNode) (string, *NodeAttach) { return w.id(), w.attachSpec("") },
		Send: func(ctx context.Context, run *apply.Run, want *NodeAttach) (apply.Receipt, error) {
			return c.install(ctx, run, want, "")
		},
		Diff:  c.diffAttach,
		State: nodeState,
		Verify: func(ctx context.Context, run *apply.Run, w *wireNode) (apply.State, error) {
			state, err := verifyNode(ctx, run, w)
			if state.Settled { // no sooner, as the token must fit the ID that the caller gave
				run.SetID(w.id())
			}
			return state, err
		},
		Task:   c.followJob,
		Glance: c.glanceAtNode,
	}
}

// watchAttached follows the server, since a reset may give its node a new ID.
func (c *Client) watchAttached(ctx context.Context, run *apply.Run, _ *NodeAttach) (*wireNode, error) {
	w, err := c.watchNode(ctx, run)
	if server := run.Note("server"); errors.Is(err, clusterkit.ErrNotFound) && server != "" && run.Tried(resetNode) {
		return c.readNodeOnServer(ctx, run.Target().Cluster, server)
	}
	return w, err
}

func attachFields() apply.Table[NodeAttach] {
	type row = apply.Field[NodeAttach]
	fields := apply.Table[NodeAttach]{
		{Path: "clusterId", Seen: apply.NotState},
		{Path: "region", Seen: apply.NotState},
		{Path: "serverId", Effect: replaces},
		{Path: "hostnameConfig", Effect: replaces},
		{
			Path: "name", Effect: inPlace, Call: updateNode, Note: renameNote,
			EffectOf: func(_, have *NodeAttach) clusterkit.Effect { return renameEffect(have.HostnameConfig) },
		},
		{Path: "os", Effect: disrupts, Call: resetNode, Same: apply.AnyCase(), Seen: apply.Sometimes, Note: "and when only its version differs"},
		{Path: "runtime", Effect: disrupts, Call: resetNode},
		{Path: "runtimeClass", Effect: disrupts, Call: resetNode, Seen: apply.Sometimes},
		{Path: "storage", Effect: disrupts, Call: resetNode, Same: apply.FilledIn()},
		{Path: "keyPair", Effect: disrupts, Call: resetNode, Seen: apply.Sometimes},
		{Path: "maxPods", Effect: disrupts, Call: resetNode, Seen: apply.Sometimes},
		{Path: "initializedConditions", Effect: disrupts, Call: resetNode, Same: apply.AnyOrder(), Seen: apply.Sometimes},
	}
	for _, path := range []string{"password", "imageId", "systemDiskKmsKeyId", "dockerBaseSize", "lvmConfig", "labels", "taints", "tags", "nicMultiQueue", "nicThreshold", "preinstall", "postinstall"} {
		fields = append(fields, row{Path: path, Effect: disrupts, Call: resetNode, Seen: apply.Never, Hidden: strings.HasSuffix(path, "install")})
	}
	return fields
}

func (c *Client) diffAttach(_ context.Context, run *apply.Run, want *NodeAttach, live *wireNode) (apply.Diff, error) {
	have := live.attachSpec("")
	if live.goesBy(want.Name) {
		have.Name = want.Name
	}
	if !strings.EqualFold(want.OS, have.OS) && osFamily(want.OS) == osFamily(have.OS) {
		have.OS = ""
	}
	step := c.resetStep(run, want, live)
	return attachFields().Diff(want, have,
		apply.Call[NodeAttach]{Name: resetNode, Shows: step.Shows, Send: func(ctx context.Context, _ *NodeAttach) (apply.Receipt, error) {
			if pool := live.poolID(); pool != "" {
				return apply.Receipt{}, apply.NotAllowed("%s: a reset would rebuild it from the template of its pool, %s, and not from the spec; change the pool", run.Target(), pool)
			}
			return step.Send(ctx)
		}},
		apply.Call[NodeAttach]{Name: updateNode, Send: func(ctx context.Context, patch *NodeAttach) (apply.Receipt, error) {
			return c.renameNode(ctx, run.Target().Cluster, live.id(), patch.Name)
		}},
	), nil
}

func (c *Client) resetStep(run *apply.Run, want *NodeAttach, live *wireNode) *apply.Step {
	return &apply.Step{Name: resetNode, Shows: shownByWork(run, live.working()), Send: func(ctx context.Context) (apply.Receipt, error) {
		run.SetNote("server", live.Status.ServerID)
		return c.reset(ctx, run, want, live)
	}}
}

func (c *Client) resetJob(want *NodeAttach) apply.Job {
	return c.attaches().Toward(func(_ context.Context, run *apply.Run, w *wireNode) (*apply.Step, error) {
		if run.Accepted(resetNode) {
			return nil, nil
		}
		if err := check.Parent("serverId", want.ServerID, w.Status.ServerID); err != nil {
			return nil, err
		}
		return c.resetStep(run, want, w), nil
	})
}

// detachArgs keep the password out of the token.
type detachArgs struct {
	KeyPair     string            `json:"keyPair,omitempty"`
	HasPassword bool              `json:"hasPassword,omitempty"`
	Password    clusterkit.Secret `json:"-"`
}

func (c *Client) detachNode() apply.Verb[detachArgs] {
	return apply.Verb[detachArgs]{Kind: attachKind, Name: "delete", Job: func(t apply.Target, a detachArgs) (apply.Job, error) {
		return c.nodeRemoval(removeNode, func(ctx context.Context, w *wireNode) (apply.Receipt, error) {
			if a.HasPassword && a.Password.IsZero() {
				return apply.Receipt{}, check.Invalid("token", "is of a removal that was still queued, and holds no password; make the call again")
			}
			return c.putDetach(ctx, t.Cluster, w, a)
		}), checkTarget(t, "nodeID")
	}}
}
