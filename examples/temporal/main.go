// Temporal is a worker whose workflow upgrades a fleet of Kapsule clusters in
// waves. It prints a span for each request to Scaleway. Its keys and region come
// from Scaleway's usual variables or profile.
//
//	go run . -region fr-par
//	temporal workflow start --task-queue clusterkit --type UpgradeFleet --workflow-id fleet \
//		--input '{"version": "1.36", "waves": [["CANARY_ID"], ["ID", "ID"]]}'
package main

import (
	"context"
	"errors"
	"flag"
	"log"
	"net/http"

	"go.opentelemetry.io/otel/exporters/stdout/stdouttrace"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/worker"

	"github.com/clusterkit/clusterkit"
	"github.com/clusterkit/clusterkit/kapsule"
)

const taskQueue = "clusterkit"

func main() {
	address := flag.String("temporal", client.DefaultHostPort, "the address of Temporal's frontend")
	region := flag.String("region", "fr-par", "the Scaleway region of the fleet")
	flag.Parse()
	if err := run(*address, clusterkit.Config{Region: *region}); err != nil {
		log.Fatal(err)
	}
}

// run works until the process is interrupted.
func run(address string, cfg clusterkit.Config) (err error) {
	exporter, err := stdouttrace.New()
	if err != nil {
		return err
	}
	traces := sdktrace.NewTracerProvider(sdktrace.WithSyncer(exporter))
	defer func() { err = errors.Join(err, traces.Shutdown(context.Background())) }()
	cfg.HTTPClient = &http.Client{Transport: traced(http.DefaultTransport, traces)}
	cloud, err := kapsule.New(cfg)
	if err != nil {
		return err
	}

	temporal, err := client.Dial(client.Options{HostPort: address})
	if err != nil {
		return err
	}
	defer temporal.Close()
	w := worker.New(temporal, taskQueue, worker.Options{})
	w.RegisterWorkflow(UpgradeFleet)
	w.RegisterActivity(&Activities{Cloud: cloud})
	return w.Run(worker.InterruptCh())
}
