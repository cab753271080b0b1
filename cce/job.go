package cce

import (
	"cmp"
	"context"
	"errors"
	"regexp"
	"strings"

	"github.com/clusterkit/clusterkit"
	"github.com/clusterkit/clusterkit/internal/apply"
	"github.com/clusterkit/clusterkit/internal/check"
	"github.com/clusterkit/clusterkit/internal/transport"
)

// The effects, as the field tables spell them.
const (
	inPlace  = clusterkit.InPlace
	newNodes = clusterkit.NewNodesOnly
	disrupts = clusterkit.Disrupts
	replaces = clusterkit.NeedsReplacement
)

// The ends that jobs and the tasks of an upgrade share.
const (
	phaseSuccess = "Success"
	phaseFailed  = "Failed"
	phaseError   = "Error"
	phaseLeaving = "Deleting"
)

// wireStarted is the reply to a write that starts a job. Keys match in any
// case, so jobID, jobId and jobid are read alike.
type wireStarted struct {
	JobID    string       `json:"jobid"`
	Metadata wireMetadata `json:"metadata"`
	Status   struct {
		Phase string `json:"phase"`
		JobID string `json:"jobID"`
	} `json:"status"`
	OrderID string `json:"orderID"`
	Spec    struct {
		ExtendParam struct {
			OrderID string `json:"orderID"`
		} `json:"extendParam"`
	} `json:"spec"`
}

func (w wireStarted) whole() error {
	if cmp.Or(w.JobID, w.Status.JobID, w.Metadata.UID, w.OrderID, w.Spec.ExtendParam.OrderID) == "" {
		return transport.Lacks("the ID of a job, a resource or an order")
	}
	return nil
}

// start makes a write, and returns the job to follow.
func (c *Client) start(ctx context.Context, r request) (apply.Receipt, error) {
	w, err := call[wireStarted](ctx, c, r)
	if err != nil {
		return apply.Receipt{}, err
	}
	return apply.Receipt{ID: w.Metadata.UID, Task: cmp.Or(w.JobID, w.Status.JobID), State: apply.State{Word: w.Status.Phase}}, nil
}

type wireJob struct {
	Metadata wireMetadata `json:"metadata"`
	Spec     struct {
		Type         string    `json:"type"`
		ClusterUID   string    `json:"clusterUID"`
		ResourceID   string    `json:"resourceID"`
		ResourceName string    `json:"resourceName"`
		SubJobs      []wireJob `json:"subJobs"`
	} `json:"spec"`
	Status struct {
		Phase   string `json:"phase"`
		Reason  string `json:"reason"`
		Message string `json:"message"`
	} `json:"status"`
}

func (j wireJob) whole() error {
	if j.Status.Phase == "" {
		return transport.Lacks("status.phase")
	}
	return nil
}

func (j *wireJob) tree() []*wireJob {
	all := []*wireJob{j}
	for i := range j.Spec.SubJobs {
		all = append(all, j.Spec.SubJobs[i].tree()...)
	}
	return all
}

func (c *Client) readJob(ctx context.Context, id string) (*wireJob, error) {
	if err := check.IDs("jobID", id); err != nil {
		return nil, err
	}
	return call[wireJob](ctx, c, get("ShowJob", projectPath+transport.Path("jobs", id)))
}

// expand reads the children that matter by their own IDs, since a job lists
// them without theirs.
func (c *Client) expand(ctx context.Context, root *wireJob, matters func(*wireJob) bool) error {
	const most = 10 // an error names no more
	read := 0
	for i := range root.Spec.SubJobs {
		child := &root.Spec.SubJobs[i]
		if read == most || len(child.Spec.SubJobs) > 0 || child.Metadata.UID == "" || !matters(child) {
			continue
		}
		read++
		full, err := c.readJob(ctx, child.Metadata.UID)
		if err == nil {
			child.Spec.SubJobs = full.Spec.SubJobs
		} else if !errors.Is(err, clusterkit.ErrNotFound) {
			return err
		}
	}
	return nil
}

// followJob is the Task of every kind. It also learns the ID of what the job makes.
func (c *Client) followJob(ctx context.Context, run *apply.Run, id string) (apply.State, error) {
	root, err := c.readJob(ctx, id)
	if err != nil {
		return apply.State{}, err
	}
	state := apply.State{Word: root.Status.Phase}
	if root.Status.Phase != phaseSuccess && root.Status.Phase != phaseFailed {
		return state, nil
	}
	t := run.Target()
	// The ID in the reply to a node's create may not be the node's, so the job's wins.
	learns := t.ID == "" || t.Kind == nodeKind && run.Accepted(apply.CreateStep)
	err = c.expand(ctx, root, func(j *wireJob) bool {
		return j.Status.Phase == phaseFailed || learns && j.Spec.Type == "CreateNode"
	})
	if err != nil {
		return state, err
	}
	if learns {
		run.SetID(cmp.Or(madeBy(root, t.Kind), t.ID))
	}
	state.Settled = true
	return state, jobFailure(root)
}

// beingDeleted reports whether a deletion is under way. One that someone else
// began and whose job has failed is not, whatever the phase says.
func (c *Client) beingDeleted(ctx context.Context, run *apply.Run, phase, jobID string) (bool, error) {
	if phase != phaseLeaving || jobID == "" || run.Wrote() || !run.Spare() {
		return phase == phaseLeaving, nil
	}
	job, err := c.readJob(ctx, jobID)
	if errors.Is(err, clusterkit.ErrNotFound) {
		return true, nil
	}
	return err != nil || job.Status.Phase != phaseFailed, unlessDenied(err)
}

func madeBy(root *wireJob, kind string) string {
	if kind == apply.ClusterKind {
		return root.Spec.ClusterUID
	}
	for _, j := range root.tree() {
		if j.Spec.Type == "InstallNode" {
			return j.Spec.ResourceID
		}
	}
	return ""
}

var errorCode = regexp.MustCompile(`CCE\.\d{8}`)

// jobFailure gathers the reason of every failed job in the tree, since the
// root's is often empty, and a root can succeed over a child that failed.
func jobFailure(root *wireJob) error {
	failure := &clusterkit.OperationError{Code: phaseFailed}
	var reasons []string
	for _, j := range root.tree() {
		if j.Status.Phase != phaseFailed {
			continue
		}
		reason := strings.Join(distinct(j.Status.Reason, j.Status.Message), ": ")
		subject := strings.Join(distinct(j.Spec.Type, cmp.Or(j.Spec.ResourceName, j.Spec.ResourceID)), " ")
		reasons = append(reasons, cmp.Or(subject, "job")+": "+cmp.Or(reason, "failed"))
		if j.Spec.Type == "InstallNode" && j.Spec.ResourceID != "" {
			failure.Nodes = append(failure.Nodes, clusterkit.NodeFailure{ID: j.Spec.ResourceID, Message: cmp.Or(reason, phaseFailed)})
		}
		// Reasons are free text. Only these two classes say something of work that is over.
		code := errorCode.FindString(reason)
		if class := classOf(code); errors.Is(class, clusterkit.ErrNoCapacity) || errors.Is(class, clusterkit.ErrQuota) {
			failure.Code, failure.Class = code, class
		}
	}
	if reasons == nil {
		return nil
	}
	failure.Message = strings.Join(reasons, "; ")
	return failure
}

// The old phase can outlive a request. Where neither a job nor a changed value
// would tell, a write calls expectWork, and its resource's phase counts only
// once it was seen at work, or has stayed so for a while.
const oldPhaseNote = "oldPhase"

func expectWork(run *apply.Run) { run.SetNote(oldPhaseNote, "1") }

func sawWork(run *apply.Run) {
	if run.Note(oldPhaseNote) != "" {
		run.SetNote(oldPhaseNote, "")
	}
}

func phaseMayBeOld(run *apply.Run) bool {
	return run.Note(oldPhaseNote) != "" && !run.Overdue(apply.Patience/2)
}

// shownByWork is the Shows of a step that leaves no difference to close. Work
// is a sign of the step only if the resource was idle when the step fell due.
func shownByWork(run *apply.Run, working bool) func(context.Context) (*apply.Receipt, error) {
	const idleNote = "idle"
	if !working {
		run.SetNote(idleNote, "1")
	}
	return func(context.Context) (*apply.Receipt, error) {
		if working && run.Note(idleNote) != "" {
			return &apply.Receipt{}, nil
		}
		return nil, nil
	}
}
