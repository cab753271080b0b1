package emr

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/clusterkit/clusterkit"
	"github.com/clusterkit/clusterkit/internal/alibaba"
	"github.com/clusterkit/clusterkit/internal/apply"
	"github.com/clusterkit/clusterkit/internal/check"
	"github.com/clusterkit/clusterkit/internal/shape"
	"github.com/clusterkit/clusterkit/internal/transport"
)

type wireApplication struct{ ApplicationName string }

func (w wireApplication) key() string { return strings.ToUpper(w.ApplicationName) }

func (c *Client) readApplications(ctx context.Context, clusterID string) ([]string, error) {
	all, err := list[wireApplication](ctx, c, "ListApplications", clusterID, alibaba.Params{})
	return shape.Map(all, wireApplication.key), err
}

// mayHaveApplication reports false only if the cluster is known to lack it.
func (c *Client) mayHaveApplication(ctx context.Context, clusterID, name string) (bool, error) {
	all, err := c.readApplications(ctx, clusterID)
	if unreadable(err) {
		return true, nil
	}
	return len(all) == 0 || slices.Contains(all, name), err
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
type configWrite struct {
	action, application, groupID string
	masked                       bool // of values that cannot be compared, which only an Update sends
}

func (w configWrite) name() string {
	name := strings.TrimSpace(fmt.Sprintf("UpdateApplicationConfigs %s %s %s", w.action, w.application, w.groupID))
	if w.masked {
		name += " masked"
	}
	return name
}

// diffConfigs compares nothing that this operation's create carried: whether
// the list gives that back as it was sent is unconfirmed.
func (c *Client) diffConfigs(ctx context.Context, run *apply.Run, want *Cluster, live *liveCluster) (apply.Diff, error) {
	if run.Tried(apply.CreateStep) {
		return nil, nil
	}
	var diff apply.Diff
	batches := map[configWrite][]ApplicationConfig{}
	for _, a := range want.ApplicationConfigs {
		file, _ := live.fileOf(a)
		have, known := live.configs[file][a.ConfigItemKey]
		change := clusterkit.Change{Field: "applicationConfigs[" + a.path() + "]", From: have, To: shape.Value(a.ConfigItemValue), Effect: inPlace}
		if known && change.From == change.To {
			continue
		}
		w := configWrite{action: "ADD", application: file.application, groupID: file.groupID, masked: strings.Contains(have, "***")}
		if known {
			w.action = "UPDATE"
		}
		if a.secret() || w.masked {
			change.From, change.To = clusterkit.Secret{}.String(), clusterkit.Secret{}.String()
		}
		batches[w] = append(batches[w], a)
		step := apply.Step{Name: w.name(), Send: func(ctx context.Context) (apply.Receipt, error) {
			return c.sendConfigs(ctx, live.wire.ClusterID, w, batches[w])
		}}
		if w.masked {
			diff = append(diff, uncheckedChange(change, step)...)
		} else {
			diff = append(diff, apply.Changed(change, step)...)
		}
	}
	if len(diff) == 0 || run.Wrote() {
		return diff, nil
	}
	return diff, c.checkConfigsFit(ctx, want, live)
}

// uncheckedChange is a field outside any table that the service does not report, and that an Update sends.
func uncheckedChange(change clusterkit.Change, step apply.Step) apply.Diff {
	call := apply.Call[KeyValue]{Name: step.Name, Send: func(ctx context.Context, _ *KeyValue) (apply.Receipt, error) { return step.Send(ctx) }}
	diff := apply.Table[KeyValue]{{Path: "key", Effect: change.Effect, Call: step.Name, Seen: apply.Never}}.Diff(&KeyValue{Key: "set"}, &KeyValue{}, call)
	diff[0].Field, diff[0].To = change.Field, change.To
	return diff
}

// checkConfigsFit refuses a setting of a group or an application that is not there.
func (c *Client) checkConfigsFit(ctx context.Context, want *Cluster, live *liveCluster) error {
	planned, checked := shape.Index(want.NodeGroups, groupName), map[string]bool{}
	for i, a := range want.ApplicationConfigs {
		field := fmt.Sprintf("applicationConfigs[%d]", i)
		file, exists := live.fileOf(a)
		if _, coming := planned[a.group()]; !exists && !coming {
			return check.Invalid(field, "is for the group %.80q, which neither the cluster nor the spec has", a.group())
		}
		if len(live.configs[file]) > 0 || checked[file.application] {
			continue
		}
		checked[file.application] = true
		if has, err := c.mayHaveApplication(ctx, live.wire.ClusterID, file.application); err != nil || !has {
			return cmp.Or(err, check.Invalid(field, "is for the application %.80q, which the cluster lacks", a.ApplicationName))
		}
	}
	return nil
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
