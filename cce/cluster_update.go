package cce

import (
	"cmp"
	"context"
	"maps"
	"net/http"
	"slices"

	"github.com/clusterkit/clusterkit/internal/engine"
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

func (c *Client) putCluster(ctx context.Context, live *wireCluster, patch *Cluster) (engine.Receipt, error) {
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
	return c.write(ctx, r)
}

// putTags makes up to two writes, both of which CCE documents as idempotent.
func (c *Client) putTags(ctx context.Context, live *wireCluster, patch *Cluster) (engine.Receipt, error) {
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
		_, err := c.write(ctx, repeatable(name, http.MethodPost, clusterPath(live.Metadata.UID, "tags", action), struct {
			Tags []wireTag `json:"tags"`
		}{tags}))
		return err
	}
	// Dropping comes first, so that the count stays within its limit.
	if err := send("BatchDeleteClusterTags", "delete", dropped); err != nil {
		return engine.Receipt{}, err
	}
	return engine.Receipt{}, send(tagCluster, "create", changed)
}

func (c *Client) resizeWrite(live *wireCluster, flavorID string) engine.Write {
	var body struct {
		Flavor string     `json:"flavorResize"`
		Params wirePeriod `json:"extendParam,omitzero"`
	}
	w := engine.Write{Name: resizeCluster, Fields: []string{"flavorId"}, Send: func(ctx context.Context) (engine.Receipt, error) {
		return c.start(ctx, once(resizeCluster, http.MethodPost, clusterPath(live.Metadata.UID, "operation", "resize"), body))
	}}
	if body.Flavor = flavorID; live.Spec.BillingMode != 0 {
		body.Params.IsAutoPay, w.ShowsWithin = "true", orderLags
	}
	return w
}

func (c *Client) sleepWrite(live *wireCluster, asleep bool) engine.Write {
	name, action := wakeCluster, "awake"
	if asleep {
		name, action = hibernateCluster, "hibernate"
	}
	return engine.Write{Name: name, Step: action + " the cluster", Fields: []string{"hibernate"}, Send: func(ctx context.Context) (engine.Receipt, error) {
		return c.write(ctx, once(name, http.MethodPost, clusterPath(live.Metadata.UID, "operation", action), nil))
	}}
}

func (c *Client) eipWrite(live *wireCluster, action, eipID string) engine.Write {
	var body struct {
		Spec struct {
			Action string `json:"action"`
			EIP    wireID `json:"spec,omitzero"`
		} `json:"spec"`
	}
	body.Spec.Action, body.Spec.EIP.ID = action, eipID
	return engine.Write{Name: action, Step: action + " the EIP", Fields: []string{"eip"}, ShowsWithin: 5, Send: func(ctx context.Context) (engine.Receipt, error) {
		return c.write(ctx, once("UpdateClusterEip", http.MethodPut, clusterPath(live.Metadata.UID, "mastereip"), body))
	}}
}
