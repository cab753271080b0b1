package emrtest

import (
	"cmp"
	"slices"
	"time"

	"github.com/clusterkit/clusterkit/internal/fake"
)

const (
	componentStarted = "STARTED"
	restartingBatch  = 40 * time.Second
)

type component struct{ ApplicationName, ComponentName string }

type componentInstance struct {
	component
	NodeID                                         string `json:"NodeId"`
	ZoneID                                         string `json:"ZoneId"`
	NodeName, ComponentInstanceState, DesiredState string
}

func (i componentInstance) key() string { return i.ComponentName + " " + i.NodeID }

// componentsOf are those of HDFS and YARN; the fake's other applications have none.
func componentsOf(groupType string) []component {
	client := component{"HDFS", "Client"}
	switch groupType {
	case "MASTER":
		return []component{client, {"HDFS", "NameNode"}, {"YARN", "ResourceManager"}}
	case "CORE":
		return []component{client, {"HDFS", "DataNode"}, {"YARN", "NodeManager"}}
	case "TASK":
		return []component{client, {"YARN", "NodeManager"}}
	}
	return []component{client}
}

func (c *cluster) componentInstances() (all []componentInstance) {
	for _, g := range c.Groups {
		installed := fake.Where(componentsOf(g.Wire.NodeGroupType), func(k component) bool { return c.has(k.ApplicationName) })
		for _, n := range g.alive() {
			for _, k := range installed {
				i := componentInstance{component: k, NodeID: n.NodeID, NodeName: n.NodeName, ZoneID: n.ZoneID, DesiredState: componentStarted}
				if k.ComponentName == "Client" { // it is no process, and never starts
					i.DesiredState = "INSTALLED"
				}
				i.ComponentInstanceState = cmp.Or(c.Components[i.key()], i.DesiredState)
				all = append(all, i)
			}
		}
	}
	return all
}

type listComponentsParams struct {
	inCluster
	paging
	NodeIDs                                                      []string `json:"NodeIds"`
	ApplicationNames, ComponentNames, ComponentStates, NodeNames []string
}

func (s *Server) listComponents(_ *fake.Request, c *cluster, p listComponentsParams) fake.Reply {
	return paged(s, "ComponentInstances", p.paging, fake.Where(c.componentInstances(), func(i componentInstance) bool {
		return among(p.ApplicationNames, i.ApplicationName) && among(p.ComponentNames, i.ComponentName) &&
			among(p.ComponentStates, i.ComponentInstanceState) && among(p.NodeIDs, i.NodeID) && among(p.NodeNames, i.NodeName)
	}))
}

type actionParams struct {
	inCluster
	ActionName, ExecuteStrategy, Description string
	RollingExecute                           bool
	BatchSize, Interval                      int
	ComponentInstanceSelector                struct {
		RunActionScope, ApplicationName string
		Components                      []component
	}
}

func (p actionParams) selects(i componentInstance) bool {
	selector := p.ComponentInstanceSelector
	return i.DesiredState == componentStarted && (selector.RunActionScope == "APPLICATION" && i.ApplicationName == selector.ApplicationName ||
		selector.RunActionScope == "COMPONENT" && slices.Contains(selector.Components, i.component))
}

type abnormalNode struct {
	NodeID   string `json:"NodeId"`
	NodeName string
}

// runAction only restarts. It passes over the nodes that do not run, and names
// them in its reply. Its operation ends before the last components have started.
func (s *Server) runAction(r *fake.Request, c *cluster, p actionParams) fake.Reply {
	selected := fake.Where(c.componentInstances(), p.selects)
	switch {
	case p.ActionName != "restart" || len(selected) == 0:
		return s.invalid("The action must be restart, and select components of the cluster.")
	case c.Restarting:
		return s.busy()
	}
	abnormal := []abnormalNode{}
	for _, g := range c.Groups {
		for _, n := range g.alive() {
			onIt := func(i componentInstance) bool { return i.NodeID == n.NodeID }
			if n.NodeState != nodeRunning && slices.ContainsFunc(selected, onIt) {
				abnormal, selected = append(abnormal, abnormalNode{n.NodeID, n.NodeName}), slices.DeleteFunc(selected, onIt)
			}
		}
	}
	size := max(len(selected), 1)
	if p.RollingExecute {
		size = max(p.BatchSize, 1)
	}
	broken, elapsed := r.NodeFailure(), time.Duration(0)
	for batch := range slices.Chunk(selected, size) {
		end := componentStarted
		if broken {
			end = "START_FAILED"
		}
		s.world.After(elapsed, func() { c.setComponents(batch, "STARTING") })
		s.world.After(elapsed+restartingBatch, func() { c.setComponents(batch, end) })
		if elapsed += restartingBatch + time.Duration(p.Interval)*time.Second; broken && p.ExecuteStrategy == "FAILED_BLOCK" {
			break
		}
	}
	c.Restarting = true
	lastStart := elapsed - time.Duration(p.Interval)*time.Second - restartingBatch/2
	id := s.begin(c, lastStart, succeeded(), func(outcome) { c.Restarting = false })
	return s.ok(fields{"OperationId": id, "AbnInstances": abnormal})
}

func (c *cluster) setComponents(instances []componentInstance, state string) {
	for _, i := range instances {
		c.Components[i.key()] = state
	}
}
