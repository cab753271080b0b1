package emr

import (
	"context"
	"slices"

	"github.com/clusterkit/clusterkit/internal/alibaba"
	"github.com/clusterkit/clusterkit/internal/transport"
)

// item is a member of a list.
type item interface {
	// key tells it from the others, and is empty if the reply lacks what it must hold.
	key() string
}

// page is the reply of any list call, each of which has its own name for the items.
type page[T item] struct {
	Clusters, NodeGroups, Nodes, Scripts, Applications, ApplicationConfigs []T
	ScalingActivities, ReleaseVersions, InstanceTypes, ComponentInstances  []T

	NextToken  string
	TotalCount *int
}

func (p *page[T]) items() []T {
	for _, items := range [][]T{
		p.Clusters, p.NodeGroups, p.Nodes, p.Scripts, p.Applications, p.ApplicationConfigs,
		p.ScalingActivities, p.ReleaseVersions, p.ComponentInstances,
	} {
		if items != nil {
			return items
		}
	}
	return p.InstanceTypes
}

// Whole lets a list be left out only where the count says that it is empty.
func (p *page[T]) Whole() error {
	if p.items() == nil {
		return transport.Need("its list", p.TotalCount != nil && *p.TotalCount == 0)
	}
	return transport.Need("an item's ID or state", !slices.ContainsFunc(p.items(), func(i T) bool { return i.key() == "" }))
}

// list reads every page. clusterID is empty for the list of clusters.
func list[T item](ctx context.Context, c *Client, action, clusterID string, query alibaba.Params) ([]T, error) {
	return transport.ByToken(T.key, func(token string) (items []T, next string, err error) {
		var p page[T]
		query["MaxResults"], query["NextToken"] = pageSize, token
		if clusterID == "" {
			err = c.api.RPC(ctx, alibaba.RPC{Action: action, Kind: transport.Read, Query: query}, &p)
		} else {
			err = c.read(ctx, action, clusterID, query, &p)
		}
		return p.items(), p.NextToken, err
	})
}

// only is a filter that the service takes as a list; "" is no filter.
func only[T ~string](value T) []T {
	if value == "" {
		return nil
	}
	return []T{value}
}

// catalog reads a list whose reply declares a token, but whose call takes none.
func catalog[T item](ctx context.Context, c *Client, action string, query alibaba.Params) ([]T, error) {
	var p page[T]
	if err := c.api.RPC(ctx, alibaba.RPC{Action: action, Kind: transport.Read, Query: query}, &p); err != nil {
		return nil, err
	}
	return p.items(), nil
}
