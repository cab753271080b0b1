package ccetest

import (
	"net/http"
	"slices"
	"strings"

	"github.com/clusterkit/clusterkit/internal/fake"
	"github.com/clusterkit/clusterkit/internal/shape"
)

// The types of a workflow's tasks.
const (
	precheckTask  = "PreCheck"
	snapshotTask  = "Snapshot"
	upgradeTask   = "Cluster"
	postcheckTask = "PostCheck"
)

type workflow struct {
	Wire  wireTask
	Tasks []*task // oldest first

	// What the upgrade is to do, kept for when it goes on after a pause.
	Addons    []wireUpgradeAddon
	NodeFails bool
}

type task struct {
	Type string
	Wire wireTask
}

// wireTask is a workflow or any of its tasks.
type wireTask struct {
	wireType
	Metadata wireMetadata `json:"metadata"`
	Spec     wireHop      `json:"spec"`
	Status   struct {
		Phase   string      `json:"phase"`
		Expires string      `json:"expireTimeStamp,omitzero"`
		Points  []wirePoint `json:"pointStatuses,omitzero"`
		Nodes   struct {
			Each []wireNodeCheck `json:"nodeStageStatus"`
		} `json:"nodeCheckStatus,omitzero"`
	} `json:"status"`
}

type wireHop struct {
	ClusterID string `json:"clusterID,omitzero"`
	From      string `json:"clusterVersion,omitzero"`
	To        string `json:"targetVersion,omitzero"`
}

type wirePoint struct {
	Type   string `json:"taskType"`
	ID     string `json:"taskID"`
	Status string `json:"status"`
}

type wireNodeCheck struct {
	Node  wireMetadata    `json:"nodeInfo"`
	Items []wireCheckItem `json:"itemsStatus"`
}

type wireCheckItem struct {
	Name    string `json:"name"`
	Kind    string `json:"kind"`
	Level   string `json:"level"`
	Phase   string `json:"phase"`
	Message string `json:"message"`
}

// latest returns the newest task of a type, or nil.
func (w *workflow) latest(taskType string) *wireTask {
	for _, t := range slices.Backward(w.Tasks) {
		if t.Type == taskType {
			return &t.Wire
		}
	}
	return nil
}

func (w *workflow) render() wireTask {
	shown := w.Wire
	for _, taskType := range []string{precheckTask, snapshotTask, upgradeTask, postcheckTask} {
		if t := w.latest(taskType); t != nil {
			shown.Status.Points = append(shown.Status.Points, wirePoint{taskType, t.Metadata.UID, t.Status.Phase})
		}
	}
	return shown
}

func (s *Server) newTask(w *workflow, taskType, kind string, spec wireHop) *wireTask {
	t := &task{taskType, wireTask{wireType: typed(kind), Metadata: s.newMetadata(""), Spec: spec}}
	t.Wire.Status.Phase, w.Tasks = running, append(w.Tasks, t)
	return &t.Wire
}

func (c *cluster) openWorkflow() *workflow {
	for _, w := range c.Workflows {
		if phase := w.Wire.Status.Phase; phase != success && phase != "Cancel" {
			return w
		}
	}
	return nil
}

func (s *Server) onWorkflow(handle func(*fake.Request, *cluster, *workflow) fake.Reply) clusterHandler {
	return func(r *fake.Request, c *cluster) fake.Reply {
		w := c.openWorkflow()
		if w == nil {
			return s.invalid("the cluster has no open upgrade workflow")
		}
		return handle(r, c, w)
	}
}

func (s *Server) showUpgradeInfo(_ *fake.Request, c *cluster) fake.Reply {
	var info struct {
		Spec struct {
			Versions struct {
				Release string   `json:"release"`
				Patch   string   `json:"patch"`
				Targets []string `json:"targetVersions"`
			} `json:"versionInfo"`
		} `json:"spec"`
	}
	v := &info.Spec.Versions
	v.Release, v.Patch, _ = strings.Cut(c.Exact, "-")
	v.Targets = c.targets()
	return s.ok(info)
}

func (s *Server) createWorkflow(r *fake.Request, c *cluster) fake.Reply {
	var body wireTask
	if refusal := s.parse(r, &body, &body.wireType, "WorkFlowTask"); refusal != nil {
		return *refusal
	}
	target := exactVersion(body.Spec.To)
	switch {
	case body.Spec.ClusterID != c.id():
		return s.invalid("clusterID is required")
	case !slices.Contains(c.targets(), target):
		return s.invalid("the cluster cannot be upgraded to %q, only to %v", body.Spec.To, c.targets())
	case c.openWorkflow() != nil:
		return s.invalid("an upgrade workflow is already open")
	}
	w := &workflow{Wire: wireTask{wireType: body.wireType, Metadata: s.newMetadata(""), Spec: wireHop{c.id(), c.Exact, target}}}
	w.Wire.Status.Phase, c.Workflows = "Init", append(c.Workflows, w)
	return s.reply(http.StatusCreated, w.render())
}

func (s *Server) listWorkflows(_ *fake.Request, c *cluster) fake.Reply {
	return s.ok(listOf(shape.Map(c.Workflows, (*workflow).render)))
}

func (s *Server) updateWorkflow(r *fake.Request, c *cluster) fake.Reply {
	var body wireTask
	if refusal := s.parse(r, &body, nil, ""); refusal != nil {
		return *refusal
	}
	w := c.openWorkflow()
	if w == nil || w.Wire.Metadata.UID != r.PathValue("id") || body.Status.Phase != "Cancel" {
		return s.invalid("the fake only cancels an open workflow")
	}
	w.Wire.Status.Phase = body.Status.Phase
	return s.ok(w.render())
}

func (c *cluster) tasks(taskType string) (all []wireTask) {
	for _, w := range c.Workflows {
		for _, t := range w.Tasks {
			if t.Type == taskType {
				all = append(all, t.Wire)
			}
		}
	}
	return all
}

func (s *Server) listTasks(taskType string) clusterHandler {
	return func(_ *fake.Request, c *cluster) fake.Reply { return s.ok(listOf(c.tasks(taskType))) }
}

func (s *Server) showTask(taskType string) clusterHandler {
	return func(r *fake.Request, c *cluster) fake.Reply {
		for _, t := range c.tasks(taskType) {
			if t.Metadata.UID == r.PathValue("id") {
				return s.ok(t)
			}
		}
		return s.notFound("task", r.PathValue("id"))
	}
}
