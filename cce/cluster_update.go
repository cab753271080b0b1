package cce

import (
	"cmp"
	"context"
	"maps"
	"net/http"
	"slices"
	"time"

	"github.com/clusterkit/clusterkit/internal/apply"
	"github.com/clusterkit/clusterkit/internal/shape"
	"github.com/clusterkit/clusterkit/internal/transport"
)

const (
	updateCluster    = "UpdateCluster"
	tagCluster       = "BatchCreateClusterTags"
	resizeCluster    = "ResizeCluster"
	hibernateCluster = "HibernateCluster"
	wakeCluster      = "AwakeCluster"
	bindEIP          = "bind"
	unbindEIP        = "unbind"
)

// writeAwake refuses a change that needs running masters, where they are stopped.
func (c *Client) writeAwake(ctx context.Context, live *wireCluster, r request) (apply.Receipt, error) {
	if live.asleep() {
		return apply.Receipt{}, asleepError(live.Metadata.UID)
	}
	return c.write(ctx, r)
}

func (c *Client) putCluster(ctx context.Context, live *wireCluster, patch *Cluster) (apply.Receipt, error) {
	body := struct {
		Metadata wireMetadata        `json:"metadata,omitzero"`
		Spec     wireClusterSettings `json:"spec"`
	}{wireMetadata{Alias: patch.Alias}, patch.settings()}
	// These two are documented to return to their defaults when they are omitted.
	body.Spec.AgencyName = cmp.Or(patch.AgencyName, live.Spec.AgencyName)
	body.Spec.DeletionProtection = cmp.Or(patch.DeletionProtection, live.Spec.DeletionProtection)
	// CCE appends cidrs, so only the new ones go, and only once. Dropping one takes the other key.
	old, wanted, network := live.ranges(), shape.CommaList(patch.ContainerNetworkCIDR), &body.Spec.Containers
	network.Ranges = slices.DeleteFunc(network.Ranges, func(r wireRange) bool { return slices.Contains(old, r.CIDR) })
	if len(wanted) > 0 && drops(wanted, old) {
		network.Ranges, network.All = nil, wanted
	}
	r := repeatable(updateCluster, http.MethodPut, clusterPath(live.Metadata.UID), body)
	if len(body.Spec.Containers.Ranges) > 0 {
		r.Kind = transport.Once
	}
	return c.writeAwake(ctx, live, r)
}

// putTags makes up to two writes, both of which CCE documents as idempotent.
func (c *Client) putTags(ctx context.Context, live *wireCluster, patch *Cluster) (apply.Receipt, error) {
	old := live.tags()
	var dropped []wireTag
	for _, key := range slices.Sorted(maps.Keys(old)) {
		if _, kept := patch.Tags[key]; !kept {
			dropped = append(dropped, wireTag{Key: key})
		}
	}
	changed := slices.DeleteFunc(wireTags(patch.Tags), func(tag wireTag) bool {
		value, present := old[tag.Key]
		return present && value == *tag.Value
	})
	send := func(name, action string, tags []wireTag) error {
		if len(tags) == 0 {
			return nil
		}
		_, err := c.writeAwake(ctx, live, repeatable(name, http.MethodPost, clusterPath(live.Metadata.UID, "tags", action), struct {
			Tags []wireTag `json:"tags"`
		}{tags}))
		return err
	}
	// Dropping comes first, so that the count stays within its limit.
	if err := send("BatchDeleteClusterTags", "delete", dropped); err != nil {
		return apply.Receipt{}, err
	}
	return apply.Receipt{}, send(tagCluster, "create", changed)
}

func (c *Client) resizeStep(live *wireCluster, flavorID string) apply.Step {
	var body struct {
		Flavor string     `json:"flavorResize"`
		Params wirePeriod `json:"extendParam,omitzero"`
	}
	if body.Flavor = flavorID; live.Spec.BillingMode != 0 {
		body.Params.IsAutoPay = "true"
	}
	r := once(resizeCluster, http.MethodPost, clusterPath(live.Metadata.UID, "operation", "resize"), body)
	return apply.Step{Name: resizeCluster, Fields: []string{"flavorId"}, Patience: live.orderPatience(), Send: func(ctx context.Context) (apply.Receipt, error) {
		if live.asleep() {
			return apply.Receipt{}, asleepError(live.Metadata.UID)
		}
		return c.start(ctx, r)
	}}
}

// orderPatience is how long a paid order may take to be acted on.
const orderPatience = 30 * time.Minute

func (w *wireCluster) orderPatience() time.Duration {
	if w.Spec.BillingMode != 0 {
		return orderPatience
	}
	return 0
}

func (c *Client) sleepStep(live *wireCluster, asleep bool) apply.Step {
	name, action := wakeCluster, "awake"
	if asleep {
		name, action = hibernateCluster, "hibernate"
	}
	return apply.Step{Name: name, Fields: []string{"hibernate"}, Send: func(ctx context.Context) (apply.Receipt, error) {
		return c.write(ctx, once(name, http.MethodPost, clusterPath(live.Metadata.UID, "operation", action), nil))
	}}
}

// eipStep binds the EIP, or without one unbinds the cluster's.
func (c *Client) eipStep(live *wireCluster, eipID string) apply.Step {
	var body struct {
		Spec struct {
			Action string `json:"action"`
			EIP    wireID `json:"spec,omitzero"`
		} `json:"spec"`
	}
	if body.Spec.Action, body.Spec.EIP.ID = bindEIP, eipID; eipID == "" {
		body.Spec.Action = unbindEIP
	}
	return apply.Step{Name: body.Spec.Action, Fields: []string{"eip"}, Patience: 5 * time.Minute, Send: func(ctx context.Context) (apply.Receipt, error) {
		return c.writeAwake(ctx, live, once("UpdateClusterEip", http.MethodPut, clusterPath(live.Metadata.UID, "mastereip"), body))
	}}
}
