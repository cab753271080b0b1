package eflotest

import (
	"cmp"
	"net/http"

	"github.com/clusterkit/clusterkit/internal/fake"
	"github.com/clusterkit/clusterkit/internal/shape"
)

// AddFreeHyperNodes adds n hyper nodes of two machines each that are in no
// cluster, and returns their IDs. The machines are listed as nodes too.
func (s *Server) AddFreeHyperNodes(n int) (hyperNodeIDs []string) {
	s.world.Do(func() {
		for range n {
			h := s.newNode("", MachineType, Zone)
			s.dropNode(h) // no list of nodes has it
			for range 2 {
				tray := s.newNode("", MachineType, Zone)
				tray.HyperNodeID, h.TrayIDs = h.NodeID, append(h.TrayIDs, tray.NodeID)
			}
			s.state.HyperNodes[h.NodeID], hyperNodeIDs = h, append(hyperNodeIDs, h.NodeID)
		}
		s.state.HyperNodeIDs = append(s.state.HyperNodeIDs, hyperNodeIDs...)
	})
	return hyperNodeIDs
}

// machine returns the node or hyper node, or nil.
func (s *Server) machine(id string) *node { return cmp.Or(s.state.Nodes[id], s.state.HyperNodes[id]) }

type hyperNodeRef struct {
	HyperNodeID string `json:"HyperNodeId"`
}

// hyperNodeCore is what every reply tells of a hyper node.
type hyperNodeCore struct {
	hyperNodeRef
	ZoneID   string `json:"ZoneId"`
	HPNZone  string `json:"HpnZone"`
	GroupID  string `json:"NodeGroupId,omitempty"`
	Hostname string `json:",omitempty"`

	OperatingState, MachineType, CreateTime, ExpireTime string
}

func (s *Server) hyperNodeCoreOf(h *node) hyperNodeCore {
	core := s.nodeCoreOf(h, plainUTC)
	if core.OperatingState == "Using" || core.OperatingState == "Unused" {
		core.OperatingState = "Healthy" + core.OperatingState
	}
	return hyperNodeCore{hyperNodeRef{h.NodeID}, h.ZoneID, h.HPNZone, h.GroupID, h.Hostname, core.OperatingState, h.MachineType, core.CreateTime, core.ExpiredTime}
}

func (s *Server) listHyperNodes(p paging, keep func(*node) bool) fake.Reply {
	type item struct {
		hyperNodeCore
		CommodityCode string
		TaskID        string `json:"TaskId,omitempty"`
	}
	ids, next := pageOf(fake.Where(s.state.HyperNodeIDs, func(id string) bool { return keep(s.state.HyperNodes[id]) }), p)
	return s.ok(struct {
		NextToken  string `json:",omitempty"`
		HyperNodes []item
	}{next, shape.Map(ids, func(id string) item {
		h := s.state.HyperNodes[id]
		listed := item{hyperNodeCore: s.hyperNodeCoreOf(h), CommodityCode: h.commodityCode()}
		if h.GroupID != "" {
			listed.TaskID = h.TaskID
		}
		return listed
	})})
}

func (s *Server) listClusterHyperNodes(_ *fake.Request, p listGroupsParams) fake.Reply {
	if s.state.Clusters[p.ClusterID] == nil {
		return s.refuse(notFound("cluster", p.ClusterID))
	}
	return s.listHyperNodes(p.paging, func(h *node) bool { return s.clusterIDOf(h) == p.ClusterID && matches(p.GroupID, h.GroupID) })
}

func (s *Server) listFreeHyperNodes(_ *fake.Request, p listFreeParams) fake.Reply {
	return s.listHyperNodes(p.paging, func(h *node) bool { return h.GroupID == "" && p.passes(h) })
}

func (s *Server) describeHyperNode(_ *fake.Request, p hyperNodeRef) fake.Reply {
	h := s.state.HyperNodes[p.HyperNodeID]
	if h == nil {
		return s.gateway.Refuse(http.StatusNotFound, "InvalidHyperNodeId.NotFound", "The specified hyper node does not exist.")
	}
	return s.ok(struct {
		hyperNodeCore
		ClusterID string `json:"ClusterId,omitempty"`
		Nodes     []nodeRef
	}{s.hyperNodeCoreOf(h), s.clusterIDOf(h), shape.Map(h.TrayIDs, func(id string) nodeRef { return nodeRef{id} })})
}
