package emr

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/clusterkit/clusterkit"
	"github.com/clusterkit/clusterkit/internal/alibaba"
	"github.com/clusterkit/clusterkit/internal/engine"
	"github.com/clusterkit/clusterkit/internal/shape"
	"github.com/clusterkit/clusterkit/internal/transport"
)

type wireCluster struct {
	Cluster
	Tags []alibaba.Tag `json:"tags"`

	ClusterID, ClusterState, EmrDefaultRole string
	StateChangeReason                       reason
	CreateTime, ReadyTime, ExpireTime       millis
}

func (w wireCluster) key() string {
	if w.ClusterState == "" {
		return ""
	}
	return w.ClusterID
}

// gone is how the service shows a deleted cluster, which it goes on reporting.
func (w wireCluster) gone() bool {
	return w.ClusterState == ClusterTerminated || w.ClusterState == ClusterTerminatedWithErrors
}

// failure is nil unless the cluster will never run again.
func (w wireCluster) failure() error {
	if w.gone() || slices.Contains([]string{ClusterStartFailed, ClusterTerminating, ClusterTerminateFailed}, w.ClusterState) {
		return w.StateChangeReason.failure("cluster "+w.ClusterID, w.ClusterState)
	}
	return nil
}

// spec is the part of the spec that the cluster's own reply holds.
func (w wireCluster) spec() *Cluster {
	spec := shape.Clone(w.Cluster)
	spec.Tags, spec.SubscriptionConfig = alibaba.UserTags(w.Tags), nil
	if a := spec.NodeAttributes; a != nil {
		a.MasterRootPassword = clusterkit.Secret{}
		if !shape.Value(a.DataDiskEncrypted) {
			a.DataDiskKMSKeyID = ""
		}
		if !shape.Value(a.SystemDiskEncrypted) {
			a.SystemDiskKMSKeyID = ""
		}
	}
	return &spec
}

type clusterReply struct{ Cluster wireCluster }

func (r *clusterReply) Whole() error {
	return transport.Need("the cluster's ID or state", r.Cluster.key() != "")
}

// readEvenGone returns a terminated cluster too.
func (c *Client) readEvenGone(ctx context.Context, id string) (wireCluster, error) {
	var reply clusterReply
	err := c.read(ctx, "GetCluster", id, alibaba.Params{}, &reply)
	return reply.Cluster, err
}

func (c *Client) readCluster(ctx context.Context, id string) (wireCluster, error) {
	w, err := c.readEvenGone(ctx, id)
	if err == nil && w.gone() {
		err = engine.NotFound(engine.ClusterKind, id)
		if w.ClusterState == ClusterTerminatedWithErrors { // it may be one that never started
			err = fmt.Errorf("%w: it is %s (%s)", err, w.ClusterState, w.StateChangeReason.Code)
		}
	}
	return w, err
}

// checkAlive fails for a cluster that is gone, or will never run again.
func (c *Client) checkAlive(ctx context.Context, id string) error {
	w, err := c.readCluster(ctx, id)
	return cmp.Or(err, w.failure())
}

func (c *Client) readClusters(ctx context.Context, filters alibaba.Params) ([]wireCluster, error) {
	return list[wireCluster](ctx, c, "ListClusters", "", filters)
}

func (c *Client) findClusterID(ctx context.Context, name string) (string, error) {
	all, err := c.readClusters(ctx, alibaba.Params{"ClusterName": name})
	if err != nil {
		return "", err
	}
	w, err := engine.Named(engine.ClusterKind, name, slices.DeleteFunc(all, wireCluster.gone),
		func(w wireCluster) (string, string) { return w.ClusterID, w.ClusterName })
	return w.ClusterID, err
}

type clusterCreated struct{ ClusterID, OperationID string }

func (r *clusterCreated) Whole() error { return transport.Need("ClusterId", r.ClusterID != "") }

// runCluster may be repeated, under the operation's client token.
func (c *Client) runCluster(ctx context.Context, _ engine.Scope, want *Cluster, clientToken string) (engine.Receipt, error) {
	applications := shape.Map(want.Applications, func(name string) wireApplication { return wireApplication{name} })
	configs := shape.Map(want.ApplicationConfigs, func(a ApplicationConfig) ApplicationConfig {
		a.ConfigDescription = ""
		return a
	})
	groups := shape.Map(want.NodeGroups, func(g NodeGroup) alibaba.Params { return want.inherit(g).config() })
	var reply clusterCreated
	err := c.api.RPC(ctx, alibaba.RPC{
		Action: "RunCluster", Kind: transport.Repeatable,
		Form: alibaba.Params{
			"ClientToken":        clientToken,
			"ClusterName":        want.ClusterName,
			"Description":        want.Description,
			"ClusterType":        want.ClusterType,
			"ReleaseVersion":     want.ReleaseVersion,
			"DeployMode":         want.DeployMode,
			"SecurityMode":       want.SecurityMode,
			"PaymentType":        want.PaymentType,
			"DeletionProtection": want.DeletionProtection,
			"LogCollectStrategy": want.LogCollectStrategy,
			"ResourceGroupId":    want.ResourceGroupID,
			"SubscriptionConfig": alibaba.JSON{Value: params(want.SubscriptionConfig.paid())},
			"NodeAttributes":     alibaba.JSON{Value: params(want.NodeAttributes)},
			"Tags":               alibaba.JSONList(alibaba.TagList(want.Tags)),
			"Applications":       alibaba.JSONList(applications),
			"ApplicationConfigs": alibaba.JSONList(paramsOfEach(configs)),
			"BootstrapScripts":   alibaba.JSONList(shape.Map(want.BootstrapScripts, BootstrapScript.params)),
			"NodeGroups":         alibaba.JSONList(groups),
		},
	}, &reply)
	return engine.Receipt{ID: reply.ClusterID, Task: reply.OperationID}, err
}

// inherit gives a group that may be Subscription the cluster's order.
func (c *Cluster) inherit(g NodeGroup) NodeGroup {
	if cmp.Or(g.PaymentType, c.PaymentType) == Subscription {
		g.SubscriptionConfig = cmp.Or(g.SubscriptionConfig, c.SubscriptionConfig)
	}
	return g
}

// onResource makes a call of those that name the cluster as a resource.
func (c *Client) onResource(ctx context.Context, action string, query alibaba.Params) error {
	query["ResourceType"] = "cluster"
	return c.api.RPC(ctx, alibaba.RPC{Action: action, Kind: transport.Repeatable, Query: query}, &acknowledgement{})
}

// sendTags removes first, to stay within the limit.
func (c *Client) sendTags(ctx context.Context, clusterID string, want, have map[string]string) error {
	write, remove := alibaba.TagChanges(want, have)
	for keys := range slices.Chunk(remove, 20) {
		if err := c.onResource(ctx, "UntagResources", alibaba.Params{"ResourceIds": only(clusterID), "TagKeys": keys}); err != nil {
			return err
		}
	}
	if len(write) == 0 {
		return nil
	}
	return c.onResource(ctx, tagCluster, alibaba.Params{"ResourceIds": only(clusterID), "Tags": write})
}
