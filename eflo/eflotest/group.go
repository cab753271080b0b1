package eflotest

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"maps"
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
	Deleting            bool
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

func (g *group) loginType() string {
	switch {
	case g.KeyPairName != "" && g.LoginPassword != "":
		return "both"
	case g.KeyPairName != "":
		return "keypair"
	case g.LoginPassword != "":
		return "password"
	}
	return ""
}

func (s *Server) describeNodeGroup(_ *fake.Request, p groupRef) fake.Reply {
	g := s.state.Groups[p.GroupID]
	if g == nil {
		return s.invalid("node group %q does not exist", p.GroupID)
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
	GroupID                                                string `json:"NodeGroupId"`
	ImageID                                                string `json:"ImageId"`
	RAMRoleName                                            string `json:"RamRoleName"`
	NewNodeGroupName, KeyPairName, LoginPassword, UserData string
	FileSystemMountEnabled                                 *bool
}

// updateNodeGroup renames at once, and with no task if that is all. It clears
// nothing, and touches no node.
func (s *Server) updateNodeGroup(r *fake.Request, p updateGroupParams) fake.Reply {
	g := s.state.Groups[p.GroupID]
	if g == nil {
		return s.invalid("node group %q does not exist", p.GroupID)
	}
	g.NodeGroupName = cmp.Or(p.NewNodeGroupName, g.NodeGroupName)
	if p == (updateGroupParams{GroupID: p.GroupID, NewNodeGroupName: p.NewNodeGroupName}) {
		return s.ok(taskRef{})
	}
	return s.ok(taskRef{s.run(r, s.state.Clusters[g.ClusterID], work{takes: settingsTime, done: func() {
		g.ImageID, g.RAMRoleName, g.UserData = cmp.Or(p.ImageID, g.ImageID), cmp.Or(p.RAMRoleName, g.RAMRoleName), cmp.Or(p.UserData, g.UserData)
		g.KeyPairName, g.LoginPassword = cmp.Or(p.KeyPairName, g.KeyPairName), cmp.Or(p.LoginPassword, g.LoginPassword)
		fake.Set(&g.FileSystemMountEnabled, p.FileSystemMountEnabled)
	}})})
}

func (s *Server) deleteNodeGroup(_ *fake.Request, p groupRef) fake.Reply {
	g := s.state.Groups[p.GroupID]
	if g == nil || g.Deleting {
		return s.nothing()
	}
	c, err := s.openCluster(p.ClusterID)
	switch {
	case err != nil:
		return s.invalid("%v", err)
	case g.ClusterID != c.ClusterID || len(g.NodeIDs) > 0:
		return s.invalid("node group %s is not an empty group of the cluster", g.ID)
	}
	g.Deleting = true
	s.world.After(settingsTime, func() {
		delete(s.state.Groups, g.ID)
		c.GroupIDs = without(c.GroupIDs, g.ID)
	})
	return s.nothing()
}
