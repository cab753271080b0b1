package cce

import (
	"cmp"
	"context"
	"net/http"
	"strings"

	"github.com/clusterkit/clusterkit/internal/apply"
	"github.com/clusterkit/clusterkit/internal/shape"
	"github.com/clusterkit/clusterkit/internal/transport"
)

const (
	deleteNode = "DeleteNode"
	updateNode = "UpdateNode"
)

type wireNode struct {
	wireType
	Metadata struct {
		wireMetadata
		Owner struct {
			PoolID string `json:"nodepoolID"`
		} `json:"ownerReferences,omitzero"`
	} `json:"metadata,omitzero"`
	Spec struct {
		wireMachine
		Count           int           `json:"count,omitzero"`
		PublicIP        *wirePublicIP `json:"publicIP,omitzero"`
		ECSGroupID      string        `json:"ecsGroupId,omitzero"`
		DedicatedHostID string        `json:"dedicatedHostId,omitzero"`
	} `json:"spec"`
	Status struct {
		Phase     string `json:"phase"`
		ServerID  string `json:"serverId"`
		PrivateIP string `json:"privateIP"`
		PublicIP  string `json:"publicIP"`
		UpToDate  *bool  `json:"configurationUpToDate"`
	} `json:"status,omitzero"`
}

type wirePublicIP struct {
	IDs   []string `json:"ids,omitzero"`
	Count int      `json:"count,omitzero"`
	New   struct {
		Type      string `json:"iptype"`
		Bandwidth struct {
			Size       int    `json:"size"`
			ChargeMode string `json:"chargemode,omitzero"`
			ShareType  string `json:"sharetype,omitzero"`
		} `json:"bandwidth"`
	} `json:"eip,omitzero"`
}

func (w wireNode) whole() error {
	if w.Status.Phase == "" {
		return transport.Lacks("status.phase")
	}
	return w.Metadata.whole()
}

func (w *wireNode) id() string { return w.Metadata.UID }

// poolID is empty outside a pool, where the annotation holds "zone#flavor#os".
func (w *wireNode) poolID() string {
	id := cmp.Or(w.Metadata.Owner.PoolID, w.Metadata.Annotations["kubernetes.io/node-pool.id"])
	if id == "DefaultPool" || strings.Contains(id, "#") {
		return ""
	}
	return id
}

// goesBy allows for the five characters that CCE adds to a name which is also the host's.
func (w *wireNode) goesBy(name string) bool {
	suffix, prefixed := strings.CutPrefix(w.Metadata.Name, name+"-")
	return w.Metadata.Name == name || prefixed && len(suffix) == 5 && w.Spec.Hostname.Type == nameFromNode
}

func (w *wireNode) outdated(template *wireMachine) bool {
	if w.Status.UpToDate != nil {
		return !*w.Status.UpToDate
	}
	differ := func(a, b string) bool { return a != "" && b != "" && a != b }
	return differ(w.Spec.OS, template.OS) || differ(w.Spec.Runtime.Name, template.Runtime.Name)
}

func (w *wireNode) spec(clusterID string) *Node {
	s := &w.Spec
	n := &Node{
		ClusterID: clusterID, Name: w.Metadata.Name, FlavorID: s.Flavor, AvailabilityZone: s.AZ, OS: s.OS, Runtime: s.Runtime.Name,
		KeyPair: s.Login.SSHKey, Storage: s.Storage.spec(), SubnetID: s.NICs.Primary.SubnetID, ECSGroupID: s.ECSGroupID,
		ExtensionNICs:         shape.Map(s.NICs.Others, func(nic wireNIC) NodeExtensionNIC { return NodeExtensionNIC{nic.SubnetID} }),
		InitializedConditions: s.Conditions, HostnameConfig: s.hostname(),
		EnterpriseProjectID: s.EnterpriseProjectID, Partition: s.Partition, ChargingMode: chargingMode(s.BillingMode),
	}
	n.RootVolume, n.DataVolumes = s.volumes()
	return n
}

func (c *Client) readNode(ctx context.Context, clusterID, id string) (*wireNode, error) {
	return call[wireNode](ctx, c, get("ShowNode", clusterPath(clusterID, "nodes", id)))
}

// readNodes takes the service's own page, of 2,000.
func (c *Client) readNodes(ctx context.Context, clusterID string) ([]*wireNode, error) {
	return transport.ByToken((*wireNode).id, func(marker string) ([]*wireNode, string, error) {
		page, err := call[wireList[wireNode]](ctx, c, get("ListNodes", clusterPath(clusterID, "nodes")).with("marker", marker))
		if err != nil {
			return nil, "", err
		}
		return page.Items, page.PageInfo.NextMarker, nil
	})
}

func (c *Client) readNodeNamed(ctx context.Context, clusterID, name string) (*wireNode, error) {
	all, err := c.readNodes(ctx, clusterID)
	if err != nil {
		return nil, err
	}
	return apply.Named(nodeKind, name, all, func(w *wireNode) (string, string) {
		if w.goesBy(name) {
			return w.id(), name
		}
		return w.id(), w.Metadata.Name
	})
}

func (c *Client) postNode(ctx context.Context, run *apply.Run, n *Node) (apply.Receipt, error) {
	if _, err := c.openCluster(ctx, run); err != nil {
		return apply.Receipt{}, err
	}
	machine, err := n.asPool().machine()
	if err != nil {
		return apply.Receipt{}, err
	}
	machine.NICs.Others = shape.Map(n.ExtensionNICs, func(nic NodeExtensionNIC) wireNIC { return wireNIC{SubnetID: nic.SubnetID} })
	machine.NICs.Primary.FixedIPs = distinct(n.FixedIP)

	body := wireNode{wireType: typed("Node")}
	body.Metadata.Name = n.Name
	body.Spec.wireMachine, body.Spec.Count, body.Spec.PublicIP = machine, 1, n.publicIP()
	body.Spec.ECSGroupID, body.Spec.DedicatedHostID = n.ECSGroupID, n.DedicatedHostID
	return c.start(ctx, once("CreateNode", http.MethodPost, clusterPath(n.ClusterID, "nodes"), body).hiding(machine.ExtendParam.secrets(machine.Login)...))
}

func (n *Node) publicIP() *wirePublicIP {
	switch {
	case n.EIPID != "":
		return &wirePublicIP{IDs: []string{n.EIPID}}
	case !n.buysEIP():
		return nil
	}
	w := &wirePublicIP{Count: 1}
	bandwidth := &w.New.Bandwidth
	w.New.Type, bandwidth.Size, bandwidth.ChargeMode, bandwidth.ShareType = n.IPType, shape.Value(n.BandwidthSize), n.BandwidthChargeMode, n.ShareType
	return w
}

func (c *Client) renameNode(ctx context.Context, clusterID, id, name string) (apply.Receipt, error) {
	body := struct {
		Metadata wireMetadata `json:"metadata"`
	}{wireMetadata{Name: name}}
	return c.write(ctx, repeatable(updateNode, http.MethodPut, clusterPath(clusterID, "nodes", id), body))
}

// sendNodeDeletion is never repeated, as each call may lower the pool's count.
func (c *Client) sendNodeDeletion(ctx context.Context, clusterID, id string) (apply.Receipt, error) {
	return c.start(ctx, once(deleteNode, http.MethodDelete, clusterPath(clusterID, "nodes", id), nil))
}
