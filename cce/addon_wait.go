package cce

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/clusterkit/clusterkit"
	"github.com/clusterkit/clusterkit/internal/apply"
	"github.com/clusterkit/clusterkit/internal/check"
	"github.com/clusterkit/clusterkit/internal/shape"
	"github.com/clusterkit/clusterkit/internal/transport"
	"github.com/clusterkit/clusterkit/internal/wait"
)

const addonKind = "addon"

func (c *Client) addons() apply.Kind[Addon, *wireAddon] {
	return apply.Kind[Addon, *wireAddon]{
		Engine: c.engine,
		Name:   addonKind,
		Rules:  inRegion(c, (*Addon).check, func(a *Addon) string { return a.Region }),
		Locate: func(a *Addon) (string, string) { return a.ClusterID, a.TemplateName },
		Merge:  mergeAddons,
		Find: func(ctx context.Context, _ *apply.Run, want *Addon) (*wireAddon, error) {
			return c.readAddonNamed(ctx, want.ClusterID, want.TemplateName)
		},
		Get:      c.watchAddon,
		Describe: func(w *wireAddon) (string, *Addon) { return w.Metadata.UID, w.spec("") },
		Send:     c.postAddon,
		Diff:     c.diffAddon,
		State:    addonState,
		Verify:   verifyAddon,
	}
}

func (c *Client) watchAddon(ctx context.Context, run *apply.Run, _ *Addon) (*wireAddon, error) {
	t := run.Target()
	w, err := wait.Source[*wireAddon]{
		Topic: "addons",
		Own:   func(ctx context.Context) (*wireAddon, error) { return c.readAddon(ctx, t.Cluster, t.ID) },
		All: func(ctx context.Context) (map[string]*wireAddon, error) {
			all, err := c.readAddons(ctx, t.Cluster)
			return shape.Index(all, func(w *wireAddon) string { return w.Metadata.UID }), err
		},
	}.Read(ctx, run.Visit(), t.ID)
	if err == nil && !w.in(t.Cluster) { // which is not "gone"
		return nil, check.Invalid("addonID", "is an add-on of another cluster, %s", w.Spec.ClusterID)
	}
	return w, err
}

// up takes "available" too, where only some replicas run: a cluster with few nodes gets no further.
func (w *wireAddon) up() bool { return w.Status.Status == "running" || w.Status.Status == "available" }

func (w *wireAddon) failed() bool {
	return slices.Contains([]string{"installFailed", "upgradeFailed", "rollbackFailed", "deleteFailed", "unknown"}, w.Status.Status)
}

func (w *wireAddon) leaving() bool { return w.Status.Status == "deleting" }

func (w *wireAddon) progress() apply.State {
	s := w.Status
	return apply.State{Word: s.Status, Message: strings.Join(distinct(s.Reason, s.Message), ": "), Settled: w.up() || w.failed() || s.Status == "abnormal"}
}

func (w *wireAddon) failure() error {
	state := w.progress()
	return apply.Failed(state.Word, "%s", cmp.Or(state.Message, "the add-on's status is "+state.Word))
}

func addonState(_ context.Context, run *apply.Run, w *wireAddon) (apply.State, error) {
	state := w.progress()
	if w.leaving() {
		return state, w.failure()
	}
	if !state.Settled {
		sawWork(run)
	}
	return state, nil
}

func verifyAddon(_ context.Context, run *apply.Run, w *wireAddon) (apply.State, error) {
	state := w.progress()
	switch {
	case phaseMayBeOld(run):
		state.Settled = false
	case w.failed():
		return state, w.failure()
	default:
		state.Settled = w.up() && passes(w.Status.Current.Version, w.Spec.Version)
	}
	return state, nil
}

func addonFields() apply.Table[Addon] {
	return apply.Table[Addon]{
		{Path: "clusterId", Seen: apply.NotState},
		{Path: "region", Seen: apply.NotState},
		{Path: "templateName", Effect: replaces},
		{Path: "version", Effect: inPlace, Seen: apply.Custom},
		{Path: "values", Effect: inPlace, Seen: apply.Custom, Note: "only the keys that are set are compared; a plan shows no text"},
	}
}

func (c *Client) diffAddon(_ context.Context, run *apply.Run, want *Addon, live *wireAddon) (apply.Diff, error) {
	step := apply.Step{Name: updateAddon, Send: func(ctx context.Context) (apply.Receipt, error) { return c.putAddon(ctx, run, want, live) }}
	diff := addonFields().Diff(want, &Addon{TemplateName: live.Spec.Template})
	if !passes(want.Version, live.Spec.Version) {
		diff = append(diff, apply.Changed(clusterkit.Change{Field: "version", From: live.Spec.Version, To: want.Version, Effect: inPlace}, step)...)
	}
	given := want.Values.object()
	for _, part := range slices.Sorted(maps.Keys(given)) {
		wanted, had := given.child(part), live.Spec.Values.child(part)
		for _, key := range slices.Sorted(maps.Keys(wanted)) {
			if !holds(had[key], wanted[key]) {
				change := clusterkit.Change{Field: "values." + part + "." + key, From: shownValue(had[key]), To: shownValue(laidOver(had, wanted)[key]), Effect: inPlace}
				diff = append(diff, apply.Changed(change, step)...)
			}
		}
	}
	return diff, nil
}

// shownValue keeps text out of a plan, as add-ons take passwords and keys among their values.
func shownValue(value any) string {
	switch value.(type) {
	case nil:
		return ""
	case bool, json.Number:
		return fmt.Sprint(value)
	}
	return clusterkit.Secret{}.String()
}

func (c *Client) deleteAddon() apply.Verb[struct{}] {
	const name = "DeleteAddonInstance"
	return apply.Verb[struct{}]{Kind: addonKind, Name: "delete", Job: func(t apply.Target, _ struct{}) (apply.Job, error) {
		return c.addons().Removal(func(_ context.Context, run *apply.Run, w *wireAddon) (apply.State, *apply.Step, error) {
			switch {
			case w.leaving():
				sawWork(run)
				return w.progress(), nil, nil
			case w.Status.Status == "deleteFailed" && run.Wrote() && !phaseMayBeOld(run):
				return w.progress(), nil, w.failure()
			}
			return w.progress(), &apply.Step{Name: name, Eager: true, Send: func(ctx context.Context) (apply.Receipt, error) {
				expectWork(run)
				return c.write(ctx, repeatable(name, http.MethodDelete, addonsPath+transport.Path(t.ID), nil).with("cluster_id", t.Cluster))
			}}, nil
		}), checkTarget(t, "addonID")
	}}
}
