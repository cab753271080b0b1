package emrtest

import (
	"slices"
	"strings"
	"time"

	"github.com/clusterkit/clusterkit/internal/fake"
)

type application struct{ ApplicationName string }

type setting struct{ ConfigFileName, ConfigItemKey, ConfigItemValue string }

type config struct {
	application
	setting
	NodeGroupID string `json:"NodeGroupId,omitempty"`
}

type configInput struct {
	config
	ConfigScope, NodeGroupName string
}

// install adds applications that no one asked for, as the service does.
func (c *cluster) install(asked []application) {
	for _, a := range slices.Concat([]application{{"TAIHAODOCTOR"}, {"JINDOSDK"}}, asked, []application{{"EMRHOOK"}}) {
		c.Applications = append(c.Applications, application{strings.ToUpper(a.ApplicationName)})
	}
	if c.has("HDFS") {
		c.store(config{application: application{"HDFS"}, setting: setting{"hdfs-site.xml", "dfs.replication", "2"}})
	}
}

func (c *cluster) has(name string) bool { return slices.Contains(c.Applications, application{name}) }

func (c *cluster) configure(inputs []configInput) {
	for _, input := range inputs {
		input.ApplicationName, input.NodeGroupID = strings.ToUpper(input.ApplicationName), ""
		for _, g := range c.Groups {
			if input.ConfigScope == "NODE_GROUP" && g.Wire.NodeGroupName == input.NodeGroupName {
				input.NodeGroupID = g.Wire.NodeGroupID
			}
		}
		c.store(input.config)
	}
}

func (c *cluster) find(item config) int {
	return slices.IndexFunc(c.Configs, func(old config) bool {
		old.ConfigItemValue = item.ConfigItemValue
		return old == item
	})
}

func (c *cluster) store(item config) {
	if at := c.find(item); at >= 0 {
		c.Configs[at] = item
	} else {
		c.Configs = append(c.Configs, item)
	}
}

type listApplicationsParams struct {
	inCluster
	paging
	ApplicationNames []string
}

func (s *Server) listApplications(_ *fake.Request, c *cluster, p listApplicationsParams) fake.Reply {
	return paged(s, "Applications", p.paging, fake.Where(c.Applications, func(a application) bool { return among(p.ApplicationNames, a.ApplicationName) }))
}

type listConfigsParams struct {
	inGroup
	paging
	ApplicationName, ConfigFileName, ConfigItemKey string
}

// listConfigs gives a group the cluster's settings beside its own.
func (s *Server) listConfigs(_ *fake.Request, c *cluster, p listConfigsParams) fake.Reply {
	listed := fake.Where(c.Configs, func(item config) bool {
		return is(p.ApplicationName, item.ApplicationName) && is(p.ConfigFileName, item.ConfigFileName) && is(p.ConfigItemKey, item.ConfigItemKey) &&
			(item.NodeGroupID == "" || is(p.NodeGroupID, item.NodeGroupID))
	})
	for i := range listed {
		if strings.Contains(strings.ToLower(listed[i].ConfigItemKey), "password") {
			listed[i].ConfigItemValue = "******"
		}
	}
	return paged(s, "ApplicationConfigs", p.paging, listed)
}

type updateConfigsParams struct {
	inGroup
	application
	ConfigAction, ConfigScope string
	RefreshConfig             bool
	ApplicationConfigs        []struct {
		setting
		ConfigDescription string
	}
}

func (s *Server) updateConfigs(_ *fake.Request, c *cluster, p updateConfigsParams) fake.Reply {
	switch {
	case !slices.Contains(c.Applications, p.application), len(p.ApplicationConfigs) == 0:
		return s.invalid("The call needs an application of the cluster, and settings.")
	case (p.ConfigScope == "NODE_GROUP") != (c.group(p.NodeGroupID) != nil):
		return s.invalid("A NodeGroupId goes with the ConfigScope NODE_GROUP.")
	}
	for _, item := range p.ApplicationConfigs {
		known := c.find(config{p.application, item.setting, p.NodeGroupID}) >= 0 || c.find(config{p.application, item.setting, ""}) >= 0
		if known == (p.ConfigAction == "ADD") {
			return s.invalid("%s: ADD is for new keys, and only that.", item.ConfigItemKey)
		}
	}
	for _, item := range p.ApplicationConfigs {
		changed := config{p.application, item.setting, p.NodeGroupID}
		if c.store(changed); p.ConfigAction == "DELETE" {
			c.Configs = slices.DeleteFunc(c.Configs, func(old config) bool { return old == changed })
		}
	}
	return s.ok(fields{"OperationId": s.begin(c, 10*time.Second, succeeded(), func(outcome) {})})
}
