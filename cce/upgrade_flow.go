package cce

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"

	"github.com/clusterkit/clusterkit"
	"github.com/clusterkit/clusterkit/internal/apply"
	"github.com/clusterkit/clusterkit/internal/check"
	"github.com/clusterkit/clusterkit/internal/shape"
)

// upgradedNote marks an operation that has seen the upgrade task, and so answers for the nodes.
const upgradedNote = "upgraded"

// flow is one look at an upgrade. All that it needs is read from the service,
// so that it goes on at any step with or without a token.
type flow struct {
	*Client
	run      *apply.Run
	spec     *ClusterUpgrade
	workflow *wireTask
}

// upgradeStep returns the next step towards the spec's version, or nil at the end.
// field is where the caller gave that version.
func (c *Client) upgradeStep(ctx context.Context, run *apply.Run, u *ClusterUpgrade, field string) (*apply.Step, error) {
	info, err := c.readUpgradeInfo(ctx, u.ClusterID)
	if err != nil {
		return nil, err
	}
	order := apply.CompareVersions(info.Version, u.TargetVersion)
	if order > 0 && !run.Wrote() {
		return nil, check.Invalid(field, "is %q; must be above the cluster's version, %s", u.TargetVersion, info.Version)
	}
	f, reached := &flow{Client: c, run: run, spec: u}, order >= 0
	if !reached && u.CurrentVersion != "" && apply.CompareVersions(info.Version, u.CurrentVersion) != 0 {
		return nil, check.Invalid("currentVersion", "is %q, but the cluster's version is %s", u.CurrentVersion, info.Version)
	}
	if err := f.findWorkflow(ctx, info.Version, reached); err != nil {
		return nil, err
	}
	if f.workflow == nil && !reached {
		return f.open(info.Version), info.checkReach(field, u.TargetVersion)
	}
	task, err := f.findUpgradeTask(ctx)
	if err != nil {
		return nil, err
	}
	if task != nil {
		if task.Status.Phase != phaseSuccess || !reached {
			run.SetNote(upgradedNote, "1")
			return following(upgradeTask, task.Metadata.UID), nil
		}
	}
	if reached {
		return f.postcheck(ctx)
	}
	return f.prepareAndUpgrade(ctx)
}

// checkReach goes by the minor version, as the list may hold only the newest
// patches. An empty list tells nothing.
func (u *ClusterUpgradeInfo) checkReach(field, target string) error {
	if len(u.TargetVersions) == 0 || slices.ContainsFunc(u.TargetVersions, func(v string) bool { return minorOf(v) == minorOf(target) }) {
		return nil
	}
	return check.Invalid(field, "is %q, but one upgrade takes the cluster from %s only to %s", target, u.Version, strings.Join(u.TargetVersions, ", "))
}

// findWorkflow takes the open workflow for the target or, once the cluster has
// the version, the one that led there.
func (f *flow) findWorkflow(ctx context.Context, current string, reached bool) error {
	all, err := list[wireTask](ctx, f.Client, get("ListUpgradeWorkFlows", operationPath(f.spec.ClusterID, "upgradeworkflows")))
	var other *wireTask
	for _, w := range all {
		ours, closed := apply.CompareVersions(w.Spec.To, f.spec.TargetVersion) == 0, w.Status.Phase == phaseSuccess
		switch {
		case w.Status.Phase == "Cancel":
		case ours && (!closed || reached && f.workflow == nil):
			f.workflow = w
		case !ours && !closed && apply.CompareVersions(w.Spec.To, current) > 0:
			other = w
		}
	}
	if other != nil && f.workflow == nil && !reached { // what a second one would do is unconfirmed
		return apply.NotAllowed("%s: the workflow %s, to %s, is open; finish or cancel it first", f.run.Target(), other.Metadata.UID, other.Spec.To)
	}
	return err
}

// findUpgradeTask returns the task that is under way, or else the one that belongs to the workflow.
func (f *flow) findUpgradeTask(ctx context.Context) (found *wireTask, err error) {
	all, err := list[wireTask](ctx, f.Client, get("ListUpgradeClusterTasks", operationPath(f.spec.ClusterID, "upgrade", "tasks")))
	for _, task := range all {
		switch phase := task.Status.Phase; {
		case apply.CompareVersions(task.Spec.To, f.spec.TargetVersion) != 0:
		case phase != phaseSuccess && phase != phaseFailed:
			return task, nil
		case f.workflow == nil, found != nil && found.Status.Phase == phaseSuccess:
		case !parseTime(task.Metadata.Created).Before(parseTime(f.workflow.Metadata.Created)):
			found = task
		}
	}
	return found, err
}

func (f *flow) open(current string) *apply.Step {
	const name = "CreateUpgradeWorkFlow"
	return &apply.Step{Name: name, Send: func(ctx context.Context) (apply.Receipt, error) {
		if _, err := f.upgradedAddons(ctx, f.spec); err != nil {
			return apply.Receipt{}, err
		}
		body := wireTask{wireType: typed("WorkFlowTask"), Spec: wireHop{ClusterID: f.spec.ClusterID, From: current, To: f.spec.TargetVersion}}
		_, err := call[wireTask](ctx, f.Client, once(name, http.MethodPost, operationPath(f.spec.ClusterID, "upgradeworkflows"), body))
		return apply.Receipt{}, err
	}}
}

func (f *flow) hop() wireHop {
	return wireHop{ClusterID: f.spec.ClusterID, From: f.workflow.Spec.From, To: f.workflow.Spec.To}
}

func (f *flow) prepareAndUpgrade(ctx context.Context) (*apply.Step, error) {
	id := f.spec.ClusterID
	precheck := wireTask{wireType: typed("PreCheckTask"), Spec: f.hop()}
	precheck.Spec.Skipped = f.spec.SkippedCheckItemLists
	step, err := f.prepare(ctx, precheckTask, once("CreatePreCheck", http.MethodPost, operationPath(id, "precheck"), precheck))
	if step == nil && err == nil && shape.Value(f.spec.IsSnapshot) {
		step, err = f.prepare(ctx, snapshotTask, once("CreateClusterMasterSnapshot", http.MethodPost, snapshotPath(id), nil))
	}
	if step != nil || err != nil {
		return step, err
	}
	return &apply.Step{Name: upgradeCluster, Send: func(ctx context.Context) (apply.Receipt, error) {
		body, err := f.upgradeBody(ctx, f.spec, f.workflow.Spec.To)
		if err != nil {
			return apply.Receipt{}, err
		}
		f.run.SetNote(upgradedNote, "1")
		return f.startTask(ctx, upgradeTask, once(upgradeCluster, http.MethodPost, operationPath(id, "upgrade"), body))
	}}, nil
}

// prepare returns the step that a pre-check or a snapshot still needs. One that
// failed before this operation, or has lapsed, is made again.
func (f *flow) prepare(ctx context.Context, taskType string, r request) (*apply.Step, error) {
	id, _ := f.workflow.point(taskType)
	if id = cmp.Or(f.run.Note(taskType), id); id != "" {
		task, err := f.readTask(ctx, f.spec.ClusterID, taskType, id)
		switch {
		case errors.Is(err, clusterkit.ErrNotFound):
			if f.run.Note(taskType) != "" { // the read lags behind our own write
				return following(taskType, id), nil
			}
		case err != nil:
			return nil, err
		case task.Status.Phase == phaseSuccess && !task.lapsed():
			return nil, nil
		case task.Status.Phase != phaseSuccess && !task.failed():
			return following(taskType, id), nil
		}
	}
	return &apply.Step{Name: strings.TrimSpace(r.Name + " " + id), Send: func(ctx context.Context) (apply.Receipt, error) {
		f.run.SetNote(taskType, "") // should the reply be lost, the workflow names the new task
		return f.startTask(ctx, taskType, r)
	}}, nil
}

func (f *flow) startTask(ctx context.Context, taskType string, r request) (apply.Receipt, error) {
	w, err := call[wireTaskStarted](ctx, f.Client, r)
	if err != nil {
		return apply.Receipt{}, err
	}
	f.run.SetNote(taskType, w.id())
	return apply.Receipt{Task: taskType + "/" + w.id(), State: apply.State{Message: taskName(taskType)}}, nil
}

// following is a step that writes nothing, and joins a task that is under way.
func following(taskType, id string) *apply.Step {
	var receipt apply.Receipt
	if id != "" {
		receipt.Task = taskType + "/" + id
	}
	return &apply.Step{Name: strings.TrimSpace(taskName(taskType) + " " + id), Eager: true, Send: func(context.Context) (apply.Receipt, error) { return receipt, nil }}
}

// postcheck tells CCE that all is well, so it is not sent over nodes that are not.
func (f *flow) postcheck(ctx context.Context) (*apply.Step, error) {
	const name = "CreatePostCheck"
	if f.workflow == nil || !shape.Value(f.spec.IsPostcheck) || f.run.Accepted(name) {
		return nil, nil
	}
	if _, phase := f.workflow.point(postcheckTask); phase == phaseSuccess {
		return nil, nil
	}
	nodes, err := f.readNodes(ctx, f.spec.ClusterID)
	if err != nil || slices.ContainsFunc(nodes, func(n *wireNode) bool { return n.failed() || n.Status.Phase == NodeUpgrading }) {
		f.run.SetNote(upgradedNote, "1")
		return nil, err
	}
	return &apply.Step{Name: name, Send: func(ctx context.Context) (apply.Receipt, error) {
		body := wireTask{wireType: typed("PostCheckTask"), Spec: f.hop()}
		w, err := call[wirePostcheck](ctx, f.Client, repeatable(name, http.MethodPost, operationPath(f.spec.ClusterID, "postcheck"), body))
		if err == nil && w.Status.Phase != phaseSuccess {
			err = apply.Failed(w.Status.Phase, "the cluster was upgraded, but the post-check did not pass")
		}
		return apply.Receipt{}, err
	}}, nil
}
