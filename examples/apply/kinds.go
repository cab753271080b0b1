package main

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/clusterkit/clusterkit"
	"github.com/clusterkit/clusterkit/cce"
	"github.com/clusterkit/clusterkit/cce/ccetest"
	"github.com/clusterkit/clusterkit/clustertest"
	"github.com/clusterkit/clusterkit/cs"
	"github.com/clusterkit/clusterkit/cs/cstest"
	"github.com/clusterkit/clusterkit/eflo"
	"github.com/clusterkit/clusterkit/eflo/eflotest"
	"github.com/clusterkit/clusterkit/emr"
	"github.com/clusterkit/clusterkit/emr/emrtest"
	"github.com/clusterkit/clusterkit/kapsule"
	"github.com/clusterkit/clusterkit/kapsule/kapsuletest"
)

// resource is a spec that has been read and planned.
type resource struct {
	spec   map[string]json.RawMessage
	plan   clusterkit.Plan
	ensure func(context.Context, clusterkit.ApplyOptions) (*clusterkit.Operation, error)
}

type loader func(ctx context.Context, data []byte) (resource, error)

// clouds connects to each service when a file first needs it.
type clouds struct {
	options
	kinds   map[string]loader
	closers []func()
}

func newClouds(o options) *clouds {
	c := &clouds{options: o}
	scaleway := service(c, kapsuletest.NewServer, kapsule.New)
	ack := service(c, cstest.NewServer, cs.New)
	lingjun := service(c, eflotest.NewServer, eflo.New)
	mapReduce := service(c, emrtest.NewServer, emr.New)
	huawei := service(c, ccetest.NewServer, cce.New)
	c.kinds = map[string]loader{
		"kapsule/cluster": kind(scaleway, (*kapsule.Client).PlanCluster, (*kapsule.Client).EnsureCluster),
		"kapsule/pool":    kind(scaleway, (*kapsule.Client).PlanPool, (*kapsule.Client).EnsurePool),
		"kapsule/acl":     kind(scaleway, (*kapsule.Client).PlanACL, (*kapsule.Client).EnsureACL),
		"cs/cluster":      kind(ack, (*cs.Client).PlanCluster, (*cs.Client).EnsureCluster),
		"cs/nodepool":     kind(ack, (*cs.Client).PlanNodePool, (*cs.Client).EnsureNodePool),
		"eflo/cluster":    kind(lingjun, (*eflo.Client).PlanCluster, (*eflo.Client).EnsureCluster),
		"eflo/nodegroup":  kind(lingjun, (*eflo.Client).PlanNodeGroup, (*eflo.Client).EnsureNodeGroup),
		"emr/cluster":     kind(mapReduce, (*emr.Client).PlanCluster, (*emr.Client).EnsureCluster),
		"emr/nodegroup":   kind(mapReduce, (*emr.Client).PlanNodeGroup, (*emr.Client).EnsureNodeGroup),
		"cce/cluster":     kind(huawei, (*cce.Client).PlanCluster, (*cce.Client).EnsureCluster),
		"cce/nodepool":    kind(huawei, (*cce.Client).PlanNodePool, (*cce.Client).EnsureNodePool),
		"cce/nodeattach":  kind(huawei, (*cce.Client).PlanNodeAttach, (*cce.Client).EnsureNodeAttach),
		"cce/addon":       kind(huawei, (*cce.Client).PlanAddon, (*cce.Client).EnsureAddon),
		"cce/logconfig":   kind(huawei, (*cce.Client).PlanLogConfig, (*cce.Client).EnsureLogConfig),
	}
	return c
}

func (c *clouds) load(ctx context.Context, path string, data []byte) (resource, error) {
	words := regexp.MustCompile(`[a-z]+`).FindAllString(strings.ToLower(cmp.Or(c.kind, filepath.Base(filepath.Dir(path))+"/"+filepath.Base(path))), -1)
	for i := 1; i < len(words); i++ {
		if load := c.kinds[words[i-1]+"/"+words[i]]; load != nil {
			return load(ctx, data)
		}
	}
	return resource{}, fmt.Errorf("its kind is not known; name it in the path or with -kind, as one of %s", strings.Join(slices.Sorted(maps.Keys(c.kinds)), ", "))
}

func (c *clouds) close() {
	for _, stop := range c.closers {
		stop()
	}
}

type fake interface {
	Config() clusterkit.Config
	AddCluster() string
	AddPool(clusterID, name string, size int) string
	Close()
}

// connection is a client and, on a fake, the cluster that stands in for the one a spec names.
type connection[C any] struct {
	client    C
	clusterID string
}

// service returns a function that connects once. A fake starts with a pool
// named web, so that there is something to change.
func service[F fake, C any](c *clouds, start func(clustertest.Options) F, connect func(clusterkit.Config) (C, error)) func() (connection[C], error) {
	return sync.OnceValues(func() (conn connection[C], err error) {
		cfg := clusterkit.Config{Region: c.region}
		if !c.live {
			srv := start(clustertest.Options{})
			c.closers = append(c.closers, srv.Close)
			cfg, conn.clusterID = srv.Config(), srv.AddCluster()
			srv.AddPool(conn.clusterID, "web", 2)
		}
		conn.client, err = connect(cfg)
		return conn, err
	})
}

func kind[C, S any](
	connect func() (connection[C], error),
	plan func(C, context.Context, S) (clusterkit.Plan, error),
	ensure func(C, context.Context, S, clusterkit.ApplyOptions) (*clusterkit.Operation, error),
) loader {
	return func(ctx context.Context, data []byte) (r resource, err error) {
		var spec S
		if err := clusterkit.Decode(bytes.NewReader(data), &spec); err != nil {
			return r, err
		}
		conn, err := connect()
		if err != nil {
			return r, err
		}
		if parent := reflect.ValueOf(&spec).Elem().FieldByName("ClusterID"); parent.IsValid() && conn.clusterID != "" {
			parent.SetString(conn.clusterID)
		}
		r.ensure = func(ctx context.Context, o clusterkit.ApplyOptions) (*clusterkit.Operation, error) {
			return ensure(conn.client, ctx, spec, o)
		}
		if r.plan, err = plan(conn.client, ctx, spec); err != nil {
			return r, err
		}
		encoded, err := json.Marshal(spec)
		return r, errors.Join(err, json.Unmarshal(encoded, &r.spec))
	}
}
