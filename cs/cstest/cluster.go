package cstest

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/clusterkit/clusterkit/internal/fake"
	"github.com/clusterkit/clusterkit/internal/shape"
)

const (
	clusterCreation = 4 * time.Minute
	clusterUpdate   = 30 * time.Second
	clusterUpgrade  = 5 * time.Minute
	clusterDeletion = 330 * time.Second

	olderVersion = "1.32.1-aliyun.1"
	newerVersion = "1.33.3-aliyun.1"

	basic = "ack.standard"
)

type cluster struct {
	Wire     wireCluster
	Pools    []*pool
	TaskIDs  []string
	Detector bool // it has the add-on that managed pools need
}

func (s *Server) onCluster(handle func(*fake.Request, *cluster) fake.Reply) func(*fake.Request) fake.Reply {
	return func(r *fake.Request) fake.Reply {
		if c := s.state.Clusters[r.PathValue("cluster")]; c != nil {
			return handle(r, c)
		}
		return s.refuse(http.StatusNotFound, "ErrorClusterNotFound", "cluster ("+r.PathValue("cluster")+") not found in our records")
	}
}

func (c *cluster) idle() bool { return c.Wire.State == "running" || c.Wire.State == "updating_failed" }

func (s *Server) onIdleCluster(handle func(*fake.Request, *cluster) fake.Reply) func(*fake.Request) fake.Reply {
	return s.onCluster(func(r *fake.Request, c *cluster) fake.Reply {
		if !c.idle() {
			return s.clusterBusy(c.Wire.State)
		}
		return handle(r, c)
	})
}

func (s *Server) newCluster(req createClusterRequest) *cluster {
	w := wireCluster{NodeCIDRMask: cmp.Or(req.NodeCIDRMask, "26"), Window: req.Window, Policy: req.Policy, RRSA: req.RRSA}
	w.clusterSettings = *shape.Overlay(&clusterSettings{
		Type: "ManagedKubernetes", Profile: "Default", Region: region, ClusterSpec: basic,
		ServiceCIDR: "172.19.0.0/20", ProxyMode: "ipvs", IPStack: "ipv4", Domain: "cluster.local", Timezone: "Asia/Shanghai",
		ResourceGroupID: "rg-default", SecurityGroupID: "sg-" + s.world.Hex(20), VSwitchIDs: []string{"vsw-" + s.world.Hex(21)},
	}, &req.clusterSettings)
	w.ID, w.VPC, w.Created, w.Updated = "c"+s.world.Hex(32), cmp.Or(req.VPC, "vpc-"+s.world.Hex(21)), now(), now()
	w.RRSA.Enabled = w.RRSA.Enabled || req.EnableRRSA
	w.WorkerRole = "KubernetesWorkerRole-" + w.ID[1:9]
	w.setVersion(cmp.Or(req.Version, newerVersion))
	w.setTags(req.Tags)
	urls := map[string]string{"api_server_endpoint": "", "intranet_api_server_endpoint": privateURL}
	if req.Public {
		urls["api_server_endpoint"] = publicURL
	}
	text, _ := json.Marshal(urls) // strings always encode
	w.MasterURL = string(text)

	c := &cluster{Wire: w}
	for _, a := range req.Addons {
		c.Detector = c.Detector || a.Name == "ack-node-problem-detector" && !a.Disabled
	}
	s.state.Clusters[w.ID], s.state.ClusterIDs = c, append(s.state.ClusterIDs, w.ID)
	return c
}

func (w *wireCluster) setVersion(version string) {
	if w.Version, w.NextVersion = version, ""; minor(version) == minor(olderVersion) {
		w.NextVersion = newerVersion
	}
}

func (w *wireCluster) setTags(tags []tag) {
	w.Tags = append(slices.Clone(tags), tag{"ack.aliyun.com", w.ID})
}

func minor(version string) int {
	_, rest, _ := strings.Cut(version, ".")
	digits, _, _ := strings.Cut(rest, ".")
	n, _ := strconv.Atoi(digits)
	return n
}

func (s *Server) nameTaken(name string) bool {
	return slices.ContainsFunc(s.state.ClusterIDs, func(id string) bool { return s.state.Clusters[id].Wire.Name == name })
}

func badTags(tags []tag) bool {
	return len(tags) > 20 || slices.ContainsFunc(tags, func(t tag) bool {
		return t.Key == "" || strings.HasPrefix(t.Key, "aliyun") || strings.HasPrefix(t.Key, "acs:")
	})
}

func (s *Server) createCluster(r *fake.Request) fake.Reply {
	var req createClusterRequest
	switch err := r.Decode(&req); {
	case err != nil:
		return s.invalid(err.Error())
	case req.Name == "" || req.Type != "ManagedKubernetes" || req.Region == "":
		return s.invalid("name, region_id and the cluster_type ManagedKubernetes are required")
	case len(req.ZoneIDs) == 0 && (req.VPC == "" || len(req.VSwitchIDs) == 0):
		return s.invalid("vpcid and vswitch_ids, or zone_ids, are required")
	case req.Window.Enable && cmp.Or(req.ClusterSpec, basic) == basic:
		return s.invalid("a maintenance window needs a Pro cluster")
	case badTags(req.Tags):
		return s.invalid("the tags are not valid")
	case s.nameTaken(req.Name):
		return s.refuse(http.StatusBadRequest, "ClusterNameAlreadyExist", "cluster name "+req.Name+" already exist in your clusters")
	}
	c, noStock := s.newCluster(req), r.NoCapacity()
	t := s.begin(c, nil, "cluster_create", "initial", "")
	s.world.After(clusterCreation, func() {
		if t.end("success"); noStock {
			t.fail(outOfStock)
			c.Wire.State = "failed"
		}
	})
	return s.accept(t, "cluster_id", c.Wire.ID)
}

func (c *cluster) wire() wireCluster {
	w := c.Wire
	for _, p := range c.Pools {
		w.Size += len(p.Nodes)
	}
	return w
}

func (s *Server) getCluster(_ *fake.Request, c *cluster) fake.Reply {
	return fake.JSON(http.StatusOK, c.wire())
}

func (s *Server) listClusters(r *fake.Request) fake.Reply {
	is := func(wanted, value string) bool { return wanted == "" || wanted == value }
	all := fake.Where(shape.Map(s.state.ClusterIDs, func(id string) clusterSummary { return s.state.Clusters[id].wire().clusterSummary }), func(w clusterSummary) bool {
		return strings.Contains(w.Name, r.Query.Get("name")) && is(cmp.Or(r.PathValue("region"), r.Query.Get("region_id")), w.Region) &&
			is(r.Query.Get("cluster_id"), w.ID) && is(r.Query.Get("cluster_type"), w.Type) && is(r.Query.Get("cluster_spec"), w.ClusterSpec)
	})
	page, info := paged(all, r.Query.Get("page_number"), r.Query.Get("page_size"))
	return fake.JSON(http.StatusOK, struct {
		Clusters []clusterSummary `json:"clusters"`
		Page     pageInfo         `json:"page_info"`
	}{page, info})
}

// update shows its change only when the task ends.
func (s *Server) update(c *cluster, taskType, state string, d time.Duration, change func()) fake.Reply {
	t := s.begin(c, nil, taskType, state, "")
	s.world.After(d, func() {
		change()
		c.Wire.Updated = now()
		t.end("success")
	})
	return s.accept(t, "cluster_id", c.Wire.ID)
}

// modifyCluster makes one kind of change, and reports success over the others.
func (s *Server) modifyCluster(r *fake.Request, c *cluster) fake.Reply {
	var req modifyClusterRequest
	w := &c.Wire
	switch err := r.Decode(&req); {
	case err != nil:
		return s.invalid(err.Error())
	case req.Name != "" && req.Name != w.Name && s.nameTaken(req.Name):
		return s.refuse(http.StatusBadRequest, "ErrorClusterNameAlreadyExist", "cluster name "+req.Name+" already exist in your clusters")
	case shape.Value(req.Window).Enable && w.ClusterSpec == basic:
		return s.invalid("a maintenance window needs a Pro cluster")
	}
	return s.update(c, "cluster_modify", "updating", clusterUpdate, func() {
		switch {
		case req.Name != "":
			w.Name = req.Name
		case req.ResourceGroupID != "":
			w.ResourceGroupID = req.ResourceGroupID
		case req.SecurityGroupID != "":
			w.SecurityGroupID = req.SecurityGroupID
		case req.Timezone != "":
			w.Timezone = req.Timezone
		case len(req.VSwitchIDs) > 0:
			w.VSwitchIDs = req.VSwitchIDs
		case req.Window != nil:
			w.Window = *req.Window
		case req.Policy != nil:
			w.Policy = *req.Policy
		case req.EnableRRSA != nil:
			w.RRSA.Enabled = *req.EnableRRSA
		default:
			fake.Set(&w.Protected, req.Protected)
		}
	})
}

func (s *Server) upgradeCluster(r *fake.Request, c *cluster) fake.Reply {
	var req struct {
		Version    string `json:"next_version"`
		MasterOnly *bool  `json:"master_only"`
	}
	switch err := r.Decode(&req); {
	case err != nil:
		return s.invalid(err.Error())
	case req.MasterOnly == nil:
		return s.invalid("master_only is required, as its default is not known")
	case !strings.Contains(req.Version, "-aliyun.") || req.Version == c.Wire.Version || !slices.Contains([]int{0, 1}, minor(req.Version)-minor(c.Wire.Version)):
		return s.invalid("the cluster cannot go from " + c.Wire.Version + " to " + req.Version)
	}
	return s.update(c, "cluster_upgrade", "upgrading", clusterUpgrade, func() { c.Wire.setVersion(req.Version) })
}

func (s *Server) migrateCluster(r *fake.Request, c *cluster) fake.Reply {
	var req struct{ Type, Spec string }
	switch err := r.Decode(&req); {
	case err != nil:
		return s.invalid(err.Error())
	case c.Wire.ClusterSpec != basic || !strings.HasPrefix(req.Spec, "ack.pro."):
		return s.invalid("only a Basic cluster can migrate, and only to Pro")
	}
	return s.update(c, "cluster_migrate", "migrating", clusterUpgrade, func() { c.Wire.ClusterSpec = req.Spec })
}

// tagCluster has no task, and answers with no body.
func (s *Server) tagCluster(r *fake.Request, c *cluster) fake.Reply {
	var tags []tag
	if err := r.Decode(&tags); err != nil || badTags(tags) {
		return s.invalid("the tags are not valid")
	}
	c.Wire.State = "updating"
	s.world.After(settingsUpdate, func() {
		c.Wire.setTags(tags)
		c.Wire.State = "running"
	})
	return fake.Reply{Status: http.StatusAccepted}
}

func (s *Server) deleteCluster(_ *fake.Request, c *cluster) fake.Reply {
	switch {
	case !c.idle() && !slices.Contains([]string{"failed", "delete_failed", "stopped"}, c.Wire.State):
		return s.clusterBusy(c.Wire.State)
	case c.Wire.Protected:
		return s.invalid("the cluster has deletion protection")
	}
	return s.update(c, "cluster_delete", "deleting", clusterDeletion, func() {
		delete(s.state.Clusters, c.Wire.ID)
		s.state.ClusterIDs = fake.Where(s.state.ClusterIDs, func(id string) bool { return id != c.Wire.ID })
	})
}

const publicURL, privateURL = "https://203.0.113.10:6443", "https://192.168.0.1:6443"

func (s *Server) getKubeconfig(r *fake.Request, c *cluster) fake.Reply {
	lifetime, server := 3*365*24*time.Hour, publicURL
	if text := r.Query.Get("TemporaryDurationMinutes"); text != "" {
		minutes, _ := strconv.Atoi(text)
		if minutes < 15 || minutes > 4320 {
			return s.invalid("TemporaryDurationMinutes must be from 15 to 4320")
		}
		lifetime = time.Duration(minutes) * time.Minute
	}
	if r.Query.Get("PrivateIpAddress") == "true" || !strings.Contains(c.Wire.MasterURL, publicURL) {
		server = privateURL
	}
	madeUp := func(what string) string {
		return base64.StdEncoding.EncodeToString([]byte("made-up " + what + " of " + c.Wire.ID))
	}
	config := fmt.Sprintf(`apiVersion: v1
kind: Config
clusters:
- name: kubernetes
  cluster:
    server: %s
    certificate-authority-data: %s
users:
- name: user
  user:
    client-certificate-data: %s
    client-key-data: %s
contexts:
- name: default
  context: {cluster: kubernetes, user: user}
current-context: default
`, server, madeUp("authority"), madeUp("certificate"), madeUp("key"))
	return fake.JSON(http.StatusOK, map[string]string{"config": config, "expiration": time.Now().Add(lifetime).UTC().Format(time.RFC3339)})
}
