package cce

import (
	"cmp"
	"context"
	"net/http"
	"slices"

	"github.com/clusterkit/clusterkit/internal/engine"
	"github.com/clusterkit/clusterkit/internal/shape"
	"github.com/clusterkit/clusterkit/internal/transport"
)

const poolNameLabel = "cce.cloud.com/cce-nodepool"

type wirePoolUpdate struct {
	Metadata wireMetadata `json:"metadata"`
	Spec     struct {
		wirePoolSettings
		Type string `json:"type"` // partner clouds refuse an update without it
		// A missing count is zero, which deletes every node. So it is sent even
		// beside the flag that ignores it, which partner clouds do not know.
		Count       int                `json:"initialNodeCount"`
		IgnoreCount bool               `json:"ignoreInitialNodeCount,omitzero"`
		ServerGroup *wireServerGroup   `json:"nodeManagementUpdate,omitzero"`
		Template    wireTemplateUpdate `json:"nodeTemplate"`
	} `json:"spec"`
}

// wireTemplateUpdate has no flavor and zone: sent empty, they delete the default scale group.
type wireTemplateUpdate struct {
	OS                  string             `json:"os,omitzero"`
	Login               wireLogin          `json:"login,omitzero"`
	RootVolume          *wireVolume        `json:"rootVolumeUpdate,omitzero"`
	DataVolumes         []wireVolume       `json:"dataVolumesUpdate,omitzero"`
	Storage             *wireStorage       `json:"storage,omitzero"`
	NICs                wireNICs           `json:"nodeNicSpecUpdate,omitzero"`
	Taints              []Taint            `json:"taints,omitzero"`
	Labels              map[string]string  `json:"k8sTags,omitzero"`
	Tags                []wireTag          `json:"userTags,omitzero"`
	Runtime             wireRuntime        `json:"runtime,omitzero"`
	Conditions          []string           `json:"initializedConditions,omitzero"`
	ExtendParam         wireChangingParams `json:"extendParam,omitzero"`
	EnterpriseProjectID string             `json:"serverEnterpriseProjectID,omitzero"`
	wirePoolOnly
}

// putPool sends what patch sets. Where it is unconfirmed what becomes of an
// omitted field, the pool's present value goes too.
func (c *Client) putPool(ctx context.Context, s engine.Scope, live *wirePool, patch *NodePool) (engine.Receipt, error) {
	if _, err := c.openCluster(ctx, s.Cluster); err != nil {
		return engine.Receipt{}, err
	}
	var body wirePoolUpdate
	var err error
	if body.Spec.Template, err = templateUpdate(live, patch); err != nil {
		return engine.Receipt{}, err
	}
	body.Metadata.Name = cmp.Or(patch.Name, live.Metadata.Name)
	body.Spec.wirePoolSettings = patch.settings(live.Spec.wirePoolSettings)
	body.Spec.Type = cmp.Or(live.Spec.Type, defaultPoolType)
	body.Spec.Count, body.Spec.IgnoreCount = *cmp.Or(patch.InitialNodeCount, &live.Spec.Count), patch.InitialNodeCount == nil
	if body.Spec.IgnoreCount {
		// A partner cloud obeys the count, which someone may have raised since the
		// poll's read. Either read may lag, so the higher count goes.
		now, err := c.readPool(ctx, s.Cluster, live.Metadata.UID)
		if err != nil {
			return engine.Receipt{}, err
		}
		body.Spec.Count = max(body.Spec.Count, now.Spec.Count)
	}
	if patch.ECSGroupID != nil {
		body.Spec.ServerGroup = &wireServerGroup{*patch.ECSGroupID}
	}
	r := repeatable(updatePool, http.MethodPut, poolPath(s.Cluster, live.Metadata.UID), body)
	makesGroup := slices.ContainsFunc(body.Spec.ScaleGroups, func(g wireScaleGroup) bool { return g.Metadata.UID == "" })
	if makesGroup || patch.InitialNodeCount != nil && live.prepaid() { // sent twice, a new group would be made twice
		r.Kind = transport.Once
	}
	_, err = call[wirePool](ctx, c, r.hiding(body.Spec.Template.ExtendParam.secrets(body.Spec.Template.Login)...))
	return engine.Receipt{}, err
}

func templateUpdate(live *wirePool, patch *NodePool) (wireTemplateUpdate, error) {
	old := live.Spec.Template
	set, err := patch.machine()
	if err != nil {
		return wireTemplateUpdate{}, err
	}
	t := wireTemplateUpdate{
		OS: set.OS, Login: set.Login, DataVolumes: set.DataVolumes, Taints: set.Taints, Labels: set.Labels, Tags: set.Tags,
		Conditions: set.Conditions, EnterpriseProjectID: set.EnterpriseProjectID,
		ExtendParam: *shape.Overlay(&old.ExtendParam.wireChangingParams, &set.ExtendParam.wireChangingParams),
	}
	if set.Runtime != (wireRuntime{}) {
		t.Runtime = *shape.Overlay(&old.Runtime, &set.Runtime)
	}
	t.wirePoolOnly = wirePoolOnly{
		WaitPostInstall: cmp.Or(set.WaitPostInstall, old.WaitPostInstall),
		NameTemplate:    overlaid(old.NameTemplate, set.NameTemplate),
		PublicIP:        overlaid(old.PublicIP.spec(), patch.PublicIP).wire(),
	}
	t.Login.RemoveUserPassword = patch.KeyPair != "" && old.Login.SSHKey == ""
	t.Login.RemoveSSHKey = !patch.Password.IsZero() && old.Login.SSHKey != ""
	if patch.RootVolume != nil {
		root, _ := old.volumes()
		t.RootVolume = mergeVolumes(root, patch.RootVolume).wire()
	}
	if patch.Storage != nil {
		t.Storage = shape.Overlay(old.Storage.spec(), patch.Storage).wire()
	} else if old.Storage.spec() != nil {
		t.Storage = old.Storage
	}
	if patch.SubnetID != "" || patch.SubnetList != nil {
		t.NICs.Primary = *shape.Overlay(&wireNIC{SubnetID: old.NICs.Primary.SubnetID, SubnetList: old.NICs.Primary.SubnetList}, &set.NICs.Primary)
	}
	for key, value := range old.Labels {
		// CCE writes the pool's name itself, and it may be about to change.
		if _, named := t.Labels[key]; t.Labels != nil && !named && serviceLabel(key) && key != poolNameLabel {
			t.Labels[key] = value
		}
	}
	return t, nil
}
