package eflo

import (
	"cmp"
	"context"
	"net/http"

	"github.com/clusterkit/clusterkit"
	"github.com/clusterkit/clusterkit/internal/alibaba"
	"github.com/clusterkit/clusterkit/internal/apply"
	"github.com/clusterkit/clusterkit/internal/check"
	"github.com/clusterkit/clusterkit/internal/transport"
)

// Maintenance is work that Lingjun proposes for a node, and does only once it is approved.
type Maintenance string

// The kinds of maintenance. Each takes the node out of service.
const (
	MaintenanceRepair  Maintenance = "RepairMachine"
	MaintenanceReboot  Maintenance = "RebootMachine"
	MaintenanceUpgrade Maintenance = "UpgradeMachine"
)

// ApproveMaintenanceOptions are the options of ApproveMaintenance. There are none yet.
type ApproveMaintenanceOptions struct{}

// ApproveMaintenance approves the work that [NodeInfo.PendingMaintenance] names.
// Nothing is drained. The operation is done when the node is back in service,
// which after a repair can take days. A node that waits for other work is
// [clusterkit.ErrInvalid], and one that waits for none is a success. With an
// empty clusterID it takes any node of the account. The operation works only
// while it is polled.
func (c *Client) ApproveMaintenance(ctx context.Context, clusterID, nodeID string, m Maintenance, _ ApproveMaintenanceOptions) (*clusterkit.Operation, error) {
	return c.approveMaintenance().Start(ctx, c.engine, clusterID, nodeID, approveArgs{m})
}

const approveOperation = "ApproveOperation"

type approveArgs struct {
	Maintenance Maintenance `json:"maintenance"`
}

func (c *Client) approveMaintenance() apply.Verb[approveArgs] {
	return apply.Verb[approveArgs]{Kind: nodeKind, Name: "approve", Job: func(t apply.Target, a approveArgs) (apply.Job, error) {
		job := apply.Job{Look: func(ctx context.Context, run *apply.Run) (apply.State, *apply.Step, error) {
			return c.lookAtMaintenance(ctx, run, a.Maintenance)
		}}
		return job, check.Args(func(v check.V) {
			v.ID("clusterID", t.Cluster)
			v.NeedID("nodeID", t.ID)
			v.Required("maintenance", a.Maintenance != "")
			check.OneOf(v, "maintenance", a.Maintenance, MaintenanceRepair, MaintenanceReboot, MaintenanceUpgrade) // Lingjun does not check it
		})
	}}
}

func (c *Client) lookAtMaintenance(ctx context.Context, run *apply.Run, m Maintenance) (apply.State, *apply.Step, error) {
	t := run.Target()
	if run.Wrote() {
		t.Cluster = "" // it may be detached during the work
	}
	n, err := c.readNodeOf(ctx, t.Cluster, t.ID)
	if err != nil {
		return apply.State{}, nil, err
	}
	state := apply.State{Word: n.OperatingState, Message: n.explanation(), Desired: 1}
	switch n.condition() {
	case suspended:
		return state, nil, suspendedError(n)
	case changing, inMaintenance:
		return state, nil, nil
	case awaitingApproval:
	default:
		state.Settled, state.Ready = true, 1
		return state, nil, nil
	}
	if pending := n.pendingMaintenance(); pending != m && !run.Wrote() {
		return state, nil, check.Invalid("maintenance", "is %s, but node %s waits for %s", m, n.NodeID, pending)
	} else if pending != m {
		state.Paused = true
		return state, nil, nil
	}
	state.Settled = true
	return state, &apply.Step{Name: approveOperation, Patience: taskPatience, Send: func(ctx context.Context) (apply.Receipt, error) {
		return apply.Receipt{}, c.postApproval(ctx, t.ID, m)
	}}, nil
}

type approvalReply struct{ RequestID, ErrorMessage string }

func (r *approvalReply) Whole() error {
	return lacking("RequestId", cmp.Or(r.RequestID, r.ErrorMessage))
}

func (c *Client) postApproval(ctx context.Context, nodeID string, m Maintenance) error {
	var reply approvalReply
	err := c.api.RPC(ctx, alibaba.RPC{Action: approveOperation, Kind: transport.Once, Form: alibaba.Params{"NodeId": nodeID, "OperationType": string(m)}}, &reply)
	if err == nil && reply.ErrorMessage != "" { // a refusal can come under status 200
		return &clusterkit.APIError{Service: service, Call: approveOperation, Message: reply.ErrorMessage, RequestID: reply.RequestID, StatusCode: http.StatusOK}
	}
	return err
}
