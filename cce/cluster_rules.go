package cce

import (
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/clusterkit/clusterkit/internal/check"
	"github.com/clusterkit/clusterkit/internal/shape"
)

const (
	multiZone = "multi_az"
	proxyMode = "authenticating_proxy"
)

var (
	versionPattern = regexp.MustCompile(`^v\d+\.\d+(\.\d+(-r\d+)?)?$`)
	flavorPattern  = regexp.MustCompile(`^(cce\.(?:dec\.)?s([123]))\.(small|medium|large|xlarge)$`)
)

// flavor is what a cluster's flavor stands for; it is zero for one that is not known.
type flavor struct {
	family         string
	masters, nodes int
}

func parseFlavor(id string) flavor {
	parts := flavorPattern.FindStringSubmatch(id)
	if parts == nil {
		return flavor{}
	}
	nodes := map[string]int{"small": 50, "medium": 200, "large": 1000, "xlarge": maxClusterNodes}
	return flavor{parts[1], 2**numberOf(parts[2]) - 1, nodes[parts[3]]}
}

// canResize leaves a flavor that it does not know to the service.
func canResize(from, to string) bool {
	a, b := parseFlavor(from), parseFlavor(to)
	return a == flavor{} || b == flavor{} || a.family == b.family && b.nodes > a.nodes
}

// checkNewDescription holds a rule of the update, which a create does not have.
func (c *Cluster) checkNewDescription(v check.V) {
	const banned = `~$%^&*<>[]{}()'"#\`
	if text := shape.Value(c.Description); strings.ContainsAny(text, banned) {
		v.Addf("description", "is %.80q; a changed one must hold none of %s", text, banned)
	}
}

func checkVersion(v check.V, field, version string) {
	v.Match(field, version, versionPattern, "a version such as v1.31, v1.31.10 or v1.31.10-r0")
}

// Validate reports every fault of the spec at once, with no network.
func (c Cluster) Validate() error { return check.Validate(&c, (*Cluster).check) }

func (c *Cluster) check(v check.V) {
	v.Required("name", c.Name != "")
	for _, name := range [][2]string{{"name", c.Name}, {"alias", c.Alias}} {
		checkName(v, name[0], name[1], 128)
		if name[1] != "" && len(name[1]) < 4 {
			v.Addf(name[0], "is %q; must have at least 4 characters", name[1])
		}
	}
	if size := len(shape.Value(c.Description)); size > 200 {
		v.Addf("description", "has %d bytes; must have at most 200", size)
	}
	checkVersion(v, "clusterVersion", c.ClusterVersion)
	check.OneOf(v, "clusterType", c.ClusterType, "VirtualMachine", "ARM64")
	check.OneOf(v, "encryptionConfig.mode", shape.Value(c.EncryptionConfig).Mode, "Default", "KMS")
	c.checkMasters(v)
	c.checkNetwork(v)
	c.checkAccess(v)
	c.checkComponents(v)
	c.billing().check(v)
	v.MaxItems("tags", len(c.Tags), 20)
	for _, key := range slices.Sorted(maps.Keys(c.Tags)) {
		if key == "" || utf8.RuneCountInString(key) > 128 || strings.HasPrefix(key, systemTag) {
			v.Addf("tags", "has the key %.80q; must have 1 to 128 characters, and not start with %s", key, systemTag)
		}
		v.At("tags").MaxLen(key, c.Tags[key], 255)
	}
}

func (c *Cluster) checkMasters(v check.V) {
	f, params, spread := parseFlavor(c.FlavorID), shape.Value(c.ExtendParams), shape.Value(c.MultiAZ)
	if c.FlavorID == "cce.s1.xlarge" {
		v.Addf("flavorId", "is %q; one master takes at most cce.s1.large", c.FlavorID)
	}
	v.Exclusive(map[string]bool{"masters": len(c.Masters) > 0, "multiAz": spread})
	if spread && params.ClusterAZ != "" && params.ClusterAZ != multiZone {
		v.Addf("multiAz", "is set together with extendParams.clusterAz %.80q; set only one of them", params.ClusterAZ)
	}
	if n := len(c.Masters); n > 0 && n != f.masters && (f.masters == 1 || f.masters == 3) { // the count for s3 is unconfirmed
		v.Addf("masters", "has %d items; must have %d for the flavor %s", n, f.masters, c.FlavorID)
	}
	const needsMasters = "asks for several zones, but the flavor %s has one master"
	if f.masters == 1 && spread {
		v.Addf("multiAz", needsMasters, c.FlavorID)
	} else if f.masters == 1 && params.ClusterAZ == multiZone {
		v.Addf("extendParams.clusterAz", needsMasters, c.FlavorID)
	}
	check.OneOf(v, "extendParams.dockerUmaskMode", params.DockerUmaskMode, "normal", "secure")
	check.OneOf(v, "extendParams.cpuManagerPolicy", params.CPUManagerPolicy, "none", "static")
	if v.Creating() {
		dedicated := strings.HasPrefix(c.FlavorID, "cce.dec.")
		v.Required("flavorId", c.FlavorID != "")
		v.Required("extendParams.clusterAz", params.ClusterAZ != "" || !dedicated)
		v.Required("extendParams.dssMasterVolumes", params.DSSMasterVolumes != "" || !dedicated)
	}
}

func (c *Cluster) checkNetwork(v check.V) {
	mode, ranges, mask := c.ContainerNetworkType, shape.CommaList(c.ContainerNetworkCIDR), shape.Value(c.ExtendParams).FixPoolMask
	if v.Creating() {
		v.Required("vpcId", c.VPCID != "")
		v.Required("subnetId", c.SubnetID != "")
		v.Required("containerNetworkType", mode != "")
		v.Required("eniSubnetId", len(shape.CommaList(c.ENISubnetID)) > 0 || mode != NetworkENI)
	}
	check.OneOf(v, "containerNetworkType", mode, NetworkOverlay, NetworkVPCRouter, NetworkENI)
	check.OneOf(v, "kubeProxyMode", c.KubeProxyMode, "iptables", "ipvs", "nftables")
	check.Range(v, "extendParams.fixPoolMask", mask, 24, 28)
	v.MaxItems("containerNetworkCidr", len(ranges), 20)
	services := v.CIDR("serviceNetworkCidr", c.ServiceNetworkCIDR)
	for _, text := range ranges {
		if v.CIDR("containerNetworkCidr", text).Overlaps(services) {
			v.Addf("serviceNetworkCidr", "is %s; must not overlap the containerNetworkCidr %s", services, text)
		}
	}
	needs := func(field string, set bool, needed NetworkType) {
		if set && mode != "" && mode != needed {
			v.Addf(field, "as set needs the containerNetworkType %s, not %s", needed, mode)
		}
	}
	needs("containerNetworkCidr", len(ranges) > 1, NetworkVPCRouter)
	needs("extendParams.fixPoolMask", mask != nil && v.Creating(), NetworkVPCRouter)
	needs("enableDistributeManagement", shape.Value(c.EnableDistributeManagement), NetworkENI)
}

func (c *Cluster) checkAccess(v check.V) {
	checkAddress(v, "eip", shape.Value(c.EIP))
	v.ID("eipId", c.EIPID)
	check.Unique(v, "customSans", "", c.CustomSANs, strings.ToLower)
	check.OneOf(v, "authenticationMode", c.AuthenticationMode, "rbac", proxyMode)
	if v.Creating() && c.AuthenticationMode == proxyMode {
		v.Required("authenticatingProxyCa", c.AuthenticatingProxyCA != "")
		v.Required("authenticatingProxyCert", c.AuthenticatingProxyCert != "")
		v.Required("authenticatingProxyPrivateKey", !c.AuthenticatingProxyPrivateKey.IsZero())
	}
}

func (c *Cluster) checkComponents(v check.V) {
	check.Unique(v, "componentConfigurations", "name", c.ComponentConfigurations, func(c ClusterComponentConfiguration) string { return c.Name })
	for i, component := range c.ComponentConfigurations {
		v := v.Item("componentConfigurations", i)
		v.Required("name", component.Name != "")
		if _, ok := component.wire(); !ok {
			v.Hardf("configurations", `must be a JSON array of objects that each have a "name" and a "value"`)
		}
	}
}

// mergeClusters is the cluster after a change. The masters' zones can be given
// in three ways, and CCE may report another than the spec's.
func mergeClusters(have, want *Cluster) *Cluster {
	merged := shape.Overlay(have, want)
	merged.Masters, merged.MultiAZ, merged.ExtendParams = want.Masters, want.MultiAZ, want.ExtendParams
	return merged
}
