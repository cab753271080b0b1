package main

import (
	"context"
	"log"
	"net"
	"net/http/httptest"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"

	"github.com/clusterkit/clusterkit/clustertest"
	"github.com/clusterkit/clusterkit/internal/testkit"
	"github.com/clusterkit/clusterkit/internal/testkit/process"
	"github.com/clusterkit/clusterkit/kapsule"
	"github.com/clusterkit/clusterkit/kapsule/kapsuletest"
)

// TestMain is also the worker, so that a test can kill it.
func TestMain(m *testing.M) {
	if cfg, ok := process.FakeConfig(); ok {
		log.Fatal(run(os.Getenv("TEMPORAL_UNDER_TEST"), cfg))
	}
	m.Run()
}

// startTemporal runs the development server on loopback.
func startTemporal(t *testing.T) (temporal client.Client, address string) {
	path := process.Find(t, "temporal")
	free := testkit.Must(new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0"))(t)
	address = free.Addr().String()
	testkit.Is(t, free.Close(), nil)
	cmd := exec.CommandContext(t.Context(), path, "server", "start-dev", "--headless",
		"--ip", "127.0.0.1", "--port", strings.TrimPrefix(address, "127.0.0.1:"),
		"--dynamic-config-value", "frontend.enableServerVersionCheck=false")
	process.Start(t, cmd)
	process.Until(t, "Temporal answers", func() bool {
		var err error
		temporal, err = client.DialContext(t.Context(), client.Options{HostPort: address})
		return err == nil
	})
	t.Cleanup(temporal.Close)
	return temporal, address
}

// fleet is four clusters on a fake, each with a pool, one minor version behind.
type fleet struct {
	*testing.T
	temporal client.Client
	fake     *kapsuletest.Server
	proxy    *process.Proxy
	env      []string
	ids      []string
}

func newFleet(t *testing.T, temporal client.Client, address string) *fleet {
	f := &fleet{T: t, temporal: temporal, fake: kapsuletest.NewServer(clustertest.Options{})}
	t.Cleanup(f.fake.Close)
	f.proxy = process.NewProxy(t, f.fake.URL)
	front := httptest.NewServer(f.proxy)
	t.Cleanup(front.Close)
	f.env = append(process.FakeEnv(t, f.fake.Config(), front.URL), "TEMPORAL_UNDER_TEST="+address)
	for range 4 {
		id := f.fake.AddCluster()
		f.fake.AddPool(id, "web", 2)
		f.ids = append(f.ids, id)
	}
	return f
}

// upgrade starts the workflow with waves of one, two and one, and returns what waits for it.
func (f *fleet) upgrade() (wait func() error) {
	run := testkit.Must(f.temporal.ExecuteWorkflow(f.Context(), client.StartWorkflowOptions{
		TaskQueue:           taskQueue,
		WorkflowTaskTimeout: 2 * time.Second, // a killed worker's poll may still take a task
	}, UpgradeFleet, Fleet{Version: "1.36", Waves: [][]string{f.ids[:1], f.ids[1:3], f.ids[3:]}, HeartbeatTimeout: 3 * time.Second}))(f)
	return func() error {
		ctx, cancel := context.WithTimeout(f.Context(), process.Timeout)
		defer cancel()
		return run.Get(ctx, nil)
	}
}

// wantUpgraded checks, by their index, which clusters have the new version, pools
// included, and that each took one upgrade of its control plane, in that order.
func (f *fleet) wantUpgraded(want ...int) {
	f.Helper()
	c := testkit.Must(kapsule.New(f.fake.Config()))(f)
	var upgraded, sent []int
	for i, id := range f.ids {
		cluster := testkit.Must(c.GetCluster(f.Context(), id))(f)
		pool := testkit.Must(c.FindPool(f.Context(), id, "web"))(f)
		if strings.HasPrefix(cluster.Spec.Version, "1.36") && strings.HasPrefix(pool.Version, "1.36") && pool.State == kapsule.PoolReady {
			upgraded = append(upgraded, i)
		}
	}
	for _, r := range f.fake.Requests() {
		if r.Call == "UpgradeCluster" {
			sent = append(sent, slices.IndexFunc(f.ids, func(id string) bool { return strings.Contains(r.Path, id) }))
		}
	}
	if len(sent) > 2 {
		slices.Sort(sent[1:3]) // the second wave goes side by side
	}
	if !slices.Equal(upgraded, want) || !slices.Equal(sent, want) || testkit.Count(f.fake, "UpgradePool") > len(want) {
		f.Errorf("clusters %v are upgraded, by requests for %v; want %v. Writes: %v", upgraded, sent, want, testkit.Writes(f.fake))
	}
}

func TestWorker(t *testing.T) {
	temporal, address := startTemporal(t)

	t.Run("upgrades in waves, with spans", func(t *testing.T) {
		f := newFleet(t, temporal, address)
		running := process.StartSelf(t, f.env...)
		testkit.Is(t, f.upgrade()(), nil)
		f.wantUpgraded(0, 1, 2, 3)
		keys := testkit.Must(f.fake.Config().Credentials.Retrieve(t.Context()))(t)
		output := running.Output(t)
		if n := strings.Count(output, `"Name":"kapsule.UpgradeCluster"`); n != 4 || strings.Contains(output, keys.SecretKey.Reveal()) {
			t.Errorf("want 4 spans of upgrades, and no key; got %d", n)
		}
	})

	t.Run("stops at the first failure", func(t *testing.T) {
		f := newFleet(t, temporal, address)
		f.fake.SetState(f.ids[1], "locked")
		process.StartSelf(t, f.env...)
		if err := f.upgrade()(); err == nil || !strings.Contains(err.Error(), "wave 2, cluster "+f.ids[1]) {
			t.Errorf("error = %v; want it to name the locked cluster", err)
		}
		f.wantUpgraded(0, 2)
	})

	t.Run("an attempt that was given up cannot save", func(t *testing.T) { checkFencing(t, temporal) })

	for name, after := range map[string]bool{"killed before the write": false, "killed after the write": true} {
		t.Run(name, func(t *testing.T) {
			f := newFleet(t, temporal, address)
			if after { // so that only the journal knows of the write
				f.env = append(f.env, process.LaggingReads)
				f.fake.Inject(clustertest.Fault{Kind: clustertest.StaleRead, Times: 4})
			}
			held := f.proxy.Hold("upgrade", after)
			first := process.StartSelf(t, f.env...)
			wait := f.upgrade()
			process.Until(t, "the upgrade is sent", held)
			first.Kill()
			process.StartSelf(t, f.env...)
			testkit.Is(t, wait(), nil)
			f.wantUpgraded(0, 1, 2, 3)
		})
	}
}

func checkFencing(t *testing.T, temporal client.Client) {
	retried, late := make(chan struct{}), make(chan error, 1)
	stall := func(ctx context.Context) (token string, err error) {
		if activity.GetInfo(ctx).Attempt == 1 {
			err = saveToken(ctx, "first")
			<-retried
			late <- saveToken(context.WithoutCancel(ctx), "late")
			return "", err
		}
		close(retried)
		if <-late == nil {
			t.Error("the first attempt saved after the second had started")
		}
		err = activity.GetHeartbeatDetails(ctx, &token)
		return token, err
	}
	flow := func(ctx workflow.Context) (token string, err error) {
		ctx = workflow.WithActivityOptions(ctx, workflow.ActivityOptions{ScheduleToCloseTimeout: process.Timeout, HeartbeatTimeout: 2 * time.Second})
		err = workflow.ExecuteActivity(ctx, "stall").Get(ctx, &token)
		return token, err
	}
	w := worker.New(temporal, "fencing", worker.Options{})
	w.RegisterActivityWithOptions(stall, activity.RegisterOptions{Name: "stall"})
	w.RegisterWorkflowWithOptions(flow, workflow.RegisterOptions{Name: "flow"})
	testkit.Is(t, w.Start(), nil)
	defer w.Stop()
	var token string
	run := testkit.Must(temporal.ExecuteWorkflow(t.Context(), client.StartWorkflowOptions{TaskQueue: "fencing"}, "flow"))(t)
	if err := run.Get(t.Context(), &token); err != nil || token != "first" {
		t.Errorf("the second attempt got %q, %v", token, err)
	}
}
