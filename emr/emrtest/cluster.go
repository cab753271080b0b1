package emrtest

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/clusterkit/clusterkit/internal/fake"
	"github.com/clusterkit/clusterkit/internal/shape"
)

type cluster struct {
	Wire         wireCluster
	Groups       []*group
	Applications []application
	Configs      []config
	Scripts      []script
	Activities   []activity
	Operations   map[string]*operation
	Converting   bool
	Managed      *managedConstraints
	Components   map[string]string // the states that are not the usual ones, by componentInstance.key
	Restarting   bool
}

// clusterFacts are what both RunCluster and a list's item hold.
type clusterFacts struct {
	ClusterName, ClusterType, ReleaseVersion, PaymentType string

	Description        string `json:",omitempty"`
	ResourceGroupID    string `json:"ResourceGroupId"`
	DeletionProtection bool
	Tags               []tag
}

type clusterSummary struct {
	inCluster
	clusterFacts
	ClusterState      string
	StateChangeReason *reason `json:",omitempty"`
	EmrDefaultRole    string
	CreateTime        int64
	ReadyTime         int64 `json:",omitempty"`
}

type wireCluster struct {
	clusterSummary
	RegionID                 string `json:"RegionId"`
	DeployMode, SecurityMode string
	LogCollectStrategy       string `json:",omitempty"`
	NodeAttributes           nodeAttributes
	SubscriptionConfig       *order `json:",omitempty"`
}

type nodeAttributes struct {
	VpcID                                  string `json:"VpcId"`
	ZoneID                                 string `json:"ZoneId"`
	SecurityGroupID                        string `json:"SecurityGroupId"`
	RAMRole                                string `json:"RamRole"`
	KeyPairName, MasterRootPassword        string `json:",omitempty"`
	DataDiskEncrypted, SystemDiskEncrypted bool
	DataDiskKMSKeyID                       string `json:"DataDiskKMSKeyId,omitempty"`
	SystemDiskKMSKeyID                     string `json:"SystemDiskKMSKeyId,omitempty"`
}

type runParams struct {
	clusterFacts
	ClientToken, DeployMode, SecurityMode, LogCollectStrategy string

	NodeAttributes     *nodeAttributes
	SubscriptionConfig *order
	Applications       []application
	ApplicationConfigs []configInput
	BootstrapScripts   []scriptInput
	NodeGroups         []groupConfig
}

type created struct{ ClusterID, OperationID string }

func (c *cluster) group(id string) *group {
	if c != nil {
		for _, g := range c.Groups {
			if g.Wire.NodeGroupID == id {
				return g
			}
		}
	}
	return nil
}

func (s *Server) newCluster(p runParams) *cluster {
	c := &cluster{Operations: map[string]*operation{}, Components: map[string]string{}, Wire: wireCluster{
		clusterSummary: clusterSummary{
			inCluster: inCluster{"c-" + s.world.Hex(16)}, clusterFacts: p.clusterFacts,
			ClusterState: "STARTING", EmrDefaultRole: "AliyunEMRDefaultRole", CreateTime: now(),
		},
		RegionID: region, DeployMode: cmp.Or(p.DeployMode, "NORMAL"), SecurityMode: cmp.Or(p.SecurityMode, "NORMAL"),
		LogCollectStrategy: p.LogCollectStrategy, NodeAttributes: *p.NodeAttributes, SubscriptionConfig: p.SubscriptionConfig.reported(),
	}}
	w := &c.Wire
	w.PaymentType, w.ResourceGroupID = cmp.Or(w.PaymentType, payAsYouGo), cmp.Or(w.ResourceGroupID, "rg-default")
	w.NodeAttributes.RAMRole, w.NodeAttributes.MasterRootPassword = cmp.Or(w.NodeAttributes.RAMRole, "AliyunECSInstanceForEMRRole"), ""
	w.Tags = append(w.Tags, tag{"acs:emr:clusterId", w.ClusterID})
	c.install(p.Applications)
	s.state.Clusters[w.ClusterID], s.state.ClusterIDs = c, append(s.state.ClusterIDs, w.ClusterID)
	return c
}

// fault returns what is wrong with the request, or "".
func (p runParams) fault() string {
	masters, names := 0, map[string]bool{}
	for _, g := range p.NodeGroups {
		if fault := g.fault(cmp.Or(p.PaymentType, payAsYouGo)); fault != "" || names[g.NodeGroupName] {
			return cmp.Or(fault, "Two node groups have one name.")
		}
		if len(g.VSwitchIDs) == 0 {
			return "A node group needs VSwitchIds."
		}
		if names[g.NodeGroupName] = true; g.NodeGroupType == "MASTER" {
			masters += g.NodeCount
		}
	}
	switch {
	case p.DeployMode == "HA" && masters < 3, p.DeployMode != "HA" && masters != 1:
		return "The number of master nodes does not suit the DeployMode."
	case p.PaymentType == subscription && p.SubscriptionConfig == nil:
		return "A subscription needs a SubscriptionConfig."
	case slices.ContainsFunc(p.ApplicationConfigs, func(c configInput) bool { return c.ConfigScope == "NODE_GROUP" && !names[c.NodeGroupName] }):
		return "An application's config names no node group."
	}
	return cmp.Or(scriptsFault(0, p.BootstrapScripts), tagsFault(p.Tags))
}

func (s *Server) runCluster(r *fake.Request, p runParams) fake.Reply {
	answer := func(c created) fake.Reply {
		return s.ok(fields{"ClusterId": c.ClusterID, "OperationId": c.OperationID})
	}
	if before, again := s.state.Tokens[p.ClientToken]; again && p.ClientToken != "" {
		return answer(before)
	}
	if p.ClusterName == "" || p.ClusterType == "" || p.ReleaseVersion == "" || len(p.Applications) == 0 || len(p.NodeGroups) == 0 || p.NodeAttributes == nil {
		return s.missing("ClusterName, ClusterType, ReleaseVersion, Applications, NodeGroups and NodeAttributes")
	}
	if fault := p.fault(); fault != "" {
		return s.invalid("%s", fault)
	}
	c := s.newCluster(p)
	s.addScripts(c, p.BootstrapScripts)
	planned, broken := succeeded(), r.NodeFailure()
	for _, config := range p.NodeGroups {
		g := s.newGroup(c, config)
		g.Wire.NodeGroupState = "RESIZING"
		nodes := s.launch(g, config.NodeCount, "Pending")
		g.subscribe(nodes, shape.Value(cmp.Or(config.SubscriptionConfig, p.SubscriptionConfig)))
		if s.inStock(g, config.NodeCount) < config.NodeCount {
			planned = outOfStock(failed)
		} else if planned.state == completed {
			setTypes(nodes, s.takeStock(g, config.NodeCount))
		}
	}
	c.configure(p.ApplicationConfigs)
	if r.NoCapacity() {
		planned = outOfStock(failed)
	}
	s.world.After(4*time.Minute, func() { c.advance("STARTING", "BOOTSTRAPPING") })
	id := s.begin(c, 6*time.Minute, planned, func(o outcome) { c.started(o, broken) })
	if p.PaymentType == subscription && !shape.Value(p.SubscriptionConfig.AutoPayOrder) {
		c.Operations[id].OperationState = forPerson
	}
	s.state.Tokens[p.ClientToken] = created{c.Wire.ClusterID, id}
	return answer(s.state.Tokens[p.ClientToken])
}

func (c *cluster) advance(from, to string) {
	if c.Wire.ClusterState == from {
		c.Wire.ClusterState = to
	}
}

func (c *cluster) started(o outcome, broken bool) {
	end := running
	if o.state != completed {
		end, c.Wire.StateChangeReason = "START_FAILED", &o.reason
	} else {
		c.Wire.ReadyTime = now()
	}
	c.advance("STARTING", end)
	c.advance("BOOTSTRAPPING", end)
	for i, g := range c.Groups {
		g.arrive(g.alive(), o, broken && i == 0)
		g.Wire.NodeGroupState = running
	}
}

func (s *Server) getCluster(_ *fake.Request, c *cluster, _ inCluster) fake.Reply {
	return s.ok(fields{"Cluster": c.Wire})
}

type listClustersParams struct {
	paging
	ClusterName                               string
	ResourceGroupID                           string   `json:"ResourceGroupId"`
	ClusterIDs                                []string `json:"ClusterIds"`
	ClusterStates, ClusterTypes, PaymentTypes []string
	Tags                                      []tag
}

func (s *Server) listClusters(_ *fake.Request, p listClustersParams) fake.Reply {
	all := shape.Map(s.state.ClusterIDs, func(id string) clusterSummary { return s.state.Clusters[id].Wire.clusterSummary })
	return paged(s, "Clusters", p.paging, fake.Where(all, func(w clusterSummary) bool {
		return strings.Contains(w.ClusterName, p.ClusterName) && is(p.ResourceGroupID, w.ResourceGroupID) &&
			among(p.ClusterIDs, w.ClusterID) && among(p.ClusterStates, w.ClusterState) &&
			among(p.ClusterTypes, w.ClusterType) && among(p.PaymentTypes, w.PaymentType) &&
			!slices.ContainsFunc(p.Tags, func(t tag) bool { return !slices.Contains(w.Tags, t) })
	}))
}

type updateClusterParams struct {
	inCluster
	ClusterName, Description, LogCollectStrategy *string
	DeletionProtection                           *bool
}

func (s *Server) updateCluster(_ *fake.Request, c *cluster, p updateClusterParams) fake.Reply {
	fake.Set(&c.Wire.ClusterName, p.ClusterName)
	fake.Set(&c.Wire.Description, p.Description)
	fake.Set(&c.Wire.LogCollectStrategy, p.LogCollectStrategy)
	fake.Set(&c.Wire.DeletionProtection, p.DeletionProtection)
	return s.ok(nil)
}

func (s *Server) deleteCluster(_ *fake.Request, c *cluster, _ inCluster) fake.Reply {
	switch {
	case strings.HasPrefix(c.Wire.ClusterState, terminated), c.Wire.ClusterState == "TERMINATING":
		return s.wrongState(c)
	case c.Wire.DeletionProtection:
		return s.denied("The cluster has deletion protection.")
	case slices.ContainsFunc(c.Groups, func(g *group) bool { return g.Wire.PaymentType == subscription && len(g.alive()) > 0 }):
		return s.denied("cluster exists nonempty pre-paid nodeGroups")
	}
	c.Wire.ClusterState, c.Wire.StateChangeReason = "TERMINATING", &reason{Code: "UserRequest"}
	return s.ok(fields{"OperationId": s.begin(c, 110*time.Second, succeeded(), func(o outcome) {
		if o.state == completed {
			c.Wire.ClusterState, c.Groups = terminated, nil
		} else {
			c.Wire.ClusterState, c.Wire.StateChangeReason = "TERMINATE_FAILED", &o.reason
		}
	})})
}
