package cce

import (
	"cmp"
	"context"
	"net/http"

	"github.com/clusterkit/clusterkit/internal/engine"
	"github.com/clusterkit/clusterkit/internal/shape"
)

const resetNode = "ResetNode"

// wireInstall is the body of AddNode, with a server, and of ResetNode, with a node.
type wireInstall struct {
	wireType
	Nodes [1]struct {
		ServerID string          `json:"serverID,omitzero"`
		NodeID   string          `json:"nodeID,omitzero"`
		Spec     wireInstallSpec `json:"spec"`
	} `json:"nodeList"`
}

type wireInstallSpec struct {
	OS     string    `json:"os"`
	Name   string    `json:"name,omitzero"`
	Login  wireLogin `json:"login"`
	Server struct {
		Tags       []wireTag `json:"userTags,omitzero"`
		RootVolume struct {
			ImageID string `json:"imageID,omitzero"`
			KeyID   string `json:"cmkID,omitzero"`
		} `json:"rootVolume,omitzero"`
	} `json:"serverConfig,omitzero"`
	Volumes struct {
		LVMConfig string       `json:"lvmConfig,omitzero"`
		Storage   *wireStorage `json:"storage,omitzero"`
	} `json:"volumeConfig,omitzero"`
	Runtime struct {
		DockerBaseSize *int        `json:"dockerBaseSize,omitzero"`
		Runtime        wireRuntime `json:"runtime,omitzero"`
	} `json:"runtimeConfig,omitzero"`
	K8s struct {
		Labels        map[string]string `json:"labels,omitzero"`
		Taints        []Taint           `json:"taints,omitzero"`
		MaxPods       *int              `json:"maxPods,omitzero"`
		NICMultiQueue string            `json:"nicMultiqueue,omitzero"`
		NICThreshold  string            `json:"nicThreshold,omitzero"`
	} `json:"k8sOptions,omitzero"`
	Scripts struct {
		Before string `json:"preInstall,omitzero"`
		After  string `json:"postInstall,omitzero"`
	} `json:"lifecycle,omitzero"`
	Conditions []string       `json:"initializedConditions,omitzero"`
	Hostname   HostnameConfig `json:"hostnameConfig,omitzero"`
}

func (a *NodeAttach) wire() (w wireInstallSpec, err error) {
	w.OS, w.Name, w.Conditions, w.Hostname = a.OS, a.Name, a.InitializedConditions, shape.Value(a.HostnameConfig)
	w.Server.Tags, w.Server.RootVolume.ImageID, w.Server.RootVolume.KeyID = wireTags(a.Tags), a.ImageID, a.SystemDiskKMSKeyID
	w.Volumes.LVMConfig, w.Volumes.Storage = a.LVMConfig, a.Storage.wire()
	w.Runtime.DockerBaseSize, w.Runtime.Runtime = a.DockerBaseSize, wireRuntime{a.Runtime, a.RuntimeClass}
	w.K8s.Labels, w.K8s.Taints, w.K8s.MaxPods = a.Labels, a.Taints, a.MaxPods
	w.K8s.NICMultiQueue, w.K8s.NICThreshold = a.NICMultiQueue, a.NICThreshold
	w.Scripts.Before, w.Scripts.After = encodeText(a.Preinstall), encodeText(a.Postinstall)
	w.Login, err = login(a.KeyPair, a.Password)
	return w, err
}

func (w *wireNode) attachSpec(clusterID string) *NodeAttach {
	s := &w.Spec
	return &NodeAttach{
		ClusterID: clusterID, ServerID: w.Status.ServerID, Name: w.Metadata.Name, OS: s.OS, KeyPair: s.Login.SSHKey,
		Runtime: s.Runtime.Name, RuntimeClass: s.Runtime.Class, Storage: s.Storage.spec(), InitializedConditions: s.Conditions, HostnameConfig: s.hostname(),
		MaxPods: shape.NonZero(s.ExtendParam.MaxPods),
	}
}

func (c *Client) readNodeOnServer(ctx context.Context, clusterID, serverID string) (*wireNode, error) {
	all, err := c.readNodes(ctx, clusterID)
	if err != nil {
		return nil, err
	}
	return engine.Named(attachKind, serverID, all, func(w *wireNode) (string, string) { return w.id(), w.Status.ServerID })
}

// install attaches a's server or, given a node, resets that.
func (c *Client) install(ctx context.Context, s engine.Scope, a *NodeAttach, nodeID string) (_ engine.Receipt, err error) {
	if _, err := c.openCluster(ctx, s.Cluster); err != nil {
		return engine.Receipt{}, err
	}
	body := wireInstall{wireType: typed("List")}
	node, name, action := &body.Nodes[0], resetNode, "reset"
	if node.NodeID = nodeID; nodeID == "" {
		node.ServerID, name, action = a.ServerID, "AddNode", "add"
	}
	if node.Spec, err = a.wire(); err != nil {
		return engine.Receipt{}, err
	}
	r := once(name, http.MethodPost, clusterPath(s.Cluster, "nodes", action), body)
	return c.start(ctx, r.hiding(node.Spec.Login.UserPassword.Password, node.Spec.Scripts.Before, node.Spec.Scripts.After))
}

// reset lays want over what CCE reports of the node.
func (c *Client) reset(ctx context.Context, s engine.Scope, want *NodeAttach, live *wireNode) (engine.Receipt, error) {
	merged := mergeAttaches(live.attachSpec(""), want)
	if err := merged.checkResetLogin(); err != nil {
		return engine.Receipt{}, err
	}
	if root := live.Spec.RootVolume; root != nil { // without a key the new disk is not encrypted
		merged.SystemDiskKMSKeyID = cmp.Or(merged.SystemDiskKMSKeyID, root.Metadata.KeyID)
	}
	if live.goesBy(merged.Name) {
		merged.Name = "" // or it might get a second suffix
	}
	return c.install(ctx, s, merged, live.id())
}

type wireDetach struct {
	wireType
	Spec struct {
		Login wireLogin       `json:"login,omitzero"`
		Nodes [1]wireMetadata `json:"nodes"`
	} `json:"spec"`
}

func (c *Client) putDetach(ctx context.Context, clusterID string, w *wireNode, a detachArgs) (_ engine.Receipt, err error) {
	body := wireDetach{wireType: typed("RemoveNodesTask")}
	body.Spec.Nodes[0].UID = w.id()
	if a.Password.IsZero() {
		a.KeyPair = cmp.Or(a.KeyPair, w.Spec.Login.SSHKey)
	}
	if body.Spec.Login, err = login(a.KeyPair, a.Password); err != nil {
		return engine.Receipt{}, err
	}
	r := once(removeNode, http.MethodPut, clusterPath(clusterID, "nodes", "operation", "remove"), body)
	return c.tryBelow(ctx, clusterID, c.start, r.hiding(body.Spec.Login.UserPassword.Password))
}
