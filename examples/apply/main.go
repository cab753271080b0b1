// Apply reads spec files of any of the five services, prints what would change,
// and ensures them. It runs on the fakes, and on a real account with -live.
//
// A file's path tells its kind, as in kapsule/pool.web.yaml or kapsule.pool.json.
// With no files it applies its own samples.
package main

import (
	"context"
	"embed"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"log"
	"maps"
	"os"
	"slices"

	"github.com/clusterkit/clusterkit"
)

//go:embed samples
var samples embed.FS

type options struct {
	clusterkit.ApplyOptions
	planOnly, live bool
	kind, region   string
}

func main() {
	var o options
	flag.BoolVar(&o.planOnly, "plan", false, "stop after the plan")
	flag.BoolVar(&o.AllowShrink, "allow-shrink", false, "allow changes that remove nodes")
	flag.BoolVar(&o.AllowDisruption, "allow-disruption", false, "allow changes that restart or wipe nodes, or withdraw access")
	flag.StringVar(&o.kind, "kind", "", "the files' `service/kind`, where their paths do not tell it")
	flag.BoolVar(&o.live, "live", false, "use the real service, with the vendor's usual credentials")
	flag.StringVar(&o.region, "region", "", "with -live, the region")
	flag.Parse()
	log.SetFlags(0)
	if err := run(context.Background(), o, flag.Args()); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, o options, paths []string) (err error) {
	read := os.ReadFile
	if len(paths) == 0 && o.live {
		return errors.New("-live needs files: the samples' IDs are made up")
	} else if len(paths) == 0 {
		read = samples.ReadFile
		if paths, err = fs.Glob(samples, "samples/*"); err != nil {
			return err
		}
	}
	clouds := newClouds(o)
	defer clouds.close()

	// Every file is planned before any is ensured, so that a bad one stops them all.
	resources := make([]resource, len(paths))
	for i, path := range paths {
		data, err := read(path)
		if err != nil {
			return err
		}
		if resources[i], err = clouds.load(ctx, path, data); err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
		if fmt.Printf("%s: %s\n", path, resources[i].plan); resources[i].plan.Create {
			printFields(resources[i].spec)
		}
	}
	if o.planOnly {
		return nil
	}
	fmt.Println()
	for i, r := range resources {
		op, err := r.ensure(ctx, o.ApplyOptions)
		if err == nil {
			err = op.Wait(ctx)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", paths[i], err)
		}
		fmt.Printf("%s: %s is in line\n", paths[i], op.Status().ResourceID)
	}
	return nil
}

// printFields shows what a create will send, as the library has read it. Secrets marshal as "[redacted]".
func printFields(spec map[string]json.RawMessage) {
	for _, name := range slices.Sorted(maps.Keys(spec)) {
		fmt.Printf("  + %s: %s\n", name, spec[name])
	}
}
