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
	c := &Client{api: api, ecs: ecs, engine: engine.New(service, cfg)}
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

func (a *acknowledgement) Whole() error { return transport.Need("RequestId", a.RequestID != "") }

// millis is a time on the wire.
type millis int64

func (m millis) time() time.Time {
	if m <= 0 {
		return time.Time{}
	}
	return time.UnixMilli(int64(m)).UTC()
}
