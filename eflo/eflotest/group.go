package eflotest

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"time"
	"unicode/utf8"

	"github.com/clusterkit/clusterkit/internal/fake"
	"github.com/clusterkit/clusterkit/internal/shape"
)

type group struct {
	groupParams
	ID, ClusterID, Zone string
	NodeIDs             []string
	Created             time.Time
}

// groupParams is what CreateCluster and CreateNodeGroup both take.
type groupParams struct {
	NodeGroupName, NodeGroupDescription, MachineType string
	UserData, KeyPairName, LoginPassword             string
	ImageID                                          string `json:"ImageId"`
	RAMRoleName                                      string `json:"RamRoleName"`
	VirtualGPUEnabled                                bool   `json:"VirtualGpuEnabled"`
	FileSystemMountEnabled                           bool
	SystemDisk                                       *systemDisk
}

type systemDisk struct {
	Category, PerformanceLevel string
	Size                       int
}

type groupRef struct {
	ClusterID string `json:"ClusterId"`
	GroupID   string `json:"NodeGroupId"`
}

func (s *Server) newGroup(c *cluster, zone string, p groupParams) *group {
	g := &group{groupParams: p, ID: s.newID(), ClusterID: c.ClusterID, Zone: zone, Created: time.Now()}
	if d := p.SystemDisk; d != nil {
		g.SystemDisk = &systemDisk{cmp.Or(d.Category, "cloud_essd"), cmp.Or(d.PerformanceLevel, "PL1"), cmp.Or(d.Size, 200)}
	}
	s.state.Groups[g.ID], c.GroupIDs = g, append(c.GroupIDs, g.ID)
	return g
}

type createGroupParams struct {
	clusterRef
	NodeUnit  json.RawMessage
	NodeGroup struct {
		groupParams
		Az string
	}
}

func (s *Server) createNodeGroup(_ *fake.Request, p createGroupParams) fake.Reply {
	c, want := s.state.Clusters[p.ClusterID], p.NodeGroup
	switch {
	case c == nil || c.Deleting || c.OperatingState == "initializing":
		return s.invalid("cluster %q is not running", p.ClusterID)
	case slices.Contains([]string{want.NodeGroupName, want.Az, want.MachineType, want.ImageID}, ""):
		return s.invalid("NodeGroupName, Az, MachineType and ImageId are required")
	}
	if err := cmp.Or(want.vet(), s.vetGroupName(c, want.NodeGroupName, "")); err != nil {
		return s.refuse(err)
	}
	return s.ok(struct {
		ID            string `json:"NodeGroupId"`
		NodeGroupName string
	}{s.newGroup(c, want.Az, want.groupParams).ID, want.NodeGroupName})
}

// groupCore is what both replies tell of a group under the same names.
type groupCore struct {
	ClusterID                                                   string `json:"ClusterId"`
	ImageID                                                     string `json:"ImageId"`
	VirtualGPUEnabled                                           bool   `json:"VirtualGpuEnabled"`
	FileSystemMountEnabled                                      bool
	ClusterName, MachineType, ImageName, CreateTime, UpdateTime string
}

func (s *Server) groupCoreOf(g *group, layout string) groupCore {
	return groupCore{
		g.ClusterID, g.ImageID, g.VirtualGPUEnabled, g.FileSystemMountEnabled,
		s.state.Clusters[g.ClusterID].ClusterName, g.MachineType, imageName(g.ImageID), stamp(g.Created, layout), stamp(g.Created, layout),
	}
}

// plainScript is user data as Alibaba's samples of the replies show it.
func plainScript(userData string) string {
	if script, err := base64.StdEncoding.DecodeString(userData); err == nil && utf8.Valid(script) {
		return string(script)
	}
	return userData
}

func (p groupParams) loginType() string {
	switch {
	case p.KeyPairName != "" && p.LoginPassword != "":
		return "both"
	case p.KeyPairName != "":
		return "keypair"
	case p.LoginPassword != "":
		return "password"
	}
	return ""
}

func (s *Server) describeNodeGroup(_ *fake.Request, p groupRef) fake.Reply {
	g := s.state.Groups[p.GroupID]
	if g == nil {
		return s.refusef("node group %q does not exist", p.GroupID)
	}
	return s.ok(struct {
		groupCore
		ID                                                 string `json:"NodeGroupId"`
		NodeGroupName, NodeGroupDescription, Az, NodeCount string
		KeyPairName, LoginType, UserData                   string      `json:",omitempty"`
		RAMRoleName                                        string      `json:"RamRoleName,omitempty"`
		SystemDisk                                         *systemDisk `json:",omitempty"`
	}{
		s.groupCoreOf(g, plainNoZone), g.ID, g.NodeGroupName, g.NodeGroupDescription, g.Zone, strconv.Itoa(len(g.NodeIDs)),
		g.KeyPairName, g.loginType(), plainScript(g.UserData), g.RAMRoleName, g.SystemDisk,
	})
}

type listGroupsParams struct {
	groupRef
	paging
}

func (s *Server) listNodeGroups(_ *fake.Request, p listGroupsParams) fake.Reply {
	type item struct {
		groupCore
		GroupID                string `json:"GroupId"`
		ZoneID                 string `json:"ZoneId"`
		GroupName, Description string
		NodeCount              int
	}
	all := shape.Value(s.state.Clusters[p.ClusterID]).GroupIDs
	if p.ClusterID == "" {
		all = slices.Sorted(maps.Keys(s.state.Groups))
	} else if s.state.Clusters[p.ClusterID] == nil {
		return s.invalid("The specified parameter ClusterId is not valid.")
	}
	p.MaxResults = max(p.MaxResults, 20)
	ids, next := pageOf(fake.Where(all, func(id string) bool { return matches(p.GroupID, id) }), p.paging)
	return s.ok(struct {
		NextToken string `json:",omitempty"`
		Groups    []item `json:",omitempty"`
	}{next, shape.Map(ids, func(id string) item {
		g := s.state.Groups[id]
		return item{s.groupCoreOf(g, microNoZone), g.ID, g.Zone, g.NodeGroupName, g.NodeGroupDescription, len(g.NodeIDs)}
	})})
}

type updateGroupParams struct {
	GroupID                                                string  `json:"NodeGroupId"`
	ImageID                                                string  `json:"ImageId"`
	RAMRoleName                                            *string `json:"RamRoleName"`
	SystemDisk                                             *struct{ PerformanceLevel string }
	NewNodeGroupName, KeyPairName, LoginPassword, UserData string
	FileSystemMountEnabled                                 *bool
}

// updateNodeGroup touches no node. A key pair, a password and the mount flag
// take a task, and each request starts another; the rest changes at once.
func (s *Server) updateNodeGroup(r *fake.Request, p updateGroupParams) fake.Reply {
	g := s.state.Groups[p.GroupID]
	switch {
	case g == nil:
		return s.refusef("node group %q does not exist", p.GroupID)
	case p.NewNodeGroupName == "":
		return s.refuse(&codedError{http.StatusBadRequest, "MissingParameter.NewNodeGroupName", "NewNodeGroupName is mandatory for this action."})
	case g.FileSystemMountEnabled && p.FileSystemMountEnabled != nil && !*p.FileSystemMountEnabled:
		return s.refuse(unsatisfied("FileSystemMountEnabled are not supported to be closed"))
	case p.SystemDisk != nil && g.SystemDisk == nil:
		return s.refuse(unsatisfied("a group with a cloud system disk"))
	}
	c := s.state.Clusters[g.ClusterID]
	if err := cmp.Or(vetUserData(p.UserData), vetPassword(p.LoginPassword), s.vetGroupName(c, p.NewNodeGroupName, g.ID)); err != nil {
		return s.refuse(err)
	}
	g.NodeGroupName, g.ImageID, g.UserData = p.NewNodeGroupName, cmp.Or(p.ImageID, g.ImageID), cmp.Or(p.UserData, g.UserData)
	fake.Set(&g.RAMRoleName, p.RAMRoleName)
	if p.SystemDisk != nil {
		g.SystemDisk.PerformanceLevel = cmp.Or(p.SystemDisk.PerformanceLevel, g.SystemDisk.PerformanceLevel)
	}
	if p.KeyPairName == "" && p.LoginPassword == "" && p.FileSystemMountEnabled == nil {
		return s.nothing()
	}
	return s.ok(taskRef{s.run(r, c, work{takes: settingsTime, done: func() {
		g.KeyPairName, g.LoginPassword = cmp.Or(p.KeyPairName, g.KeyPairName), cmp.Or(p.LoginPassword, g.LoginPassword)
		fake.Set(&g.FileSystemMountEnabled, p.FileSystemMountEnabled)
	}})})
}

func (s *Server) deleteNodeGroup(_ *fake.Request, p groupRef) fake.Reply {
	g := s.state.Groups[p.GroupID]
	c, err := s.openCluster(p.ClusterID)
	switch {
	case err != nil:
		return s.refuse(err)
	case g == nil || g.ClusterID != c.ClusterID:
		return s.refusef("node group %q does not exist", p.GroupID)
	case len(g.NodeIDs) > 0:
		return s.refusef("node group %s is not an empty group", g.ID)
	case len(c.GroupIDs) == 1:
		return s.refusef("the last node group of a cluster cannot be deleted")
	}
	delete(s.state.Groups, g.ID)
	c.GroupIDs = without(c.GroupIDs, g.ID)
	return s.nothing()
}
