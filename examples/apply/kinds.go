package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/clusterkit/clusterkit"
	"github.com/clusterkit/clusterkit/cce"
	"github.com/clusterkit/clusterkit/cce/ccetest"
	"github.com/clusterkit/clusterkit/cs"
	"github.com/clusterkit/clusterkit/cs/cstest"
	"github.com/clusterkit/clusterkit/eflo"
	"github.com/clusterkit/clusterkit/eflo/eflotest"
	"github.com/clusterkit/clusterkit/emr"
	"github.com/clusterkit/clusterkit/emr/emrtest"
	"github.com/clusterkit/clusterkit/kapsule"
	"github.com/clusterkit/clusterkit/kapsule/kapsuletest"
)

type (
	planner  func(ctx context.Context, file io.Reader) (plannedFile, error)
	exporter func(ctx context.Context, clusterID string, out io.Writer) error
)

func newClouds(o options) *clouds {
	c := &clouds{options: o}
	scaleway := service(c, kapsuletest.NewServer, kapsule.New)
	ack := service(c, cstest.NewServer, cs.New)
	lingjun := service(c, eflotest.NewServer, eflo.New)
	mapReduce := service(c, emrtest.NewServer, emr.New)
	huawei := service(c, ccetest.NewServer, cce.New)
	c.planners = map[string]planner{
		"kapsule/topology": plannerOf(scaleway, (*kapsule.Client).PlanTopology, (*kapsule.Client).EnsureTopology),
		"kapsule/cluster":  plannerOf(scaleway, (*kapsule.Client).PlanCluster, (*kapsule.Client).EnsureCluster),
		"kapsule/pool":     plannerOf(scaleway, (*kapsule.Client).PlanPool, (*kapsule.Client).EnsurePool),
		"kapsule/acl":      plannerOf(scaleway, (*kapsule.Client).PlanACL, (*kapsule.Client).EnsureACL),
		"cs/topology":      plannerOf(ack, (*cs.Client).PlanTopology, (*cs.Client).EnsureTopology),
		"cs/cluster":       plannerOf(ack, (*cs.Client).PlanCluster, (*cs.Client).EnsureCluster),
		"cs/nodepool":      plannerOf(ack, (*cs.Client).PlanNodePool, (*cs.Client).EnsureNodePool),
		"eflo/topology":    plannerOf(lingjun, (*eflo.Client).PlanTopology, (*eflo.Client).EnsureTopology),
		"eflo/cluster":     plannerOf(lingjun, (*eflo.Client).PlanCluster, (*eflo.Client).EnsureCluster),
		"eflo/nodegroup":   plannerOf(lingjun, (*eflo.Client).PlanNodeGroup, (*eflo.Client).EnsureNodeGroup),
		"emr/topology":     plannerOf(mapReduce, (*emr.Client).PlanTopology, (*emr.Client).EnsureTopology),
		"emr/cluster":      plannerOf(mapReduce, (*emr.Client).PlanCluster, (*emr.Client).EnsureCluster),
		"emr/nodegroup":    plannerOf(mapReduce, (*emr.Client).PlanNodeGroup, (*emr.Client).EnsureNodeGroup),
		"cce/topology":     plannerOf(huawei, (*cce.Client).PlanTopology, (*cce.Client).EnsureTopology),
		"cce/cluster":      plannerOf(huawei, (*cce.Client).PlanCluster, (*cce.Client).EnsureCluster),
		"cce/nodepool":     plannerOf(huawei, (*cce.Client).PlanNodePool, (*cce.Client).EnsureNodePool),
		"cce/nodeattach":   plannerOf(huawei, (*cce.Client).PlanNodeAttach, (*cce.Client).EnsureNodeAttach),
		"cce/addon":        plannerOf(huawei, (*cce.Client).PlanAddon, (*cce.Client).EnsureAddon),
		"cce/logconfig":    plannerOf(huawei, (*cce.Client).PlanLogConfig, (*cce.Client).EnsureLogConfig),
	}
	c.exporters = map[string]exporter{
		"kapsule": exporterOf(scaleway, (*kapsule.Client).ExportTopology),
		"cs":      exporterOf(ack, (*cs.Client).ExportTopology),
		"eflo":    exporterOf(lingjun, (*eflo.Client).ExportTopology),
		"emr":     exporterOf(mapReduce, (*emr.Client).ExportTopology),
		"cce":     exporterOf(huawei, (*cce.Client).ExportTopology),
	}
	return c
}

// plan finds the file's kind in -kind, or else in its name and its folder's.
func (c *clouds) plan(ctx context.Context, path string, file io.Reader) (plannedFile, error) {
	name := cmp.Or(c.kind, filepath.Base(filepath.Dir(path))+"/"+filepath.Base(path))
	words := regexp.MustCompile(`[a-z0-9]+`).FindAllString(strings.ToLower(name), -1)
	for i := 1; i < len(words); i++ {
		if plan := c.planners[words[i-1]+"/"+words[i]]; plan != nil {
			return plan(ctx, file)
		}
	}
	if c.kind == "" || len(words) == 1 { // a misspelt kind is no topology
		for _, word := range slices.Backward(words) {
			if plan := c.planners[word+"/topology"]; plan != nil {
				return plan(ctx, file)
			}
		}
	}
	return plannedFile{}, fmt.Errorf("its kind is not known; name it in the path or with -kind, as one of %s", names(c.planners))
}

func (c *clouds) exportTo(ctx context.Context, out io.Writer) error {
	export := c.exporters[strings.TrimSuffix(strings.ToLower(c.kind), "/topology")]
	if export == nil {
		return fmt.Errorf("-export needs -kind, as one of %s", names(c.exporters))
	}
	return export(ctx, c.export, out)
}

func names[T any](m map[string]T) string { return strings.Join(slices.Sorted(maps.Keys(m)), ", ") }

func plannerOf[C, S any](
	connect func() (connection[C], error),
	plan func(C, context.Context, S) (clusterkit.Plan, error),
	ensure func(C, context.Context, S, clusterkit.ApplyOptions) (*clusterkit.Operation, error),
) planner {
	return func(ctx context.Context, file io.Reader) (f plannedFile, err error) {
		var spec S
		if err := clusterkit.Decode(file, &spec); err != nil {
			return f, err
		}
		conn, err := connect()
		if err != nil {
			return f, err
		}
		if conn.standIn != "" {
			useCluster(reflect.ValueOf(&spec).Elem(), conn.standIn)
		}
		f.ensure = func(ctx context.Context, o clusterkit.ApplyOptions) (*clusterkit.Operation, error) {
			return ensure(conn.client, ctx, spec, o)
		}
		f.Plan, err = plan(conn.client, ctx, spec)
		return f, err
	}
}

// useCluster points a spec at the fake's cluster, unless it is a topology that
// finds or creates its cluster by name.
func useCluster(spec reflect.Value, clusterID string) {
	id, cluster := spec.FieldByName("ClusterID"), spec.FieldByName("Cluster")
	if id.IsValid() && (!id.IsZero() || !cluster.IsValid() || cluster.IsZero()) {
		id.SetString(clusterID)
	}
}

func exporterOf[C, T any](connect func() (connection[C], error), export func(C, context.Context, string) (*T, error)) exporter {
	return func(ctx context.Context, clusterID string, out io.Writer) error {
		conn, err := connect()
		if err != nil {
			return err
		}
		topology, err := export(conn.client, ctx, cmp.Or(conn.standIn, clusterID))
		if err != nil {
			return err
		}
		return clusterkit.Encode(out, topology)
	}
}
