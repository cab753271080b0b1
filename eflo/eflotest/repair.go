package eflotest

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/clusterkit/clusterkit/internal/fake"
	"github.com/clusterkit/clusterkit/internal/shape"
)

const (
	diagnosisTime = 3 * time.Hour
	repairTime    = 2 * time.Hour
)

// FailHardware gives a node a fault that Lingjun has not noticed. Every
// command on it prints the description and exits with 1, and a diagnosis
// confirms the fault. An approved repair, or an empty description, ends it.
func (s *Server) FailHardware(nodeID, description string) {
	s.world.Do(func() {
		if n := s.state.Nodes[nodeID]; n != nil {
			n.Fault = description
		}
	})
}

// setStage puts the node in a state that has one word in a cluster and another outside.
func (n *node) setStage(stage string) {
	if n.OperatingState = "ClusterNode" + stage; n.GroupID == "" {
		n.OperatingState = "UnusedNode" + stage
	}
}

func (n *node) restore() {
	if n.OperatingState = "Using"; n.GroupID == "" {
		n.OperatingState = "Unused"
	}
}

type approveParams struct {
	nodeRef
	OperationType string
}

func (s *Server) approveOperation(_ *fake.Request, p approveParams) fake.Reply {
	n, kind := s.state.Nodes[p.NodeID], strings.TrimSuffix(p.OperationType, "Machine")
	stage := map[string]string{"RepairMachine": "Repairing", "RebootMachine": "Rebooting", "UpgradeMachine": "Upgrading"}[p.OperationType]
	if n == nil {
		return s.refuse(notFound("node", p.NodeID))
	}
	if stage == "" || !strings.HasSuffix(n.OperatingState, "Node"+kind+"PendingApproval") {
		return s.refusef("node %s is %s, so %s cannot be approved", n.NodeID, n.OperatingState, p.OperationType)
	}
	n.setStage(stage)
	s.world.After(repairTime, func() {
		n.restore()
		if r := s.openReport(n.NodeID); kind == "Repair" {
			if n.Fault = ""; r != nil {
				r.end("FaultFinish")
			}
		}
	})
	return s.nothing()
}

// reportCore is DescribeFaultReport's reply, which does not name the node.
type reportCore struct {
	reportRef
	Status, Description, DiagnosisType, CreateTime string
	FinishTime                                     string `json:",omitempty"`
}

type reportRef struct {
	ReportID string `json:"ReportId"`
}

type faultReport struct {
	reportCore
	nodeRef
}

func (r *faultReport) end(status string) {
	r.Status, r.FinishTime = status, stamp(time.Now(), plainUTC)
}

func (s *Server) openReport(nodeID string) *faultReport {
	for _, r := range s.state.Reports {
		if r.NodeID == nodeID && r.FinishTime == "" {
			return r
		}
	}
	return nil
}

type reportParams struct {
	nodeRef
	DiagnosisType, Description string
}

// reportNodeStatus has no daily quota, unlike Lingjun.
func (s *Server) reportNodeStatus(_ *fake.Request, p reportParams) fake.Reply {
	n := s.state.Nodes[p.NodeID]
	switch {
	case n == nil:
		return s.gateway.Refuse(http.StatusNotFound, "InvalidNodeId.NotFound", "The specified node does not exist.")
	case p.DiagnosisType != "COMPREHENSIVE" || p.Description == "":
		return s.refusef("a Description and the DiagnosisType COMPREHENSIVE are required")
	case n.OperatingState != "Using":
		return s.refusef("Node status is %s, expected Using", n.OperatingState)
	case s.openReport(n.NodeID) != nil:
		return s.refusef("Duplicate fault report")
	}
	ref := reportRef{fmt.Sprintf("i-%012d", len(s.state.Reports)+1)}
	r := &faultReport{reportCore{ref, "Processing", p.Description, p.DiagnosisType, stamp(time.Now(), plainUTC), ""}, p.nodeRef}
	s.state.Reports, n.OperatingState = append(s.state.Reports, r), "Diagnosing"
	s.world.After(diagnosisTime, func() {
		if n.Fault == "" {
			r.end("DiagnosisPassed")
			n.restore()
			return
		}
		r.Status = "FaultConfirmed"
		n.setStage("RepairPendingApproval")
	})
	return s.ok(ref)
}

type listReportsParams struct {
	paging
	Nodes  []string
	Status string
}

func (s *Server) listFaultReports(_ *fake.Request, p listReportsParams) fake.Reply {
	page, next := pageOf(fake.Where(s.state.Reports, func(r *faultReport) bool {
		return matches(p.Status, r.Status) && (len(p.Nodes) == 0 || slices.Contains(p.Nodes, r.NodeID))
	}), p.paging)
	return s.ok(struct {
		NextToken string `json:",omitempty"`
		Reports   []faultReport
	}{next, shape.Map(page, shape.Value)})
}

func (s *Server) describeFaultReport(_ *fake.Request, p reportRef) fake.Reply {
	for _, r := range s.state.Reports {
		if r.reportRef == p {
			return s.ok(r.reportCore)
		}
	}
	return s.refusef("fault report %q does not exist", p.ReportID)
}
