package main

import (
	"sync"

	"github.com/clusterkit/clusterkit"
	"github.com/clusterkit/clusterkit/clustertest"
)

// clouds connects to each service when a file first needs it.
type clouds struct {
	options
	planners  map[string]planner  // by "service/kind"
	exporters map[string]exporter // by service
	closers   []func()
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

// A connection is a client and, on a fake, the cluster that stands in for any
// that is named by its ID.
type connection[C any] struct {
	client  C
	standIn string
}

// service returns a function that connects once. A fake starts with a cluster
// that has a pool named web, so that there is something to change and to export.
func service[F fake, C any](c *clouds, start func(clustertest.Options) F, connect func(clusterkit.Config) (C, error)) func() (connection[C], error) {
	return sync.OnceValues(func() (conn connection[C], err error) {
		cfg := clusterkit.Config{Region: c.region}
		if !c.live {
			srv := start(clustertest.Options{})
			c.closers = append(c.closers, srv.Close)
			cfg, conn.standIn = srv.Config(), srv.AddCluster()
			srv.AddPool(conn.standIn, "web", 2)
		}
		conn.client, err = connect(cfg)
		return conn, err
	})
}
