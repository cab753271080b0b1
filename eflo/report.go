package eflo

import (
	"context"
	"strings"
	"time"

	"github.com/clusterkit/clusterkit"
	"github.com/clusterkit/clusterkit/internal/alibaba"
	"github.com/clusterkit/clusterkit/internal/check"
	"github.com/clusterkit/clusterkit/internal/shape"
)

// The states of a fault report.
const (
	FaultReportProcessing  = "Processing"           // the node is being diagnosed
	FaultReportTerminating = "DiagnosisTerminating" // someone has stopped the diagnosis
	FaultReportTerminated  = "DiagnosisTerminated"  // it has stopped
	FaultReportPassed      = "DiagnosisPassed"      // no fault was found
	FaultReportConfirmed   = "FaultConfirmed"       // a fault was found, and is not yet repaired
	FaultReportFinished    = "FaultFinish"          // the fault has been dealt with
)

// FaultReportInfo is a report of a faulty node.
type FaultReportInfo struct {
	ID, NodeID  string
	State       string // such as [FaultReportProcessing]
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
// status's State is the report's, such as [FaultReportConfirmed] or
// [FaultReportPassed]. It works only while it is polled.
func (c *Client) ReportNode(ctx context.Context, clusterID, nodeID, description string, _ ReportNodeOptions) (*clusterkit.Operation, error) {
	if strings.TrimSpace(description) == "" {
		return nil, check.Invalid("description", "is required")
	}
	return c.verbs.report.Start(ctx, clusterID, nodeID, reportArgs{description})
}

// ListFaultReportsOptions are filters.
type ListFaultReportsOptions struct {
	NodeID string
	State  string // such as [FaultReportConfirmed]
}

// ListFaultReports returns the account's fault reports that pass the filters.
func (c *Client) ListFaultReports(ctx context.Context, o ListFaultReportsOptions) ([]FaultReportInfo, error) {
	reports, err := c.readReports(ctx, o)
	return shape.Map(reports, func(w wireReport) FaultReportInfo {
		return FaultReportInfo{w.ReportID, w.NodeID, w.Status, w.Description, alibaba.Time(w.CreateTime), alibaba.Time(w.FinishTime)}
	}), err
}
