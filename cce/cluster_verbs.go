package cce

import (
	"cmp"
	"context"
	"fmt"
	"net/http"

	"github.com/clusterkit/clusterkit"
	"github.com/clusterkit/clusterkit/internal/apply"
	"github.com/clusterkit/clusterkit/internal/check"
	"github.com/clusterkit/clusterkit/internal/shape"
)

// clusterVerb is a verb whose step follows from the cluster alone.
func clusterVerb[A any](c *Client, name string, rules func(A, check.V), next func(*apply.Run, *wireCluster, A) (*apply.Step, error)) apply.Verb[A] {
	return apply.Verb[A]{Kind: apply.ClusterKind, Name: name, Job: func(t apply.Target, a A) (apply.Job, error) {
		job := c.clusters().Toward(func(_ context.Context, run *apply.Run, w *wireCluster) (*apply.Step, error) { return next(run, w, a) })
		return job, cmp.Or(checkTarget(t, ""), check.Args(func(v check.V) { rules(a, v) }))
	}}
}

func noRules(struct{}, check.V) {}

type resizeArgs struct {
	Flavor string `json:"flavor"`
}

func (c *Client) resizeCluster() apply.Verb[resizeArgs] {
	rules := func(a resizeArgs, v check.V) { v.NeedID("flavorID", a.Flavor) }
	return clusterVerb(c, "resize", rules, func(run *apply.Run, w *wireCluster, a resizeArgs) (*apply.Step, error) {
		switch {
		case w.Spec.Flavor == a.Flavor:
			return nil, nil
		case !canResize(w.Spec.Flavor, a.Flavor):
			return nil, apply.NotAllowed("%s: flavorId (%q to %q) can only grow, and keeps its count of masters", run.Target(), w.Spec.Flavor, a.Flavor)
		}
		return new(c.resizeStep(w, a.Flavor)), nil
	})
}

func (c *Client) sleepVerb(name string, asleep bool) apply.Verb[struct{}] {
	return clusterVerb(c, name, noRules, func(_ *apply.Run, w *wireCluster, _ struct{}) (*apply.Step, error) {
		if w.asleep() == asleep {
			return nil, nil
		}
		return new(c.sleepStep(w, asleep)), nil
	})
}

func (c *Client) hibernateCluster() apply.Verb[struct{}] { return c.sleepVerb("hibernate", true) }

func (c *Client) wakeCluster() apply.Verb[struct{}] { return c.sleepVerb("wake", false) }

type eipArgs struct {
	ID string `json:"eip"`
}

func (c *Client) bindEIP() apply.Verb[eipArgs] {
	rules := func(a eipArgs, v check.V) { v.NeedID("eipID", a.ID) }
	return clusterVerb(c, "bindEIP", rules, func(run *apply.Run, w *wireCluster, a eipArgs) (*apply.Step, error) {
		switch {
		case w.eip() == "":
			return new(c.eipStep(w, a.ID)), nil
		case !run.Wrote(): // CCE tells only the address, so it may be another EIP's
			return nil, fmt.Errorf("%s: an EIP %w, at %s; unbind it first", run.Target(), clusterkit.ErrExists, w.eip())
		}
		return nil, nil
	})
}

func (c *Client) unbindEIP() apply.Verb[struct{}] {
	return clusterVerb(c, "unbindEIP", noRules, func(_ *apply.Run, w *wireCluster, _ struct{}) (*apply.Step, error) {
		if w.eip() == "" {
			return nil, nil
		}
		return new(c.eipStep(w, "")), nil
	})
}

// deleteArgs are DeleteClusterOptions as a token holds them.
type deleteArgs struct {
	DeleteEVS         bool   `json:"evs,omitempty"`
	DeleteOBS         bool   `json:"obs,omitempty"`
	DeleteSFS         bool   `json:"sfs,omitempty"`
	DeleteEFS         bool   `json:"efs,omitempty"`
	IgnoreFailures    bool   `json:"try,omitempty"`
	KeepLoadBalancers bool   `json:"keepNet,omitempty"`
	KeepENIs          bool   `json:"keepENI,omitempty"`
	OnDemandNodes     string `json:"onDemand,omitempty"`
	PrepaidNodes      string `json:"prepaid,omitempty"`
	LTSReclaimPolicy  string `json:"lts,omitempty"`
}

func (a deleteArgs) check(v check.V) {
	check.OneOf(v, "OnDemandNodes", a.OnDemandNodes, "delete", "reset", "retain")
	check.OneOf(v, "PrepaidNodes", a.PrepaidNodes, "reset", "retain")
	check.OneOf(v, "LTSReclaimPolicy", a.LTSReclaimPolicy, "Delete_Log_Group", "Delete_Master_Log_Stream", "Retain")
}

// request says of each kind of storage that it is kept, and leaves nothing to a default.
func (a deleteArgs) request(clusterID string) request {
	yes := flagText(&a.IgnoreFailures, "try", "true")
	r := repeatable(deleteCluster, http.MethodDelete, clusterPath(clusterID), nil)
	for key, asked := range map[string]bool{
		"delete_evs": a.DeleteEVS, "delete_obs": a.DeleteOBS, "delete_sfs": a.DeleteSFS, "delete_sfs30": a.DeleteSFS, "delete_efs": a.DeleteEFS,
		"delete_net": !a.KeepLoadBalancers, "delete_eni": !a.KeepENIs,
	} {
		r = r.with(key, flagText(&asked, yes, "false"))
	}
	return r.with("ondemand_node_policy", a.OnDemandNodes).with("periodic_node_policy", a.PrepaidNodes).with("lts_reclaim_policy", a.LTSReclaimPolicy)
}

const deleteCluster = "DeleteCluster"

func (c *Client) deleteCluster() apply.Verb[deleteArgs] {
	return apply.Verb[deleteArgs]{Kind: apply.ClusterKind, Name: "delete", Job: func(t apply.Target, a deleteArgs) (apply.Job, error) {
		return c.clusters().Removal(func(ctx context.Context, run *apply.Run, w *wireCluster) (apply.State, *apply.Step, error) {
			state := w.progress()
			state.Settled = state.Settled || w.broken() || w.unavailable() || w.Status.Phase == phaseLeaving
			switch leaving, err := c.beingDeleted(ctx, run, w.Status.Phase, w.Status.JobID); {
			case leaving:
				return state, nil, err
			case shape.Value(w.Spec.DeletionProtection):
				return state, nil, apply.NotAllowed("cluster %s has deletionProtection; turn it off first", t.ID)
			case w.Spec.BillingMode != 0:
				return state, nil, prepaidError(t.Kind, t.ID)
			case w.asleep():
				return state, nil, asleepError(t.ID)
			}
			return state, &apply.Step{Name: deleteCluster, Send: func(ctx context.Context) (apply.Receipt, error) {
				return c.start(ctx, a.request(t.ID))
			}}, nil
		}), cmp.Or(checkTarget(t, ""), check.Args(a.check))
	}}
}
