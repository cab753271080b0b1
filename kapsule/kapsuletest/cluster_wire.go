package kapsuletest

import (
	"time"

	"github.com/clusterkit/clusterkit/internal/fake"
)

type wireCluster struct {
	Region           string         `json:"region"`
	ID               string         `json:"id"`
	OrganizationID   string         `json:"organization_id"`
	ProjectID        string         `json:"project_id"`
	CreatedAt        time.Time      `json:"created_at"`
	UpdatedAt        time.Time      `json:"updated_at"`
	Type             string         `json:"type"`
	Name             string         `json:"name"`
	Description      string         `json:"description"`
	Status           string         `json:"status"`
	Version          string         `json:"version"`
	CNI              string         `json:"cni"`
	Tags             []string       `json:"tags"`
	URL              string         `json:"cluster_url"`
	DNSWildcard      string         `json:"dns_wildcard"`
	Autoscaler       wireAutoscaler `json:"autoscaler_config"`
	AutoUpgrade      wireUpgrade    `json:"auto_upgrade"`
	UpgradeAvailable bool           `json:"upgrade_available"`
	FeatureGates     []string       `json:"feature_gates"`
	AdmissionPlugins []string       `json:"admission_plugins"`
	OIDC             wireOIDC       `json:"open_id_connect_config"`
	CertSANs         []string       `json:"apiserver_cert_sans"`
	PrivateNetworkID *string        `json:"private_network_id"`
	CommitmentEndsAt time.Time      `json:"commitment_ends_at"`
	ACLAvailable     bool           `json:"acl_available"`
	IAMNodesGroupID  string         `json:"iam_nodes_group_id"`
	PodCIDR          string         `json:"pod_cidr"`
	ServiceCIDR      string         `json:"service_cidr"`
	ServiceDNSIP     string         `json:"service_dns_ip"`
}

type wireAutoscaler struct {
	ScaleDownDisabled bool    `json:"scale_down_disabled"`
	DelayAfterAdd     string  `json:"scale_down_delay_after_add"`
	Estimator         string  `json:"estimator"`
	Expander          string  `json:"expander"`
	IgnoreDaemonsets  bool    `json:"ignore_daemonsets_utilization"`
	BalanceGroups     bool    `json:"balance_similar_node_groups"`
	PriorityCutoff    int32   `json:"expendable_pods_priority_cutoff"`
	UnneededTime      string  `json:"scale_down_unneeded_time"`
	Threshold         float32 `json:"scale_down_utilization_threshold"`
	GracefulSeconds   uint32  `json:"max_graceful_termination_sec"`
	SkipLocalStorage  bool    `json:"skip_nodes_with_local_storage"`
	LogLevel          int32   `json:"log_level"`
}

// wireUpgrade says "enabled", where a request says "enable".
type wireUpgrade struct {
	Enabled bool       `json:"enabled"`
	Window  wireWindow `json:"maintenance_window"`
}

type wireWindow struct {
	StartHour uint32 `json:"start_hour"`
	Day       string `json:"day"`
}

type wireOIDC struct {
	IssuerURL      string   `json:"issuer_url"`
	ClientID       string   `json:"client_id"`
	UsernameClaim  string   `json:"username_claim"`
	UsernamePrefix string   `json:"username_prefix"`
	GroupsClaim    []string `json:"groups_claim"`
	GroupsPrefix   string   `json:"groups_prefix"`
	RequiredClaim  []string `json:"required_claim"`
}

// clusterPatch is what both a create and a PATCH may carry.
type clusterPatch struct {
	Name             *string        `json:"name"`
	Description      *string        `json:"description"`
	Tags             *[]string      `json:"tags"`
	FeatureGates     *[]string      `json:"feature_gates"`
	AdmissionPlugins *[]string      `json:"admission_plugins"`
	CertSANs         *[]string      `json:"apiserver_cert_sans"`
	Autoscaler       wireAutoscaler `json:"autoscaler_config"`
	OIDC             struct {
		wireOIDC
		GroupsClaim   *[]string `json:"groups_claim"`
		RequiredClaim *[]string `json:"required_claim"`
	} `json:"open_id_connect_config"`
	AutoUpgrade struct {
		Enable *bool       `json:"enable"`
		Window *wireWindow `json:"maintenance_window"`
	} `json:"auto_upgrade"`
}

// patchOf starts from the present blocks, so that decoding merges into them.
func patchOf(w *wireCluster) (p clusterPatch) {
	p.Autoscaler, p.OIDC.wireOIDC = w.Autoscaler, w.OIDC
	return p
}

func (p clusterPatch) applyTo(w *wireCluster) {
	fake.Set(&w.Name, p.Name)
	fake.Set(&w.Description, p.Description)
	fake.Set(&w.Tags, p.Tags)
	fake.Set(&w.FeatureGates, p.FeatureGates)
	fake.Set(&w.AdmissionPlugins, p.AdmissionPlugins)
	fake.Set(&w.CertSANs, p.CertSANs)
	fake.Set(&w.AutoUpgrade.Enabled, p.AutoUpgrade.Enable)
	fake.Set(&w.AutoUpgrade.Window, p.AutoUpgrade.Window)

	estimator, expander := w.Autoscaler.Estimator, w.Autoscaler.Expander
	setEnum(&estimator, p.Autoscaler.Estimator)
	setEnum(&expander, p.Autoscaler.Expander)
	w.Autoscaler = p.Autoscaler
	w.Autoscaler.Estimator, w.Autoscaler.Expander = estimator, expander

	w.OIDC = p.OIDC.wireOIDC
	fake.Set(&w.OIDC.GroupsClaim, p.OIDC.GroupsClaim)
	fake.Set(&w.OIDC.RequiredClaim, p.OIDC.RequiredClaim)
	w.UpdatedAt = time.Now().UTC()
}

func defaultCluster(id, region string) wireCluster {
	now := time.Now().UTC()
	return wireCluster{
		Region: region, ID: id, OrganizationID: project, ProjectID: project,
		CreatedAt: now, UpdatedAt: now, CommitmentEndsAt: now,
		Status:      "creating",
		URL:         "https://" + id + ".api.k8s." + region + ".scw.cloud:6443",
		DNSWildcard: "*." + id + ".nodes.k8s." + region + ".scw.cloud",
		Autoscaler: wireAutoscaler{
			DelayAfterAdd: "10m", UnneededTime: "10m", Estimator: "binpacking", Expander: "random",
			PriorityCutoff: -10, Threshold: 0.5, GracefulSeconds: 600, SkipLocalStorage: true, LogLevel: 2,
		},
		AutoUpgrade: wireUpgrade{Window: wireWindow{Day: "any"}},
		OIDC:        wireOIDC{GroupsClaim: []string{}, RequiredClaim: []string{}},
		Tags:        []string{}, FeatureGates: []string{}, AdmissionPlugins: []string{}, CertSANs: []string{},
		ACLAvailable: true,
		PodCIDR:      "100.64.0.0/15", ServiceCIDR: "10.32.0.0/20", ServiceDNSIP: "10.32.0.10",
	}
}
