package emr

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/clusterkit/clusterkit"
	"github.com/clusterkit/clusterkit/internal/apply"
	"github.com/clusterkit/clusterkit/internal/check"
	"github.com/clusterkit/clusterkit/internal/shape"
)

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
