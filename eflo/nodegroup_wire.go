package eflo

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/clusterkit/clusterkit"
	"github.com/clusterkit/clusterkit/internal/alibaba"
	"github.com/clusterkit/clusterkit/internal/engine"
	"github.com/clusterkit/clusterkit/internal/shape"
	"github.com/clusterkit/clusterkit/internal/transport"
)

// wireGroup is a group in either reply; the two name four fields differently.
type wireGroup struct {
	GroupID, GroupName, Description, ZoneID                         string // ListNodeGroups
	RequestID, NodeGroupID, NodeGroupName, NodeGroupDescription, AZ string // DescribeNodeGroup
	KeyPairName, RAMRoleName, UserData, LoginType                   string // likewise
	SystemDisk                                                      wireSystemDisk

	ClusterID, MachineType, ImageID, ImageName, CreateTime, UpdateTime string
	FileSystemMountEnabled, VirtualGPUEnabled                          *bool
	NodeCount                                                          int
}

type wireSystemDisk struct {
	Category         string `json:",omitzero"`
	PerformanceLevel string `json:",omitzero"`
	Size             int    `json:",omitzero"`
}

func (w wireGroup) key() string  { return cmp.Or(w.GroupID, w.NodeGroupID) }
func (w wireGroup) name() string { return cmp.Or(w.GroupName, w.NodeGroupName) }
func (w wireGroup) zone() string { return cmp.Or(w.ZoneID, w.AZ) }
func (w *wireGroup) Whole() error {
	return transport.Need("NodeGroupId", cmp.Or(w.key(), w.RequestID) != "")
}

func (w wireGroup) info() NodeGroupInfo {
	zone := w.zone()
	if w.SystemDisk.Category == "system" { // Alibaba's sample reply has the disk's role here
		w.SystemDisk.Category = ""
	}
	return NodeGroupInfo{
		ID: w.key(), NodeCount: w.NodeCount, ImageName: w.ImageName,
		CreatedAt: alibaba.Time(w.CreateTime), UpdatedAt: alibaba.Time(w.UpdateTime),
		Spec: NodeGroup{
			ClusterID: w.ClusterID, NodeGroupName: w.name(), NodeGroupDescription: cmp.Or(w.Description, w.NodeGroupDescription),
			AZ: zone, ZoneID: zone, MachineType: w.MachineType, ImageID: w.ImageID,
			UserData: w.UserData, KeyPairName: w.KeyPairName, RAMRoleName: w.RAMRoleName,
			FileSystemMountEnabled: new(shape.Value(w.FileSystemMountEnabled)),
			VirtualGPUEnabled:      new(shape.Value(w.VirtualGPUEnabled)),
			SystemDisk:             shape.NonZero(SystemDisk(w.SystemDisk)),
		},
	}
}

// wireNewGroup is a group in CreateCluster, with ZoneId and Nodes, or in CreateNodeGroup, with Az.
type wireNewGroup struct {
	NodeGroupName          string
	NodeGroupDescription   string         `json:",omitzero"`
	AZ                     string         `json:"Az,omitzero"`
	ZoneID                 string         `json:"ZoneId,omitzero"`
	MachineType            string         `json:",omitzero"`
	ImageID                string         `json:"ImageId,omitzero"`
	UserData               string         `json:",omitzero"`
	KeyPairName            string         `json:",omitzero"`
	LoginPassword          string         `json:",omitzero"`
	RAMRoleName            string         `json:"RamRoleName,omitzero"`
	FileSystemMountEnabled *bool          `json:",omitzero"`
	VirtualGPUEnabled      *bool          `json:"VirtualGpuEnabled,omitzero"`
	SystemDisk             wireSystemDisk `json:",omitzero"`
	Nodes                  []wireMember   `json:",omitempty"`
}

func (g *NodeGroup) wire() wireNewGroup {
	return wireNewGroup{
		NodeGroupName: g.NodeGroupName, NodeGroupDescription: g.NodeGroupDescription, MachineType: g.MachineType, ImageID: g.ImageID,
		UserData: encodeUserData(g.UserData), KeyPairName: g.KeyPairName, LoginPassword: g.LoginPassword.Reveal(), RAMRoleName: g.RAMRoleName,
		FileSystemMountEnabled: g.FileSystemMountEnabled, VirtualGPUEnabled: g.VirtualGPUEnabled,
		SystemDisk: wireSystemDisk(shape.Value(g.SystemDisk)),
	}
}

// secrets has the user data too, since scripts often hold keys.
func (g *NodeGroup) secrets() []string {
	return append(append(shape.Map(g.Nodes, Node.password), g.LoginPassword.Reveal()), scriptForms(g.UserData)...)
}

// readGroups lists the cluster's groups, or the one with the given ID.
func (c *Client) readGroups(ctx context.Context, clusterID, id string) ([]wireGroup, error) {
	ctx = transport.About(ctx, clusterID, id)
	list := func() ([]wireGroup, error) {
		return readPages[wireGroup](ctx, c, "ListNodeGroups", alibaba.Params{"ClusterId": clusterID, "NodeGroupId": id}, nil)
	}
	groups, err := list()
	if mayBeAbsent(err) { // a cluster that is gone may be refused as a bad parameter
		if _, clusterErr := c.readCluster(ctx, clusterID); errors.Is(clusterErr, clusterkit.ErrNotFound) {
			return nil, clusterErr
		}
		groups, err = list() // the first read may have lagged
	}
	for i := range groups {
		groups[i].ClusterID = cmp.Or(groups[i].ClusterID, clusterID)
	}
	return slices.DeleteFunc(groups, func(w wireGroup) bool { return w.ClusterID != clusterID || id != "" && w.key() != id }), err
}

// readGroupsOfCluster tells a cluster without groups from one that does not exist.
func (c *Client) readGroupsOfCluster(ctx context.Context, clusterID string) ([]wireGroup, error) {
	groups, err := c.readGroups(ctx, clusterID, "")
	if err == nil && len(groups) == 0 {
		_, err = c.readCluster(ctx, clusterID)
	}
	return groups, err
}

func (c *Client) readGroup(ctx context.Context, clusterID, id string) (wireGroup, error) {
	groups, err := c.readGroups(ctx, clusterID, id)
	if err == nil && len(groups) == 0 {
		err = engine.NotFound(groupKind, id)
	}
	return first(groups), err
}

// describeGroup reads all of a group's settings. How that call tells of an
// absent group is unconfirmed, so the list has the last word.
func (c *Client) describeGroup(ctx context.Context, clusterID, id string) (w wireGroup, err error) {
	ctx = transport.About(ctx, clusterID, id)
	describe := func() error { return c.read(ctx, "DescribeNodeGroup", alibaba.Params{"NodeGroupId": id}, &w) }
	err = describe()
	if err == nil && w.key() == "" || mayBeAbsent(err) {
		if _, listErr := c.readGroup(ctx, clusterID, id); listErr != nil {
			return w, listErr
		}
		if err = describe(); err == nil && w.key() == "" { // one of the reads lags
			err = engine.NotFound(groupKind, id)
		}
	}
	if w.ClusterID = cmp.Or(w.ClusterID, clusterID); err == nil && w.ClusterID != clusterID {
		err = &engine.ElsewhereError{Kind: groupKind, ID: id, ClusterID: w.ClusterID}
	}
	return w, err
}

type createGroupReply struct{ NodeGroupID string }

func (r *createGroupReply) Whole() error { return transport.Need("NodeGroupId", r.NodeGroupID != "") }

// postGroup makes an empty group.
func (c *Client) postGroup(ctx context.Context, clusterID string, want *NodeGroup) (id string, err error) {
	cluster, err := c.watchCluster(ctx, clusterID)
	if err != nil {
		return "", err
	}
	if cluster.is(ClusterInitializing) && !cluster.atRest() {
		return "", engine.Busy("cluster %s is %s", cluster.ClusterID, cluster.OperatingState)
	}
	group := want.wire()
	group.AZ = want.zone()
	var reply createGroupReply
	err = c.api.RPC(ctx, alibaba.RPC{
		Action: createGroup, Kind: transport.Once, Secrets: want.secrets(),
		Form: alibaba.Params{"ClusterId": cluster.ClusterID, "NodeGroup": alibaba.JSON{Value: group}},
	}, &reply)
	return reply.NodeGroupID, nameTaken(err)
}

type updateGroupReply struct{ RequestID, TaskID string }

func (r *updateGroupReply) Whole() error {
	return transport.Need("RequestId", cmp.Or(r.TaskID, r.RequestID) != "")
}

func (c *Client) patchGroup(ctx context.Context, w wireGroup, patch *NodeGroup) (engine.Receipt, error) {
	if name := patch.NodeGroupName; name != "" {
		groups, err := c.readGroups(ctx, w.ClusterID, "")
		if err != nil {
			return engine.Receipt{}, err
		}
		if at := slices.IndexFunc(groups, func(g wireGroup) bool { return g.name() == name && g.key() != w.key() }); at >= 0 {
			return engine.Receipt{}, fmt.Errorf("%s %q: %w, as %s", groupKind, name, clusterkit.ErrExists, groups[at].key())
		}
	}
	var reply updateGroupReply
	err := c.api.RPC(ctx, groupUpdate(w, patch), &reply)
	return engine.Receipt{Task: reply.TaskID}, nameTaken(err)
}

func groupUpdate(w wireGroup, patch *NodeGroup) alibaba.RPC {
	call := alibaba.RPC{Action: updateGroup, Kind: transport.Repeatable, Secrets: patch.secrets(), Form: alibaba.Params{
		"NodeGroupId":      w.key(),
		"NewNodeGroupName": cmp.Or(patch.NodeGroupName, w.name()), // Lingjun demands it, though its definition does not
		"ImageId":          patch.ImageID, "UserData": encodeUserData(patch.UserData), "RamRoleName": patch.RAMRoleName,
		"KeyPairName": patch.KeyPairName, "LoginPassword": patch.LoginPassword.Reveal(), "FileSystemMountEnabled": patch.FileSystemMountEnabled,
		"SystemDisk": alibaba.JSON{Value: (*wireSystemDisk)(patch.SystemDisk)},
	}}
	if patch.ClearRAMRole {
		call.Form["RamRoleName"] = new("")
	}
	if patch.KeyPairName != "" || !patch.LoginPassword.IsZero() || patch.FileSystemMountEnabled != nil {
		call.Kind = transport.Once // each request starts another task
	}
	return call
}
