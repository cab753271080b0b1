package cce

import (
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"net/url"
	"strings"

	"github.com/clusterkit/clusterkit/internal/engine"
	"github.com/clusterkit/clusterkit/internal/shape"
	"github.com/clusterkit/clusterkit/internal/transport"
)

const systemTag = "_sys_"

type wireCluster struct {
	wireType
	Metadata wireMetadata    `json:"metadata"`
	Spec     wireClusterSpec `json:"spec"`
	Status   struct {
		Phase     string        `json:"phase"`
		Reason    string        `json:"reason"`
		Message   string        `json:"message"`
		JobID     string        `json:"jobID"`
		Endpoints wireEndpoints `json:"endpoints"`
	} `json:"status,omitzero"`
}

// wireEndpoints are the API server's URLs.
type wireEndpoints struct {
	Internal string `json:"internal"`
	External string `json:"external"`
}

// UnmarshalJSON reads Huawei's list, and the object that partner clouds send.
func (e *wireEndpoints) UnmarshalJSON(data []byte) error {
	var listed []struct {
		URL  string `json:"url"`
		Type string `json:"type"`
	}
	if json.Unmarshal(data, &listed) != nil {
		type asObject wireEndpoints
		return json.Unmarshal(data, (*asObject)(e))
	}
	for _, item := range listed {
		switch item.Type {
		case "Internal":
			e.Internal = cmp.Or(e.Internal, item.URL)
		case "External":
			e.External = cmp.Or(e.External, item.URL)
		}
	}
	return nil
}

// wireClusterSettings are all that an update takes, and are spelt as in a create.
type wireClusterSettings struct {
	Description        *string  `json:"description,omitzero"`
	AgencyName         string   `json:"agencyName,omitzero"`
	CustomSANs         []string `json:"customSan,omitzero"`
	DeletionProtection *bool    `json:"deletionProtection,omitzero"`
	Hosts              struct {
		VPC           string `json:"vpc,omitzero"`
		Subnet        string `json:"subnet,omitzero"`
		SecurityGroup string `json:"SecurityGroup,omitzero"`
	} `json:"hostNetwork,omitzero"`
	Containers struct {
		Mode   NetworkType `json:"mode,omitzero"`
		Range  string      `json:"cidr,omitzero"` // the older form, which is only read
		Ranges []wireRange `json:"cidrs,omitzero"`
		All    []string    `json:"containercidrs,omitzero"` // in an update, the ranges that are to stay
	} `json:"containerNetwork,omitzero"`
	ENI struct {
		Subnet  string       `json:"eniSubnetId,omitzero"` // the older form, which is only read
		Subnets []wireSubnet `json:"subnets,omitzero"`
	} `json:"eniNetwork,omitzero"`
}

type wireRange struct {
	CIDR string `json:"cidr"`
}

type wireSubnet struct {
	ID string `json:"subnetID"`
}

type wireClusterSpec struct {
	wireClusterSettings
	Category        string          `json:"category,omitzero"`
	Type            string          `json:"type,omitzero"`
	Flavor          string          `json:"flavor,omitzero"`
	Version         string          `json:"version,omitzero"`
	PlatformVersion string          `json:"platformVersion,omitzero"`
	IPv6            *bool           `json:"ipv6enable,omitzero"`
	Distributed     *bool           `json:"enableDistMgt,omitzero"`
	KubeProxyMode   string          `json:"kubeProxyMode,omitzero"`
	BillingMode     int             `json:"billingMode,omitzero"`
	Masters         []ClusterMaster `json:"masters,omitzero"`
	Tags            []wireTag       `json:"clusterTags,omitzero"`
	Components      []wireComponent `json:"configurationsOverride,omitzero"`
	OlderServices   string          `json:"kubernetesSvcIpRange,omitzero"`
	Services        struct {
		Range string `json:"IPv4CIDR"`
	} `json:"serviceNetwork,omitzero"`
	Authentication struct {
		Mode  string `json:"mode,omitzero"`
		Proxy struct {
			CA         string `json:"ca"`
			Cert       string `json:"cert"`
			PrivateKey string `json:"privateKey"`
		} `json:"authenticatingProxy,omitzero"`
	} `json:"authentication,omitzero"`
	Encryption struct {
		Mode     string `json:"mode,omitzero"`
		KMSKeyID string `json:"kmsKeyID,omitzero"`
	} `json:"encryptionConfig,omitzero"`
	Params wireClusterParams `json:"extendParam,omitzero"`
}

type wireClusterParams struct {
	wirePeriod
	ClusterAZ           string `json:"clusterAZ,omitzero"`
	DSSMasterVolumes    string `json:"dssMasterVolumes,omitzero"`
	FixPoolMask         string `json:"alpha.cce/fixPoolMask,omitzero"`
	DecMasterFlavor     string `json:"decMasterFlavor,omitzero"`
	DockerUmaskMode     string `json:"dockerUmaskMode,omitzero"`
	CPUManagerPolicy    string `json:"kubernetes.io/cpuManagerPolicy,omitzero"`
	EnterpriseProjectID string `json:"enterpriseProjectId,omitzero"`
	EIP                 string `json:"clusterExternalIP,omitzero"`
}

func (w wireCluster) whole() error {
	if w.Status.Phase == "" {
		return transport.Lacks("status.phase")
	}
	return w.Metadata.whole()
}

func (c *Client) readCluster(ctx context.Context, id string) (*wireCluster, error) {
	return call[wireCluster](transport.About(ctx, id, id), c, get("ShowCluster", clusterPath(id)).showingErrors())
}

func (c *Client) readClusters(ctx context.Context) ([]*wireCluster, error) {
	return list[wireCluster](ctx, c, get("ListClusters", projectPath+"/clusters").showingErrors())
}

func (c *Client) readClusterNamed(ctx context.Context, name string) (*wireCluster, error) {
	all, err := c.readClusters(ctx)
	if err != nil {
		return nil, err
	}
	return engine.Named(engine.ClusterKind, name, all, func(w *wireCluster) (string, string) { return w.Metadata.UID, w.Metadata.Name })
}

func (w *wireCluster) eip() string {
	parsed, _ := url.Parse(w.Status.Endpoints.External) // nil is no address
	if parsed == nil {
		return ""
	}
	return parsed.Hostname()
}

func (w *wireCluster) ranges() []string {
	network := w.Spec.Containers
	if len(network.Ranges) == 0 {
		return distinct(network.Range)
	}
	return shape.Map(network.Ranges, func(r wireRange) string { return r.CIDR })
}

func (w *wireCluster) tags() map[string]string {
	tags := map[string]string{}
	for _, tag := range w.Spec.Tags {
		if !strings.HasPrefix(tag.Key, systemTag) {
			tags[tag.Key] = shape.Value(tag.Value)
		}
	}
	return tags
}

func (w *wireCluster) spec() *Cluster {
	s, p := &w.Spec, w.Spec.Params
	subnets := shape.Map(s.ENI.Subnets, func(s wireSubnet) string { return s.ID })
	c := &Cluster{
		Name: w.Metadata.Name, Alias: cmp.Or(w.Metadata.Alias, w.Metadata.Name), Description: new(shape.Value(s.Description)), Timezone: w.Metadata.Timezone,
		FlavorID: s.Flavor, ClusterVersion: s.Version, ClusterType: s.Type,
		Hibernate: new(w.asleep()), DeletionProtection: new(shape.Value(s.DeletionProtection)),
		VPCID: s.Hosts.VPC, SubnetID: s.Hosts.Subnet, SecurityGroupID: s.Hosts.SecurityGroup,
		ContainerNetworkType: s.Containers.Mode, ContainerNetworkCIDR: strings.Join(w.ranges(), ","),
		ENISubnetID: cmp.Or(strings.Join(subnets, ","), s.ENI.Subnet), ServiceNetworkCIDR: cmp.Or(s.Services.Range, s.OlderServices),
		KubeProxyMode: s.KubeProxyMode, IPv6Enable: s.IPv6, EnableDistributeManagement: s.Distributed,
		EIP: new(w.eip()), CustomSANs: s.CustomSANs, AuthenticationMode: s.Authentication.Mode, AgencyName: s.AgencyName,
		EncryptionConfig: shape.NonZero(ClusterEncryptionConfig(s.Encryption)),
		ExtendParams: shape.NonZero(ClusterExtendParams{
			ClusterAZ: p.ClusterAZ, DSSMasterVolumes: p.DSSMasterVolumes, FixPoolMask: numberOf(p.FixPoolMask),
			DecMasterFlavor: p.DecMasterFlavor, DockerUmaskMode: p.DockerUmaskMode, CPUManagerPolicy: p.CPUManagerPolicy,
		}),
		Tags: w.tags(), EnterpriseProjectID: p.EnterpriseProjectID, ChargingMode: chargingMode(s.BillingMode),
	}
	if len(s.Masters) > 0 {
		c.Masters = s.Masters
	} else if p.ClusterAZ != "" {
		c.MultiAZ = new(p.ClusterAZ == multiZone)
	}
	return c
}

// settings returns those that c sets.
func (c *Cluster) settings() wireClusterSettings {
	w := wireClusterSettings{Description: c.Description, AgencyName: c.AgencyName, CustomSANs: c.CustomSANs, DeletionProtection: c.DeletionProtection}
	w.Hosts.VPC, w.Hosts.Subnet, w.Hosts.SecurityGroup, w.Containers.Mode = c.VPCID, c.SubnetID, c.SecurityGroupID, c.ContainerNetworkType
	for _, cidr := range shape.CommaList(c.ContainerNetworkCIDR) {
		w.Containers.Ranges = append(w.Containers.Ranges, wireRange{cidr})
	}
	for _, id := range shape.CommaList(c.ENISubnetID) {
		w.ENI.Subnets = append(w.ENI.Subnets, wireSubnet{id})
	}
	return w
}

func (c *Cluster) wire() wireCluster {
	p := shape.Value(c.ExtendParams)
	s := wireClusterSpec{
		wireClusterSettings: c.settings(),
		Type:                c.ClusterType, Flavor: c.FlavorID, Version: c.ClusterVersion, IPv6: c.IPv6Enable, Distributed: c.EnableDistributeManagement,
		KubeProxyMode: c.KubeProxyMode, Masters: c.Masters, Tags: wireTags(c.Tags), Components: wireComponents(c.ComponentConfigurations),
		Params: wireClusterParams{
			ClusterAZ: cmp.Or(p.ClusterAZ, flagText(c.MultiAZ, multiZone, "")), DSSMasterVolumes: p.DSSMasterVolumes,
			FixPoolMask: numberText(p.FixPoolMask), DecMasterFlavor: p.DecMasterFlavor, DockerUmaskMode: p.DockerUmaskMode,
			CPUManagerPolicy: p.CPUManagerPolicy, EnterpriseProjectID: c.EnterpriseProjectID, EIP: shape.Value(c.EIP),
		},
	}
	s.BillingMode, s.Params.wirePeriod = c.billing().wire()
	s.Services.Range, s.Authentication.Mode = c.ServiceNetworkCIDR, c.AuthenticationMode
	proxy, encryption := &s.Authentication.Proxy, shape.Value(c.EncryptionConfig)
	proxy.CA, proxy.Cert = encodeText(c.AuthenticatingProxyCA), encodeText(c.AuthenticatingProxyCert)
	proxy.PrivateKey = encodeText(c.AuthenticatingProxyPrivateKey.Reveal())
	s.Encryption.Mode, s.Encryption.KMSKeyID = encryption.Mode, encryption.KMSKeyID
	return wireCluster{wireType: typed("Cluster"), Metadata: wireMetadata{Name: c.Name, Alias: c.Alias, Timezone: c.Timezone, Labels: c.Labels, Annotations: c.Annotations}, Spec: s}
}

// postCluster gets no ID for a prepaid cluster, which is then found by its name.
func (c *Client) postCluster(ctx context.Context, _ engine.Scope, want *Cluster, _ string) (engine.Receipt, error) {
	body := want.wire()
	return c.start(ctx, once("CreateCluster", http.MethodPost, projectPath+"/clusters", body).hiding(body.Spec.Authentication.Proxy.PrivateKey))
}
