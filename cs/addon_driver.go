package cs

import (
	"context"
	"time"

	"github.com/clusterkit/clusterkit/internal/apply"
)

const addonKind = "addon"

func (c *Client) addons() apply.Kind[Addon, *wireAddon] {
	return apply.Kind[Addon, *wireAddon]{
		Engine: c.engine,
		Name:   addonKind,
		Rules:  (*Addon).check,
		Locate: func(spec *Addon) (string, string) { return spec.ClusterID, spec.Name },
		Find: func(ctx context.Context, _ *apply.Run, want *Addon) (*wireAddon, error) {
			return c.readAddonNamed(ctx, want.ClusterID, want.Name)
		},
		Get: func(ctx context.Context, run *apply.Run, _ *Addon) (*wireAddon, error) {
			return c.readAddon(ctx, run.Target().Cluster, run.Target().ID)
		},
		Describe:        func(w *wireAddon) (string, *Addon) { return w.Name, &w.Addon },
		Send:            c.postAddon,
		SendShowsWithin: 10 * time.Minute,
		Diff: func(_ context.Context, _ *apply.Run, want *Addon, w *wireAddon) (apply.Diff, error) {
			return addonFields().Diff(want, &w.Addon,
				apply.Call[Addon]{Name: upgradeAddon, Send: func(ctx context.Context, _ *Addon) (apply.Receipt, error) { return c.postAddonUpgrade(ctx, w, want) }},
				apply.Call[Addon]{Name: configureAddon, Send: func(ctx context.Context, _ *Addon) (apply.Receipt, error) { return c.postAddonConfig(ctx, w, want) }},
			), nil
		},
		State: func(_ context.Context, _ *apply.Run, w *wireAddon) (apply.State, error) {
			state := apply.State{Word: w.State, Settled: w.State == AddonActive}
			if w.State == AddonDeleting {
				return state, apply.Failed(w.State, "the add-on is being uninstalled")
			}
			return state, nil
		},
		Task:      c.followTask,
		Exclusive: true,
	}
}

type deleteAddonArgs struct {
	CleanUp bool `json:"cleanUp,omitempty"`
}

func (c *Client) deleteAddon() apply.Verb[deleteAddonArgs] {
	return apply.Verb[deleteAddonArgs]{Kind: addonKind, Name: "delete", Job: func(_ apply.Target, a deleteAddonArgs) (apply.Job, error) {
		return c.addons().Removal(func(_ context.Context, _ *apply.Run, w *wireAddon) (apply.State, *apply.Step, error) {
			state := apply.State{Word: w.State, Settled: w.State != AddonUpdating && w.State != AddonUpgrading}
			if w.State == AddonDeleting {
				return state, nil, nil
			}
			return state, &apply.Step{Name: uninstallAddon, Send: func(ctx context.Context) (apply.Receipt, error) { return c.postAddonRemoval(ctx, w, a.CleanUp) }}, nil
		}), nil
	}}
}
