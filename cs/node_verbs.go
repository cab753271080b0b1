package cs

import (
	"context"
	"net/http"
	"slices"

	"github.com/clusterkit/clusterkit"
	"github.com/clusterkit/clusterkit/internal/alibaba"
	"github.com/clusterkit/clusterkit/internal/apply"
	"github.com/clusterkit/clusterkit/internal/check"
	"github.com/clusterkit/clusterkit/internal/shape"
)

type attachArgs struct {
	Nodes    []string          `json:"nodes"`
	Format   bool              `json:"format,omitempty"`
	Rename   bool              `json:"rename,omitempty"`
	Password clusterkit.Secret `json:"-"`
}

func (c *Client) attachInstances() apply.Verb[attachArgs] {
	return apply.Verb[attachArgs]{Kind: poolKind, Name: "attach", NeedsCaller: true, Job: func(_ apply.Target, a attachArgs) (apply.Job, error) {
		job := c.poolsOver(a.Nodes).Toward(func(ctx context.Context, run *apply.Run, w *wirePool) (*apply.Step, error) {
			if run.Accepted(attach) {
				return nil, nil
			}
			nodes, err := c.poolNodes(ctx, w)
			missing := absent(a.Nodes, nodes)
			if err != nil || len(missing) == 0 {
				return nil, err
			}
			if !run.Wrote() {
				err = c.refuseStrangers(ctx, w, "instanceIDs", missing)
			}
			return &apply.Step{Name: attach, Send: func(ctx context.Context) (apply.Receipt, error) {
				return c.postAttach(ctx, w, attachBody{missing, &a.Format, new(!a.Rename), a.Password.Reveal()})
			}}, err
		})
		return job, check.Args(func(v check.V) {
			checkInstances(v, "instanceIDs", a.Nodes)
			alibaba.CheckPassword(v, "Password", a.Password)
		})
	}}
}

type attachBody struct {
	Instances []string `ack:"instances"`
	Format    *bool    `ack:"format_disk"`
	KeepName  *bool    `ack:"keep_instance_name"`
	Password  string   `ack:"password"`
}

func (c *Client) postAttach(ctx context.Context, w *wirePool, body attachBody) (apply.Receipt, error) {
	return c.start(ctx, alibaba.ROA{Action: attach, Method: http.MethodPost, Path: poolPath(w.ClusterID, w.ID, "attach"), Body: body, Secrets: []string{body.Password}})
}

// refuseStrangers refuses instances that are nodes of another pool.
func (c *Client) refuseStrangers(ctx context.Context, w *wirePool, field string, ids []string) error {
	if len(ids) == 0 {
		return nil
	}
	nodes, err := c.readNodes(ctx, w.ClusterID, ListNodesOptions{NodeIDs: ids})
	for _, n := range nodes {
		if n.PoolID != w.ID && slices.Contains(ids, n.ID) {
			return check.Invalid(field, "holds %s, which is a node of another pool", n.ID)
		}
	}
	return err
}

// removalBatch keeps the IDs, which go in the URL, under 4 KB.
const removalBatch = 100

type removeArgs struct {
	Nodes     []string `json:"nodes"`
	SkipDrain bool     `json:"skipDrain,omitempty"`
	Keep      bool     `json:"keep,omitempty"`
}

func (c *Client) removeNodes() apply.Verb[removeArgs] {
	return apply.Verb[removeArgs]{Kind: poolKind, Name: "removeNodes", Job: func(_ apply.Target, a removeArgs) (apply.Job, error) {
		kind := c.pools()
		kind.Verify = nil // nothing is asked of the other nodes, which may be broken too
		job := kind.Toward(func(ctx context.Context, run *apply.Run, w *wirePool) (*apply.Step, error) {
			return c.nextRemoval(ctx, run, w, a)
		})
		return job, check.Args(func(v check.V) { v.NeedIDs("nodeIDs", a.Nodes) })
	}}
}

func (c *Client) nextRemoval(ctx context.Context, run *apply.Run, w *wirePool, a removeArgs) (*apply.Step, error) {
	nodes, err := c.poolNodes(ctx, w)
	if err == nil && !run.Wrote() {
		err = c.refuseStrangers(ctx, w, "nodeIDs", absent(a.Nodes, nodes))
	}
	if err != nil {
		return nil, err
	}
	for batch := range slices.Chunk(a.Nodes, removalBatch) {
		// An instance that never registered is in the pool's count but not in the
		// list. While there are such, one that is not listed may not be gone.
		left := batch
		if w.Status.Total <= len(nodes) || run.Accepted(removalStep(batch[0])) {
			gone := absent(batch, nodes)
			left = slices.DeleteFunc(slices.Clone(batch), func(id string) bool { return slices.Contains(gone, id) })
		}
		if len(left) > 0 {
			return c.removal(w, batch[0], removeArgs{Nodes: left, SkipDrain: a.SkipDrain, Keep: a.Keep}), nil
		}
	}
	return nil, nil
}

func removalStep(first string) string { return remove + " from " + first }

// removal is never repeated, as each call may lower the size.
func (c *Client) removal(w *wirePool, first string, a removeArgs) *apply.Step {
	return &apply.Step{Name: removalStep(first), Send: func(ctx context.Context) (apply.Receipt, error) {
		return c.start(ctx, alibaba.ROA{
			Action: remove, Method: http.MethodDelete, Path: poolPath(w.ClusterID, w.ID, "nodes"),
			Query: alibaba.Params{"instance_ids": alibaba.JSON{Value: a.Nodes}, "drain_node": !a.SkipDrain, "release_node": !a.Keep},
		})
	}}
}

type repairArgs struct {
	Nodes      []string          `json:"nodes"`
	Operations []RepairOperation `json:"operations,omitempty"`
}

func (c *Client) repairNodes() apply.Verb[repairArgs] {
	return apply.Verb[repairArgs]{Kind: poolKind, Name: "repair", Job: func(_ apply.Target, a repairArgs) (apply.Job, error) {
		job := c.poolsOver(a.Nodes).Toward(func(ctx context.Context, run *apply.Run, w *wirePool) (_ *apply.Step, err error) {
			if run.Accepted(repair) {
				return nil, nil
			}
			var body struct {
				Nodes      []string          `ack:"nodes"`
				Operations []RepairOperation `ack:"operations"`
			}
			if body.Operations = append(body.Operations, a.Operations...); !run.Tried(repair) {
				if body.Nodes, err = c.nodeNames(ctx, w, "nodeIDs", a.Nodes); err != nil {
					return nil, err
				}
			}
			request := alibaba.ROA{Action: repair, Method: http.MethodPost, Path: poolPath(w.ClusterID, w.ID, "repair"), Body: body}
			return c.tracelessStep(run, repairTasks, request), c.noteAtFirstLook(ctx, run, repairTasks)
		})
		return job, check.Args(func(v check.V) {
			v.NeedIDs("nodeIDs", a.Nodes) // to ACK, none means every node
			for i, op := range a.Operations {
				v.Index("Operations", i).Required("ID", op.ID != "")
			}
		})
	}}
}

// nodeNames returns the names by which an upgrade or a repair knows the instances.
func (c *Client) nodeNames(ctx context.Context, w *wirePool, field string, ids []string) ([]string, error) {
	if ids == nil {
		return nil, nil
	}
	nodes, err := c.poolNodes(ctx, w)
	if err != nil {
		return nil, err
	}
	listed := shape.Index(nodes, nodeID)
	names := shape.Map(ids, func(id string) string { return listed[id].Name })
	if at := slices.Index(names, ""); at >= 0 {
		return nil, check.Invalid(field, "holds %s, which is no registered node of this pool", ids[at])
	}
	return names, nil
}

func (c *Client) refuseUnknownNames(ctx context.Context, w *wirePool, field string, names []string) error {
	if names == nil {
		return nil
	}
	nodes, err := c.poolNodes(ctx, w)
	if err != nil {
		return err
	}
	listed := shape.Index(nodes, nodeName)
	for _, name := range names {
		if _, ok := listed[name]; !ok {
			return check.Invalid(field, "holds %s, which is the name of no registered node of this pool", name)
		}
	}
	return nil
}
