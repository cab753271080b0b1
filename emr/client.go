package emr

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/clusterkit/clusterkit"
	"github.com/clusterkit/clusterkit/internal/alibaba"
	"github.com/clusterkit/clusterkit/internal/engine"
	"github.com/clusterkit/clusterkit/internal/pools"
	"github.com/clusterkit/clusterkit/internal/transport"
)

const (
	service  = "emr"
	pageSize = 100
)

// Client calls E-MapReduce in one region. It is safe for concurrent use.
type Client struct {
	api    *alibaba.Client
	ecs    *alibaba.ECS
	engine *engine.Engine
	region string
	groups *pools.Pools[NodeGroup, *liveGroup]
	verbs  verbs
}

// New returns a client of cfg.Region, which is required. It touches no network.
func New(cfg clusterkit.Config) (*Client, error) {
	api, err := alibaba.New(cfg, alibaba.Product{Service: service, Version: "2021-03-20", Host: host(cfg.Region), Class: classOf})
	if err != nil {
		return nil, err
	}
	ecs, err := api.ECS()
	if err != nil {
		return nil, err
	}
	c := &Client{api: api, ecs: ecs, engine: engine.New(service, cfg), region: cfg.Region}
	c.groups, c.verbs = pools.New(c.groupDriver()), c.registerVerbs()
	return c, nil
}

// host follows Alibaba's SDK, in which the oldest regions share one.
func host(region string) string {
	oldest := []string{"cn-beijing", "cn-hangzhou", "cn-shanghai", "cn-shenzhen", "ap-southeast-1", "us-west-1"}
	if slices.Contains(oldest, region) || strings.Contains(region, "-finance") || strings.Contains(region, "-gov-") {
		return "emr.aliyuncs.com"
	}
	return alibaba.Host(service, region)
}

// Resume goes on with the operation that gave the token, and makes no request.
// The token of a Create, Update or Ensure is refused: it needs its spec, and
// goes in [clusterkit.ApplyOptions.Resume].
func (c *Client) Resume(token string) (*clusterkit.Operation, error) {
	return c.engine.Resume(token)
}

// Scaler returns the view of the node groups that is the same on every service.
// A MASTER group can neither grow nor shrink, and a CORE group only grows. No
// Subscription group shrinks. Removing a node releases its instance and ends
// its billing.
func (c *Client) Scaler() clusterkit.Scaler { return c.groups.Scaler() }

// Do makes the call named by r.Action, which the library need not model, and
// decodes the JSON reply into out unless that is nil. RegionId is added. The
// fields of r.Body are flattened into the form, as in "Tags.1.Key".
func (c *Client) Do(ctx context.Context, r clusterkit.Request, out any) error {
	return c.api.DoRPC(ctx, r, out)
}

// read makes a call on a cluster. The code for a cluster that does not exist
// is unconfirmed, so after a doubtful refusal the list of clusters decides.
// It is also asked when another call than GetCluster denies the cluster.
func (c *Client) read(ctx context.Context, action, clusterID string, query alibaba.Params, out any) error {
	query["ClusterId"] = clusterID
	call := alibaba.RPC{Action: action, Kind: transport.Read, Query: query}
	err := c.api.RPC(ctx, call, out)
	refusal, _ := errors.AsType[*clusterkit.APIError](err)
	denied := refusal != nil && refusal.Code == codeNoCluster && action != "GetCluster"
	if !doubtful(err) && !denied {
		return err
	}
	listed, listErr := c.readClusters(ctx, alibaba.Params{"ClusterIds": []string{clusterID}})
	switch exists := slices.ContainsFunc(listed, func(w wireCluster) bool { return !w.gone() }); {
	case listErr == nil && !exists:
		return engine.NotFound(engine.ClusterKind, clusterID)
	case exists && denied: // the read lags behind a new cluster
		return c.api.RPC(ctx, call, out)
	}
	return err
}

// write changes something in a cluster. A refusal as busy must not leave an
// operation queued on a cluster that will never run again.
func (c *Client) write(ctx context.Context, clusterID string, r alibaba.RPC, out any) error {
	r.Query["ClusterId"] = clusterID
	if out == nil {
		out = &acknowledgement{}
	}
	err := c.api.RPC(ctx, r, out)
	if refusal, ok := errors.AsType[*clusterkit.APIError](err); ok && refusal.Code == codeClusterStatus {
		if lost := c.checkAlive(ctx, clusterID); lost != nil {
			return lost
		}
	}
	return err
}

// set is a write of absolute values, with nothing to follow.
func (c *Client) set(ctx context.Context, action, clusterID string, query alibaba.Params) (engine.Receipt, error) {
	return engine.Receipt{}, c.write(ctx, clusterID, alibaba.RPC{Action: action, Kind: transport.Repeatable, Query: query}, nil)
}

// once is a write that must not be repeated, with nothing to follow.
func (c *Client) once(ctx context.Context, action, clusterID string, query alibaba.Params) (engine.Receipt, error) {
	return engine.Receipt{}, c.write(ctx, clusterID, alibaba.RPC{Action: action, Kind: transport.Once, Query: query}, nil)
}

// acknowledgement is the least that any reply holds.
type acknowledgement struct{ RequestID string }

func (a *acknowledgement) Whole() error { return need("RequestId", a.RequestID != "") }

func need(what string, there bool) error {
	if !there {
		return transport.Lacks(what)
	}
	return nil
}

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
		return need("its list", p.TotalCount != nil && *p.TotalCount == 0)
	}
	return need("an item's ID or state", !slices.ContainsFunc(p.items(), func(i T) bool { return i.key() == "" }))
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

// millis is a time on the wire.
type millis int64

func (m millis) time() time.Time {
	if m <= 0 {
		return time.Time{}
	}
	return time.UnixMilli(int64(m)).UTC()
}
