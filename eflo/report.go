package eflo

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/clusterkit/clusterkit"
	"github.com/clusterkit/clusterkit/internal/alibaba"
	"github.com/clusterkit/clusterkit/internal/check"
	"github.com/clusterkit/clusterkit/internal/engine"
	"github.com/clusterkit/clusterkit/internal/shape"
	"github.com/clusterkit/clusterkit/internal/transport"
)

// The states of a fault report.
const (
	ReportProcessing     = "Processing"           // the node is being diagnosed
	ReportTerminating    = "DiagnosisTerminating" // someone has stopped the diagnosis
	ReportTerminated     = "DiagnosisTerminated"  // it has stopped
	ReportPassed         = "DiagnosisPassed"      // no fault was found
	ReportFaultConfirmed = "FaultConfirmed"       // a fault was found, and is not yet repaired
	ReportFaultFinished  = "FaultFinish"          // the fault has been dealt with
)

// FaultReportInfo is a report of a faulty node.
type FaultReportInfo struct {
	ID, NodeID  string
	State       string // such as [ReportProcessing]
	Description string
	CreatedAt   time.Time // zero if it cannot be read
	FinishedAt  time.Time // zero while the report is open
}

// ReportNodeOptions are the options of ReportNode. There are none yet.
type ReportNodeOptions struct{}

// ReportNode reports a node as faulty. The node leaves service, with no drain,
// for a diagnosis of three to five hours. Only a ready node of a cluster can be
// reported, so report it before you detach it. If the node has an open report,
// that one is followed.
//
// The operation is done when the diagnosis is, whatever it found. The last
// status's State is the report's, such as [ReportFaultConfirmed] or
// [ReportPassed]. It works only while it is polled.
func (c *Client) ReportNode(ctx context.Context, clusterID, nodeID, description string, _ ReportNodeOptions) (*clusterkit.Operation, error) {
	if strings.TrimSpace(description) == "" {
		return nil, check.Invalid("description", "is required")
	}
	return c.verbs.report.Start(ctx, clusterID, nodeID, reportArgs{description})
}

// ListFaultReportsOptions are filters.
type ListFaultReportsOptions struct {
	NodeID string
	State  string // such as [ReportFaultConfirmed]
}

// ListFaultReports returns the account's fault reports that pass the filters.
func (c *Client) ListFaultReports(ctx context.Context, o ListFaultReportsOptions) ([]FaultReportInfo, error) {
	reports, err := c.readReports(ctx, o)
	return shape.Map(reports, func(w wireReport) FaultReportInfo {
		return FaultReportInfo{w.ReportID, w.NodeID, w.Status, w.Description, alibaba.Time(w.CreateTime), alibaba.Time(w.FinishTime)}
	}), err
}

type wireReport struct{ ReportID, NodeID, Status, Description, CreateTime, FinishTime string }

func (w wireReport) key() string   { return w.ReportID }
func (w *wireReport) Whole() error { return lacking("ReportId", w.ReportID) }

func (w wireReport) closed() bool {
	return w.Status == ReportPassed || w.Status == ReportTerminated || w.Status == ReportFaultFinished
}

func (w wireReport) state() engine.State {
	return engine.State{Idle: w.closed() || w.Status == ReportFaultConfirmed, Word: w.Status, Message: "fault report " + w.ReportID}
}

func (c *Client) readReports(ctx context.Context, o ListFaultReportsOptions) ([]wireReport, error) {
	form := alibaba.Params{"Status": o.State}
	if o.NodeID != "" {
		form["Nodes"] = alibaba.JSONList([]string{o.NodeID})
	}
	reports, err := readPages[wireReport](ctx, c, "ListFaultReports", form, nil)
	return slices.DeleteFunc(reports, func(w wireReport) bool { return o.NodeID != "" && w.NodeID != o.NodeID }), err
}

const reportNodeStatus = "ReportNodeStatus"

type reportArgs struct {
	Description string `json:"-"`
}

func (c *Client) reportJob(t engine.Target, a reportArgs) (engine.Job, error) {
	var vars struct {
		Closed string `json:"closed,omitempty"` // the node's reports that were closed before the call, between commas
	}
	return engine.Job{Vars: &vars, Observe: func(ctx context.Context, _ engine.Scope) (o engine.Observation, err error) {
		reports, err := c.readReports(ctx, ListFaultReportsOptions{NodeID: t.ID})
		if err != nil {
			return o, err
		}
		if vars.Closed == "" {
			closed := slices.DeleteFunc(slices.Clone(reports), func(w wireReport) bool { return !w.closed() })
			vars.Closed = "," + strings.Join(shape.Map(closed, wireReport.key), ",") + ","
		}
		for _, w := range reports {
			if !strings.Contains(vars.Closed, ","+w.ReportID+",") {
				return engine.Observation{State: w.state()}, nil
			}
		}
		o.Idle, o.Writes = true, []engine.Write{{Name: reportNodeStatus, Step: "report the node", Send: func(ctx context.Context) (engine.Receipt, error) {
			return engine.Receipt{}, c.postReport(ctx, t.Cluster, t.ID, a.Description)
		}}}
		return o, nil
	}}, check.IDs("clusterID", t.Cluster, "nodeID", t.ID)
}

func (c *Client) postReport(ctx context.Context, clusterID, nodeID, description string) error {
	if description == "" {
		return check.Invalid("token", "is of a report that was still queued, and a token never sends one; make the call again")
	}
	n, err := c.readNodeOf(ctx, clusterID, nodeID)
	if err != nil {
		return err
	}
	if n.condition() != ready {
		return engine.NotAllowed("%s, and Lingjun takes a report only of one that is %s", n.describe(), NodeUsing)
	}
	return c.api.RPC(ctx, alibaba.RPC{Action: reportNodeStatus, Kind: transport.Once, Form: alibaba.Params{
		"NodeId": nodeID, "DiagnosisType": "COMPREHENSIVE", "Description": description,
	}}, &wireReport{})
}
