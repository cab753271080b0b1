package emr

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/clusterkit/clusterkit"
	"github.com/clusterkit/clusterkit/internal/alibaba"
	"github.com/clusterkit/clusterkit/internal/apply"
	"github.com/clusterkit/clusterkit/internal/check"
	"github.com/clusterkit/clusterkit/internal/shape"
	"github.com/clusterkit/clusterkit/internal/transport"
)

// ApplicationConfig is one setting of an application. A change is written to
// the nodes, but restarts nothing, so it may not be in force until you do.
type ApplicationConfig struct {
	// ApplicationName, such as "HDFS", is required.
	ApplicationName string `json:"applicationName,omitzero"`
	// ConfigFileName, such as "hdfs-site.xml", is required.
	ConfigFileName string `json:"configFileName,omitzero"`
	// ConfigItemKey, such as "dfs.replication", is required.
	ConfigItemKey string `json:"configItemKey,omitzero"`
	// ConfigItemValue is required, and may be empty. Plans and refusals leave it
	// out if the key speaks of a password, secret, token, credential or access key.
	ConfigItemValue *string `json:"configItemValue,omitzero"`
	// ConfigScope is "CLUSTER" (the default) or "NODE_GROUP".
	ConfigScope string `json:"configScope,omitzero"`
	// NodeGroupName names the group under "NODE_GROUP".
	NodeGroupName string `json:"nodeGroupName,omitzero"`
	// NodeGroupID names it too, and beats the name.
	NodeGroupID string `json:"nodeGroupId,omitzero"`
	// ConfigDescription goes with a later change of the value. It is never compared.
	ConfigDescription string `json:"configDescription,omitzero"`
}

func (c *Cluster) checkApplications(v check.V) {
	v.MaxItems("applications", len(c.Applications), 100)
	for i, name := range c.Applications {
		v.Item("applications", i).Required("", name != "")
	}
	v.MaxItems("applicationConfigs", len(c.ApplicationConfigs), 1000)
	for i, a := range c.ApplicationConfigs {
		v := v.Item("applicationConfigs", i)
		v.Required("applicationName", a.ApplicationName != "")
		v.Required("configFileName", a.ConfigFileName != "")
		v.Required("configItemKey", a.ConfigItemKey != "")
		v.Required("configItemValue", a.ConfigItemValue != nil)
		checkScope(v, "configScope", a.ConfigScope, "CLUSTER", "NODE_GROUP")
		v.Required("nodeGroupName", a.group() != "" || a.ConfigScope != "NODE_GROUP")
		v.ID("nodeGroupId", a.NodeGroupID)
	}
	check.Unique(v, "applicationConfigs", "configItemKey", c.ApplicationConfigs, ApplicationConfig.path)
}

// group is the ID or name of the setting's group, or "" for the whole cluster.
func (a ApplicationConfig) group() string {
	if a.ConfigScope != "NODE_GROUP" {
		return ""
	}
	return cmp.Or(a.NodeGroupID, a.NodeGroupName)
}

func (a ApplicationConfig) path() string {
	return strings.Join(named([]string{a.group(), strings.ToUpper(a.ApplicationName), a.ConfigFileName, a.ConfigItemKey}), "/")
}

var secretKeyPattern = regexp.MustCompile(`(?i)passw|secret|token|credential|access.?key`)

func (a ApplicationConfig) secret() bool { return secretKeyPattern.MatchString(a.ConfigItemKey) }

func secretValues(configs []ApplicationConfig) (secrets []string) {
	for _, a := range configs {
		if a.secret() {
			secrets = append(secrets, shape.Value(a.ConfigItemValue))
		}
	}
	return secrets
}

type wireApplication struct{ ApplicationName string }

func (w wireApplication) key() string { return strings.ToUpper(w.ApplicationName) }

func (c *Client) readApplications(ctx context.Context, clusterID string) ([]string, error) {
	all, err := list[wireApplication](ctx, c, "ListApplications", clusterID, alibaba.Params{})
	return shape.Map(all, wireApplication.key), err
}

// addedByService reports whether clusters get the application without asking.
func addedByService(name string) bool {
	return slices.Contains([]string{
		"TRE", "TRE-EXTENSION", "KERBEROS", "METASTORE", "MYSQL", "SPARK-EXTENSION", "SPARK-NATIVE",
		"TAIHAODOCTOR", "EMRHOOK", "JINDOSDK", "EMRRUNTIME", "EMRRUNTIME-EXTENSION",
	}, name)
}

func hasApplications(want, have []string) bool {
	return !slices.ContainsFunc(want, func(name string) bool { return !slices.Contains(have, strings.ToUpper(name)) })
}

type wireConfig struct{ ConfigItemKey, ConfigItemValue, NodeGroupID, NodeID string }

func (w wireConfig) key() string {
	return strings.Join(named([]string{w.ConfigItemKey, w.NodeGroupID, w.NodeID}), " ")
}

// configFile is what one list call reads, and groupID is empty for the whole cluster.
type configFile struct{ application, name, groupID string }

// fileOf reports false for a setting whose group does not exist.
func (l *liveCluster) fileOf(a ApplicationConfig) (configFile, bool) {
	file := configFile{application: strings.ToUpper(a.ApplicationName), name: a.ConfigFileName}
	for _, g := range l.groups {
		if a.group() != "" && (g.id == a.NodeGroupID || a.NodeGroupID == "" && g.spec.NodeGroupName == a.NodeGroupName) {
			file.groupID = g.id
		}
	}
	return file, a.group() == "" || file.groupID != ""
}

// readConfigs reads the files that want touches. A group's own value beats the cluster's.
func (c *Client) readConfigs(ctx context.Context, live *liveCluster, want []ApplicationConfig) error {
	live.configs = map[configFile]map[string]string{}
	for _, a := range want {
		file, exists := live.fileOf(a)
		if !exists || live.configs[file] != nil {
			continue
		}
		filters := alibaba.Params{"ApplicationName": file.application, "ConfigFileName": file.name, "NodeGroupId": file.groupID}
		all, err := list[wireConfig](ctx, c, "ListApplicationConfigs", live.wire.ClusterID, filters)
		if err != nil {
			return err
		}
		values := map[string]string{}
		for _, w := range all {
			_, seen := values[w.ConfigItemKey]
			if w.NodeID == "" && (w.NodeGroupID == file.groupID || w.NodeGroupID == "" && !seen) {
				values[w.ConfigItemKey] = w.ConfigItemValue
			}
		}
		live.configs[file] = values
	}
	return nil
}

// configWrite is what one call can change.
type configWrite struct{ action, application, groupID string }

func (c *Client) diffConfigs(want *Cluster, live *liveCluster) (apply.Diff, error) {
	var diff apply.Diff
	batches, planned := map[configWrite][]ApplicationConfig{}, shape.Index(want.NodeGroups, groupName)
	for i, a := range want.ApplicationConfigs {
		file, exists := live.fileOf(a)
		if _, coming := planned[a.group()]; !exists && !coming {
			return nil, check.Invalid(fmt.Sprintf("applicationConfigs[%d]", i), "is for the group %.80q, which neither the cluster nor the spec has", a.group())
		}
		have, known := live.configs[file][a.ConfigItemKey]
		change := clusterkit.Change{Field: "applicationConfigs[" + a.path() + "]", From: have, To: shape.Value(a.ConfigItemValue), Effect: inPlace}
		if known && change.From == change.To {
			continue
		}
		if a.secret() {
			change.From, change.To = clusterkit.Secret{}.String(), clusterkit.Secret{}.String()
		}
		w := configWrite{"ADD", file.application, file.groupID}
		if known {
			w.action = "UPDATE"
		}
		batches[w] = append(batches[w], a)
		name := fmt.Sprintf("UpdateApplicationConfigs %s %s %s", w.action, w.application, w.groupID)
		diff = append(diff, apply.Changed(change, apply.Step{Name: strings.TrimSpace(name), Send: func(ctx context.Context) (apply.Receipt, error) {
			return c.sendConfigs(ctx, live.wire.ClusterID, w, batches[w])
		}})...)
	}
	return diff, nil
}

// sendConfigs is never repeated, as each call starts an operation.
func (c *Client) sendConfigs(ctx context.Context, clusterID string, w configWrite, configs []ApplicationConfig) (apply.Receipt, error) {
	query := alibaba.Params{"ApplicationName": w.application, "ConfigAction": w.action, "ConfigScope": "CLUSTER"}
	if w.groupID != "" {
		query["ConfigScope"], query["NodeGroupId"] = "NODE_GROUP", w.groupID
	}
	items := paramsOfEach(shape.Map(configs, func(a ApplicationConfig) ApplicationConfig {
		a.ApplicationName, a.ConfigScope, a.NodeGroupName, a.NodeGroupID = "", "", "", ""
		return a
	}))
	return c.start(ctx, clusterID, alibaba.RPC{
		Action: "UpdateApplicationConfigs", Kind: transport.Once,
		Query: query, Form: alibaba.Params{"ApplicationConfigs": items}, Secrets: secretValues(configs),
	})
}
