// Apply makes clusters match files, on any of the five services. It prints the
// plan of every file, and changes nothing unless all of them are allowed. It runs
// on the fakes, and on a real account with -live.
//
//	apply -kind kapsule -export CLUSTER_ID > prod.kapsule.yaml
//	apply -plan prod.kapsule.yaml
//	apply -allow-replacement prod.kapsule.yaml
//
// A file's path names its service, and the file holds a topology. It holds a
// single spec if a kind follows the service, as in kapsule/pool.web.yaml or
// kapsule.pool.json. With no files, apply uses its own samples.
//
// The exit status is 0 on success and 1 on failure. With -plan -exit-code, it is
// 2 if there is something to change.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"

	"github.com/clusterkit/clusterkit"
)

type options struct {
	clusterkit.ApplyOptions
	planOnly, json, exitCode, live bool
	kind, region, export           string
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	status := command(ctx, os.Args[1:], os.Stdout, os.Stderr)
	stop()
	os.Exit(status)
}

// command returns the exit status.
func command(ctx context.Context, args []string, stdout, stderr io.Writer) int {
	var o options
	flags := flag.NewFlagSet("apply", flag.ContinueOnError) // ExitOnError would exit with 2, which means drift
	flags.SetOutput(stderr)
	flags.BoolVar(&o.planOnly, "plan", false, "stop after the plan")
	flags.BoolVar(&o.json, "json", false, "print each file's plan as a line of JSON; implies -plan")
	flags.BoolVar(&o.exitCode, "exit-code", false, "exit with 2 if there is something to change; implies -plan")
	flags.StringVar(&o.export, "export", "", "print the topology of the cluster with this `ID`; needs -kind")
	flags.BoolVar(&o.AllowShrink, "allow-shrink", false, "allow changes that remove nodes or pools")
	flags.BoolVar(&o.AllowDisruption, "allow-disruption", false, "allow changes that restart or wipe nodes, or withdraw access")
	flags.BoolVar(&o.AllowReplacement, "allow-replacement", false, "allow a pool to be replaced by a rollout")
	flags.IntVar(&o.Rollout.MaxSurge, "max-surge", 0, "how many extra `nodes` a rollout may make (default a quarter of the pool)")
	flags.IntVar(&o.Rollout.MaxUnavailable, "max-unavailable", 0, "how many `nodes` a rollout may take out of service")
	flags.BoolVar(&o.Rollout.Outdated, "replace-outdated", false, "also replace pools whose nodes lag behind their template")
	flags.StringVar(&o.kind, "kind", "", "the `service`, or service/kind for single specs, where the paths do not tell it")
	flags.BoolVar(&o.live, "live", false, "use the real service, with the vendor's usual credentials")
	flags.StringVar(&o.region, "region", "", "with -live, the region")
	if err := flags.Parse(args); errors.Is(err, flag.ErrHelp) {
		return 0
	} else if err != nil {
		return 1
	}
	o.planOnly = o.planOnly || o.json || o.exitCode

	switch drift, err := run(ctx, o, flags.Args(), stdout); {
	case err != nil:
		_, _ = fmt.Fprintln(stderr, err)
		return 1
	case drift && o.exitCode:
		return 2
	}
	return 0
}
