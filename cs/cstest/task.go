package cstest

import (
	"net/http"
	"slices"
	"time"

	"github.com/clusterkit/clusterkit/internal/fake"
	"github.com/clusterkit/clusterkit/internal/shape"
)

// taskSummary is what the list of tasks tells.
type taskSummary struct {
	ID      string     `json:"task_id"`
	Type    string     `json:"task_type"`
	State   string     `json:"state"`
	Created string     `json:"created"`
	Updated string     `json:"updated"`
	Error   *taskError `json:"error,omitempty"`
}

type taskError struct {
	Code    string `json:"code"`
	Message string `json:"message"`
}

type task struct {
	taskSummary
	ClusterID string `json:"cluster_id"`
	Stage     string `json:"current_stage"`
	Target    struct {
		ID   string `json:"id"`
		Type string `json:"type"`
	} `json:"target"`
	Results []taskResult `json:"task_result,omitempty"`

	// Only writes use these, so a stale read's copy can do without.
	cluster *cluster
	pool    *pool
	proceed func() // runs the next batch; nil unless the task has batches
}

type taskResult struct {
	Data   string `json:"data"`
	Status string `json:"status"`
}

// begin starts the cluster's one task. p is nil for work on the cluster itself.
func (s *Server) begin(c *cluster, p *pool, taskType, clusterState, poolState string) *task {
	t := &task{taskSummary: taskSummary{ID: "T-" + s.world.Hex(24), Type: taskType, Created: now()}, ClusterID: c.Wire.ID, cluster: c, pool: p}
	t.set("running")
	t.Target.ID, t.Target.Type, c.Wire.State = c.Wire.ID, "cluster", clusterState
	if p != nil {
		t.Target.ID, t.Target.Type, p.State = p.ID, "nodepool", poolState
	}
	s.state.Tasks[t.ID], c.TaskIDs = t, append(c.TaskIDs, t.ID)
	return t
}

func (t *task) set(state string) { t.State, t.Updated = state, now() }

func (t *task) end(state string) {
	t.set(state)
	t.Stage, t.cluster.Wire.State = "", "running"
	if t.pool != nil {
		t.pool.State = "active"
	}
}

// fail has the code "400", and the real one only in its message.
func (t *task) fail(message string) {
	t.end("fail")
	t.Error = &taskError{"400", message}
}

func (t *task) report(n *node, status string) {
	t.Results = append(t.Results, taskResult{n.Wire.ID, status})
}

type rollingPolicy struct {
	MaxParallelism int    `json:"max_parallelism"`
	BatchInterval  int    `json:"batch_interval"`
	PausePolicy    string `json:"pause_policy"`
}

// roll takes the nodes down in batches, each for d, and brings them back through
// done. Only between batches can the task pause or be cancelled.
func (s *Server) roll(r *fake.Request, t *task, nodes []*node, policy rollingPolicy, d time.Duration, done func(*node)) {
	oneFails, first := len(nodes) > 0 && r.NodeFailure(), true
	batchEnds := func(batch []*node) {
		for _, n := range batch {
			if oneFails {
				n.breakDown()
				t.report(n, "failed")
			} else {
				n.boot()
				done(n)
				t.report(n, "success")
			}
			oneFails = false
		}
		switch pause := policy.PausePolicy == "EveryBatch" || policy.PausePolicy == "FirstBatch" && first; {
		case t.State == "cancelling":
			t.end("canceled")
		case len(nodes) == 0:
			t.end("success")
		case t.State == "pausing" || pause:
			t.set("paused")
		default:
			s.world.After(time.Duration(policy.BatchInterval)*time.Minute, t.proceed)
		}
		first = false
	}
	t.proceed = func() {
		var batch []*node
		if t.State == "running" {
			size := min(max(policy.MaxParallelism, 1), len(nodes))
			batch, nodes = nodes[:size], nodes[size:]
		}
		for _, n := range batch {
			n.Wire.Status = "NotReady"
		}
		s.world.After(d, func() { batchEnds(batch) })
	}
	t.proceed()
}

func (s *Server) onTask(handle func(*task) fake.Reply) func(*fake.Request) fake.Reply {
	return func(r *fake.Request) fake.Reply {
		if t := s.state.Tasks[r.PathValue("task")]; t != nil {
			return handle(t)
		}
		return s.refuse(http.StatusNotFound, "404", "task not found") // its real code is not known
	}
}

func (s *Server) getTask(t *task) fake.Reply { return fake.JSON(http.StatusOK, t) }

func (s *Server) listTasks(r *fake.Request, c *cluster) fake.Reply {
	ids, info := paged(c.TaskIDs, r.Query.Get("page_number"), r.Query.Get("page_size"))
	return fake.JSON(http.StatusOK, struct {
		Tasks     []taskSummary `json:"tasks"`
		Page      pageInfo      `json:"page_info"`
		RequestID string        `json:"requestId"`
	}{shape.Map(ids, func(id string) taskSummary { return s.state.Tasks[id].taskSummary }), info, s.world.RequestID()})
}

// steer answers with no body.
func (s *Server) steer(t *task, from []string, do func()) fake.Reply {
	if t.proceed == nil || !slices.Contains(from, t.State) {
		return s.refuse(http.StatusBadRequest, "TaskOperationNotSupported", "the task does not support this operation while it is "+t.State)
	}
	do()
	return fake.Reply{Status: http.StatusAccepted}
}

func (s *Server) pauseTask(t *task) fake.Reply {
	return s.steer(t, []string{"running"}, func() { t.set("pausing") })
}

func (s *Server) resumeTask(t *task) fake.Reply {
	return s.steer(t, []string{"paused"}, func() {
		t.set("running")
		t.proceed()
	})
}

func (s *Server) cancelTask(t *task) fake.Reply {
	return s.steer(t, []string{"running", "pausing", "paused"}, func() {
		if t.State == "paused" {
			t.end("canceled")
		} else {
			t.set("cancelling")
		}
	})
}
