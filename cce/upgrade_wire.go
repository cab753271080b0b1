package cce

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/clusterkit/clusterkit"
	"github.com/clusterkit/clusterkit/internal/check"
	"github.com/clusterkit/clusterkit/internal/engine"
	"github.com/clusterkit/clusterkit/internal/transport"
)

const (
	upgradeCluster = "UpgradeCluster"
	confirmUpgrade = "CreatePostCheck"
)

// The types of a workflow's tasks.
const (
	precheckTask  = "PreCheck"
	snapshotTask  = "Snapshot"
	upgradeTask   = "Cluster"
	postcheckTask = "PostCheck"
)

type wireUpgradeInfo struct {
	Spec struct {
		Versions struct {
			Release string   `json:"release"`
			Patch   string   `json:"patch"`
			Targets []string `json:"targetVersions"`
		} `json:"versionInfo"`
	} `json:"spec"`
}

func (w wireUpgradeInfo) whole() error {
	return transport.Need("spec.versionInfo.release", w.Spec.Versions.Release != "")
}

func (c *Client) readUpgradeInfo(ctx context.Context, clusterID string) (*ClusterUpgradeInfo, error) {
	return infoOf(func(w *wireUpgradeInfo) ClusterUpgradeInfo {
		v := w.Spec.Versions
		return ClusterUpgradeInfo{strings.Join(distinct(v.Release, v.Patch), "-"), v.Targets}
	})(call[wireUpgradeInfo](transport.About(ctx, clusterID, clusterID), c, get("ShowClusterUpgradeInfo", clusterPath(clusterID, "upgradeinfo"))))
}

// wireHop is the spec of a workflow and of its two checks, which must repeat
// the workflow's versions to the letter.
type wireHop struct {
	ClusterID string                `json:"clusterID"`
	From      string                `json:"clusterVersion"`
	To        string                `json:"targetVersion"`
	Skipped   []UpgradeSkippedCheck `json:"skippedCheckItemList,omitzero"`
}

// wireTask is a workflow or any of its tasks.
type wireTask struct {
	wireType
	Metadata wireMetadata `json:"metadata,omitzero"`
	Spec     wireHop      `json:"spec"`
	Status   struct {
		Phase    string `json:"phase"`
		Progress string `json:"progress"`
		Message  string `json:"message"`
		Expires  string `json:"expireTimeStamp"`
		Points   []struct {
			Type   string `json:"taskType"`
			ID     string `json:"taskID"`
			Status string `json:"status"`
		} `json:"pointStatuses"`
		Cluster wireChecks `json:"clusterCheckStatus"`
		Addons  wireChecks `json:"addonCheckStatus"`
		Nodes   struct {
			Each []struct {
				wireChecks
				Node wireMetadata `json:"nodeInfo"`
			} `json:"nodeStageStatus"`
		} `json:"nodeCheckStatus"`
	} `json:"status,omitzero"`
}

type wireChecks struct {
	Items []struct {
		Name    string `json:"name"`
		Kind    string `json:"kind"`
		Level   string `json:"level"`
		Phase   string `json:"phase"`
		Message string `json:"message"`
	} `json:"itemsStatus"`
}

func (w wireTask) whole() error { return w.Metadata.whole() }

// point returns the ID and the phase of the workflow's task of this type, if it names one.
func (w *wireTask) point(taskType string) (id, phase string) {
	for _, p := range w.Status.Points {
		if p.Type == taskType {
			id, phase = p.ID, p.Status
		}
	}
	return id, phase
}

func operationPath(clusterID string, below ...string) string {
	return clusterPath(clusterID, "operation") + transport.Path(below...)
}

// snapshotPath is in version 3.1 of the API, unlike every other.
func snapshotPath(clusterID string, below ...string) string {
	return "/api/v3.1" + strings.TrimPrefix(operationPath(clusterID, "snapshot"), "/api/v3") + transport.Path(below...)
}

// readTask reads a task of the given type. A snapshot can only be listed.
func (c *Client) readTask(ctx context.Context, clusterID, taskType, id string) (*wireTask, error) {
	if err := check.IDs("taskID", id); err != nil {
		return nil, err
	}
	switch taskType {
	case precheckTask:
		return call[wireTask](ctx, c, get("ShowPreCheck", operationPath(clusterID, "precheck", "tasks", id)))
	case upgradeTask:
		return call[wireTask](ctx, c, get("ShowUpgradeClusterTask", operationPath(clusterID, "upgrade", "tasks", id)))
	}
	all, err := list[wireTask](ctx, c, get("ListClusterMasterSnapshotTasks", snapshotPath(clusterID, "tasks")))
	if at := slices.IndexFunc(all, func(w *wireTask) bool { return w.Metadata.UID == id }); at >= 0 {
		return all[at], nil
	}
	return nil, cmp.Or(err, engine.NotFound("snapshot", id))
}

func (c *Client) readUpgradeTasks(ctx context.Context, clusterID string) ([]*wireTask, error) {
	return list[wireTask](ctx, c, get("ListUpgradeClusterTasks", operationPath(clusterID, "upgrade", "tasks")))
}

// wireTaskStarted holds the ID, which a snapshot's reply has at the top.
type wireTaskStarted struct {
	UID      string       `json:"uid"`
	Metadata wireMetadata `json:"metadata"`
}

func (w wireTaskStarted) id() string { return cmp.Or(w.UID, w.Metadata.UID) }

func (w wireTaskStarted) whole() error { return wireMetadata{UID: w.id()}.whole() }

type wirePostcheck struct {
	Status struct {
		Phase string `json:"phase"`
	} `json:"status"`
}

func (w wirePostcheck) whole() error { return transport.Need("status.phase", w.Status.Phase != "") }

type wireUpgrade struct {
	Type wireType `json:"metadata"` // here alone, kind and apiVersion are inside metadata
	Spec struct {
		Action wireUpgradeAction `json:"clusterUpgradeAction"`
	} `json:"spec"`
}

type wireUpgradeAction struct {
	TargetVersion string                     `json:"targetVersion"`
	Strategy      UpgradeStrategy            `json:"strategy"`
	Addons        []wireUpgradeAddon         `json:"addons,omitzero"`
	PoolOrder     map[string]int             `json:"nodePoolOrder,omitzero"`
	NodeOrder     map[string]json.RawMessage `json:"nodeOrder,omitzero"`
	OnlyUpgrade   *bool                      `json:"isOnlyUpgrade,omitzero"`
}

type wireUpgradeAddon struct {
	Template  string `json:"addonTemplateName"`
	Operation string `json:"operation"`
	Version   string `json:"version"`
	Values    object `json:"values"`
}

func (c *Client) upgradeBody(ctx context.Context, u *ClusterUpgrade, exactTarget string) (body wireUpgrade, err error) {
	body.Type = typed("UpgradeTask")
	body.Spec.Action = wireUpgradeAction{
		TargetVersion: exactTarget,
		Strategy:      UpgradeStrategy{rollingUpdate, &InPlaceRollingUpdate{cmp.Or(u.batch(), new(20))}}, // CCE has no default
		PoolOrder:     u.NodePoolOrder, NodeOrder: u.NodeOrder, OnlyUpgrade: u.IsOnlyUpgrade,
	}
	installed, err := c.upgradedAddons(ctx, u)
	for i := 0; err == nil && i < len(installed); i++ {
		a := u.Addons[i]
		addon := wireUpgradeAddon{Template: a.AddonTemplateName, Operation: cmp.Or(a.Operation, patchAddon), Version: a.Version}
		addon.Values, err = c.valuesAt(ctx, installed[i], a.Version, a.Values)
		body.Spec.Action.Addons = append(body.Spec.Action.Addons, addon)
	}
	return body, err
}

// upgradedAddons reads the add-ons that the upgrade names, in its order.
func (c *Client) upgradedAddons(ctx context.Context, u *ClusterUpgrade) ([]*wireAddon, error) {
	if len(u.Addons) == 0 {
		return nil, nil
	}
	all, err := c.readAddons(ctx, u.ClusterID)
	named := make([]*wireAddon, len(u.Addons))
	for i := 0; err == nil && i < len(named); i++ {
		if named[i], err = addonNamed(all, u.Addons[i].AddonTemplateName); errors.Is(err, clusterkit.ErrNotFound) {
			err = check.Invalid(fmt.Sprintf("addons[%d].addonTemplateName", i), "is %.80q, which is not installed", u.Addons[i].AddonTemplateName)
		}
	}
	return named, err
}
