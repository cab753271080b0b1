package kapsule

import (
	"cmp"
	"context"
	"net"
	"net/netip"

	"github.com/scaleway/scaleway-sdk-go/api/k8s/v1"
	"github.com/scaleway/scaleway-sdk-go/scw"

	"github.com/clusterkit/clusterkit/internal/engine"
	"github.com/clusterkit/clusterkit/internal/shape"
	"github.com/clusterkit/clusterkit/internal/transport"
)

func wholeCluster(w *k8s.Cluster) error {
	return transport.Need("the cluster's id or status", w.ID != "" && w.Status != "")
}

func (c *Client) readCluster(ctx context.Context, id string) (*k8s.Cluster, error) {
	return call(transport.About(ctx, id, id), c, transport.Read, "GetCluster", c.k8s.GetCluster, &k8s.GetClusterRequest{ClusterID: id}, wholeCluster)
}

func (c *Client) readClusters(ctx context.Context, o ListClustersOptions) ([]*k8s.Cluster, error) {
	req := &k8s.ListClustersRequest{
		ProjectID: shape.NonZero(cmp.Or(o.ProjectID, c.project)),
		Name:      shape.NonZero(o.Name),
		Status:    k8s.ClusterStatus(o.State),
		Type:      shape.NonZero(string(o.Type)),
	}
	return transport.ByNumber(func(w *k8s.Cluster) string { return w.ID }, func(page int) ([]*k8s.Cluster, int, error) {
		req.Page, req.PageSize = paging(page)
		r, err := call(ctx, c, transport.Read, "ListClusters", c.k8s.ListClusters, req,
			func(r *k8s.ListClustersResponse) error { return wholeList("clusters", r.Clusters, wholeCluster) })
		if err != nil {
			return nil, 0, err
		}
		return r.Clusters, int(r.TotalCount), nil
	})
}

func (c *Client) readClusterNamed(ctx context.Context, projectID, name string) (*k8s.Cluster, error) {
	all, err := c.readClusters(ctx, ListClustersOptions{ProjectID: projectID, Name: name})
	if err != nil {
		return nil, err
	}
	return engine.Named(engine.ClusterKind, name, all, func(w *k8s.Cluster) (string, string) { return w.ID, w.Name })
}

func clusterReceipt(w *k8s.Cluster, err error) (engine.Receipt, error) {
	if err != nil {
		return engine.Receipt{}, err
	}
	return engine.Receipt{ID: w.ID, State: engine.State{Word: string(w.Status)}}, nil
}

func (c *Client) postCluster(ctx context.Context, _ engine.Scope, spec *Cluster, _ string) (engine.Receipt, error) {
	version, err := c.resolveVersion(ctx, spec.Version)
	if err != nil {
		return engine.Receipt{}, err
	}
	req := &k8s.CreateClusterRequest{
		ProjectID:         shape.NonZero(cmp.Or(spec.ProjectID, c.project)),
		Type:              string(spec.Type),
		Name:              spec.Name,
		Description:       shape.Value(spec.Description),
		Tags:              spec.Tags,
		Version:           version,
		Cni:               k8s.CNI(spec.CNI),
		AutoscalerConfig:  (*k8s.CreateClusterRequestAutoscalerConfig)(spec.AutoscalerConfig.wire()),
		FeatureGates:      spec.FeatureGates,
		AdmissionPlugins:  spec.AdmissionPlugins,
		ApiserverCertSans: spec.APIServerCertSANs,
		PrivateNetworkID:  shape.NonZero(bareID(spec.PrivateNetworkID)),
		PodCidr:           wireRange(spec.PodCIDR),
		ServiceCidr:       wireRange(spec.ServiceCIDR),
	}
	if ip := net.ParseIP(spec.ServiceDNSIP); ip != nil {
		req.ServiceDNSIP = &ip
	}
	if a := spec.AutoUpgrade; a != nil {
		req.AutoUpgrade = &k8s.CreateClusterRequestAutoUpgrade{Enable: shape.Value(a.Enable), MaintenanceWindow: a.window()}
	}
	if o := spec.OpenIDConnectConfig; o != nil && !o.off() {
		req.OpenIDConnectConfig = &k8s.CreateClusterRequestOpenIDConnectConfig{
			IssuerURL: o.IssuerURL, ClientID: o.ClientID,
			UsernameClaim: o.UsernameClaim, UsernamePrefix: o.UsernamePrefix,
			GroupsClaim: ifSet(o.GroupsClaims), GroupsPrefix: o.GroupsPrefix, RequiredClaim: ifSet(o.RequiredClaims),
		}
	}
	return clusterReceipt(call(ctx, c, transport.Once, "CreateCluster", c.k8s.CreateCluster, req, wholeCluster))
}

func (c *Client) patchCluster(ctx context.Context, id string, patch, have *Cluster) (engine.Receipt, error) {
	req := &k8s.UpdateClusterRequest{
		ClusterID:         id,
		Name:              shape.NonZero(patch.Name),
		Description:       patch.Description,
		Tags:              ifSet(patch.Tags),
		AutoscalerConfig:  patch.AutoscalerConfig.wire(),
		FeatureGates:      ifSet(patch.FeatureGates),
		AdmissionPlugins:  ifSet(patch.AdmissionPlugins),
		ApiserverCertSans: ifSet(patch.APIServerCertSANs),
	}
	if a := patch.AutoUpgrade; a != nil {
		req.AutoUpgrade = &k8s.UpdateClusterRequestAutoUpgrade{Enable: a.Enable}
		if a.MaintenanceWindowStartHour != nil || a.MaintenanceWindowDay != "" {
			// The hour and the day always travel together.
			req.AutoUpgrade.MaintenanceWindow = shape.Overlay(have.AutoUpgrade, a).window()
		}
	}
	if o := patch.OpenIDConnectConfig; o.off() {
		// The other fields go too, or they would come back with the next issuer.
		req.OpenIDConnectConfig = &k8s.UpdateClusterRequestOpenIDConnectConfig{
			IssuerURL: new(""), ClientID: new(""), UsernameClaim: new(""), UsernamePrefix: new(""),
			GroupsClaim: &[]string{}, GroupsPrefix: new(""), RequiredClaim: &[]string{},
		}
	} else if o != nil {
		req.OpenIDConnectConfig = &k8s.UpdateClusterRequestOpenIDConnectConfig{
			IssuerURL: shape.NonZero(o.IssuerURL), ClientID: shape.NonZero(o.ClientID),
			UsernameClaim: o.UsernameClaim, UsernamePrefix: o.UsernamePrefix,
			GroupsClaim: ifSet(o.GroupsClaims), GroupsPrefix: o.GroupsPrefix, RequiredClaim: ifSet(o.RequiredClaims),
		}
	}
	return clusterReceipt(call(ctx, c, transport.Repeatable, updateCluster, c.k8s.UpdateCluster, req, wholeCluster))
}

// postClusterType is never repeated: a call can restart a commitment of 30 days.
func (c *Client) postClusterType(ctx context.Context, id string, t ClusterType) (engine.Receipt, error) {
	req := &k8s.SetClusterTypeRequest{ClusterID: id, Type: string(t)}
	return clusterReceipt(call(ctx, c, transport.Once, setClusterType, c.k8s.SetClusterType, req, wholeCluster))
}

func (c *Client) postClusterUpgrade(ctx context.Context, id, version string, withPools bool) (engine.Receipt, error) {
	version, err := c.resolveVersion(ctx, version)
	if err != nil {
		return engine.Receipt{}, err
	}
	req := &k8s.UpgradeClusterRequest{ClusterID: id, Version: version, UpgradePools: withPools}
	return clusterReceipt(call(ctx, c, transport.Once, upgradeCluster, c.k8s.UpgradeCluster, req, wholeCluster))
}

func (a *ClusterAutoUpgrade) window() *k8s.MaintenanceWindow {
	return &k8s.MaintenanceWindow{
		StartHour: uint32(shape.Value(a.MaintenanceWindowStartHour)),
		Day:       k8s.MaintenanceWindowDayOfTheWeek(cmp.Or(a.MaintenanceWindowDay, "any")),
	}
}

func (a *ClusterAutoscalerConfig) wire() *k8s.UpdateClusterRequestAutoscalerConfig {
	if a == nil {
		return nil
	}
	return &k8s.UpdateClusterRequestAutoscalerConfig{
		ScaleDownDisabled:             a.DisableScaleDown,
		ScaleDownDelayAfterAdd:        shape.NonZero(a.ScaleDownDelayAfterAdd),
		ScaleDownUnneededTime:         shape.NonZero(a.ScaleDownUnneededTime),
		Estimator:                     k8s.AutoscalerEstimator(a.Estimator),
		Expander:                      k8s.AutoscalerExpander(a.Expander),
		IgnoreDaemonsetsUtilization:   a.IgnoreDaemonsetsUtilization,
		BalanceSimilarNodeGroups:      a.BalanceSimilarNodeGroups,
		ExpendablePodsPriorityCutoff:  shape.Number[int32](a.ExpendablePodsPriorityCutoff),
		ScaleDownUtilizationThreshold: shape.Number[float32](a.ScaleDownUtilizationThreshold),
		MaxGracefulTerminationSec:     shape.Number[uint32](a.MaxGracefulTerminationSec),
		SkipNodesWithLocalStorage:     a.SkipNodesWithLocalStorage,
		LogLevel:                      shape.Number[int32](a.LogLevel),
	}
}

func clusterSpec(w *k8s.Cluster) *Cluster {
	spec := &Cluster{
		Name:              w.Name,
		Description:       new(w.Description),
		Type:              ClusterType(w.Type),
		Version:           w.Version,
		CNI:               CNI(w.Cni),
		Tags:              w.Tags,
		ProjectID:         w.ProjectID,
		Region:            string(w.Region),
		PrivateNetworkID:  shape.Value(w.PrivateNetworkID),
		PodCIDR:           rangeText(&w.PodCidr),
		ServiceCIDR:       rangeText(&w.ServiceCidr),
		FeatureGates:      w.FeatureGates,
		AdmissionPlugins:  w.AdmissionPlugins,
		APIServerCertSANs: w.ApiserverCertSans,
	}
	if len(w.ServiceDNSIP) > 0 {
		spec.ServiceDNSIP = w.ServiceDNSIP.String()
	}
	if a := w.AutoscalerConfig; a != nil {
		spec.AutoscalerConfig = &ClusterAutoscalerConfig{
			DisableScaleDown:              new(a.ScaleDownDisabled),
			ScaleDownDelayAfterAdd:        a.ScaleDownDelayAfterAdd,
			ScaleDownUnneededTime:         a.ScaleDownUnneededTime,
			Estimator:                     string(a.Estimator),
			Expander:                      string(a.Expander),
			IgnoreDaemonsetsUtilization:   new(a.IgnoreDaemonsetsUtilization),
			BalanceSimilarNodeGroups:      new(a.BalanceSimilarNodeGroups),
			ExpendablePodsPriorityCutoff:  new(int(a.ExpendablePodsPriorityCutoff)),
			ScaleDownUtilizationThreshold: new(shape.Widen(a.ScaleDownUtilizationThreshold)),
			MaxGracefulTerminationSec:     new(int(a.MaxGracefulTerminationSec)),
			SkipNodesWithLocalStorage:     new(a.SkipNodesWithLocalStorage),
			LogLevel:                      new(int(a.LogLevel)),
		}
	}
	if a := w.AutoUpgrade; a != nil {
		window := shape.Value(a.MaintenanceWindow)
		spec.AutoUpgrade = &ClusterAutoUpgrade{
			Enable:                     new(a.Enabled),
			MaintenanceWindowStartHour: new(int(window.StartHour)),
			MaintenanceWindowDay:       string(window.Day),
		}
	}
	// Without OIDC the reply still has the block, all empty.
	if o := w.OpenIDConnectConfig; o != nil && o.IssuerURL != "" {
		spec.OpenIDConnectConfig = &ClusterOpenIDConnectConfig{
			IssuerURL: o.IssuerURL, ClientID: o.ClientID,
			UsernameClaim: new(o.UsernameClaim), UsernamePrefix: new(o.UsernamePrefix),
			GroupsClaims: o.GroupsClaim, GroupsPrefix: new(o.GroupsPrefix), RequiredClaims: o.RequiredClaim,
		}
	}
	return spec
}

// ifSet is a list as a PATCH takes it: nil keeps, and empty clears.
func ifSet(list []string) *[]string {
	if list == nil {
		return nil
	}
	return &list
}

// addressRange reads a range or a single address. It is not valid for other text.
func addressRange(text string) netip.Prefix {
	if addr, err := netip.ParseAddr(text); err == nil {
		return netip.PrefixFrom(addr, addr.BitLen())
	}
	prefix, _ := netip.ParsePrefix(text)
	return prefix.Masked()
}

func wireRange(text string) *scw.IPNet {
	_, network, err := net.ParseCIDR(addressRange(text).String())
	if err != nil {
		return nil
	}
	return &scw.IPNet{IPNet: *network}
}

func rangeText(n *scw.IPNet) string {
	if n == nil || len(n.IP) == 0 {
		return ""
	}
	return n.String()
}
