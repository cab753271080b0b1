package ccetest

import (
	"cmp"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/clusterkit/clusterkit/internal/fake"
	"github.com/clusterkit/clusterkit/internal/shape"
)

const (
	clusterCreation = 7 * time.Minute
	clusterChange   = 4 * time.Minute
	orderDelay      = 15 * time.Second
)

type cluster struct {
	Wire    wireCluster
	Ordered bool   // prepaid, and not yet to be seen
	Exact   string // its version, with the patch

	Pools      []*pool
	Loose      []*node // outside any pool
	Addons     []*wireAddon
	Logs       wireLogs
	Components []wireComponent
	Workflows  []*workflow
}

func (c *cluster) id() string { return c.Wire.Metadata.UID }

var flavorPattern = regexp.MustCompile(`^(cce\.(?:dec\.)?s[123])\.(small|medium|large|xlarge)$`)

// capacity is zero for what is no flavor.
func capacity(flavor string) (family string, nodes int) {
	parts := flavorPattern.FindStringSubmatch(flavor)
	if parts == nil || flavor == "cce.s1.xlarge" {
		return "", 0
	}
	return parts[1], map[string]int{"small": 50, "medium": 200, "large": 1000, "xlarge": 2000}[parts[2]]
}

func (s *Server) newCluster(w wireCluster) *cluster {
	spec, asked := &w.Spec, w.Metadata
	w.wireType, w.Metadata = typed("Cluster"), s.newMetadata(asked.Name)
	w.Metadata.Alias, w.Metadata.Timezone = cmp.Or(asked.Alias, asked.Name), asked.Timezone
	w.Metadata.Labels = map[string]string{"FeatureGates": "elbv3,"} // CCE makes them, and ignores those that were sent
	spec.Category, spec.PlatformVersion = "CCE", platformVersion
	if spec.Containers.Mode == "eni" {
		spec.Category = "Turbo"
	} else if len(spec.Containers.Ranges) == 0 {
		spec.Containers.Ranges = []wireRange{{"172.16.0.0/16"}}
	}
	spec.Type, spec.KubeProxyMode = cmp.Or(spec.Type, "VirtualMachine"), cmp.Or(spec.KubeProxyMode, "iptables")
	spec.Hosts.SecurityGroup, spec.Services.Range = cmp.Or(spec.Hosts.SecurityGroup, s.world.UUID()), cmp.Or(spec.Services.Range, "10.247.0.0/16")
	spec.Authentication.Mode = cmp.Or(spec.Authentication.Mode, "rbac")
	spec.Authentication.Proxy.CA, spec.Authentication.Proxy.Cert, spec.Authentication.Proxy.PrivateKey = nil, nil, nil
	spec.Params = spec.Params.over(params{"enterpriseProjectId": []byte(`"0"`), "orderID": []byte(`""`)})
	spec.Tags = append(spec.Tags, wireTag{"_sys_enterprise_project_id", spec.Params.text("enterpriseProjectId")})
	w.Status.Phase, w.Status.Endpoints = "Creating", []wireEndpoint{{"https://192.168.0.10:5443", "Internal"}}

	c := &cluster{Wire: w, Logs: defaultLogs(), Components: supported(spec.Components)}
	c.Wire.Spec.Components = nil
	c.setVersion(exactVersion(cmp.Or(spec.Version, latestVersion)))
	c.setEIP(spec.Params.text("clusterExternalIP"))
	for _, t := range templates() {
		if t.Spec.Required {
			s.newAddon(c, t.Metadata.Name, t.Spec.Versions[0].Version, nil).Status.Status = "running"
		}
	}
	s.state.ClusterIDs, s.state.Clusters[c.id()] = append(s.state.ClusterIDs, c.id()), c
	return c
}

func (s *Server) createCluster(r *fake.Request) fake.Reply {
	var w wireCluster
	if refusal := s.parse(r, &w, &w.wireType, "Cluster"); refusal != nil {
		return *refusal
	}
	w.Spec.Flavor = cmp.Or(w.Spec.Flavor, "cce.s1.small")
	if refusal := s.checkCluster(&w); refusal != nil {
		return *refusal
	}
	c, reason := s.newCluster(w), shortage(r, "CCE.01400004")
	root := s.newJob(c, nil, "CreateCluster")
	s.newJob(c, root, "InstallMaster")
	s.world.After(clusterCreation, func() {
		if s.endJob(root, reason); c.Wire.Status.Phase != "Creating" {
			return
		}
		if c.Wire.Status.Phase = available; reason != "" {
			c.Wire.Status.Phase, c.Wire.Status.Message = inError, reason
		}
	})
	answer := c.Wire
	if c.Ordered = w.Spec.BillingMode != 0; c.Ordered {
		s.world.After(orderDelay, func() { c.Ordered = false })
		answer.Metadata.UID, answer.Spec.Params = "", answer.Spec.Params.over(nil)
		answer.Spec.Params.set("orderID", "CS"+s.world.Hex(15))
	} else {
		answer.Status.JobID = root.id()
	}
	return s.reply(http.StatusCreated, answer)
}

func (s *Server) checkCluster(w *wireCluster) *fake.Reply {
	spec := &w.Spec
	_, nodes := capacity(spec.Flavor)
	switch {
	case len(w.Metadata.Name) < 4 || spec.Hosts.VPC == "" || spec.Hosts.Subnet == "" || spec.Containers.Mode == "":
		return new(s.invalid("name, hostNetwork and containerNetwork are required"))
	case nodes == 0:
		return new(s.invalid("flavor %q is not valid", spec.Flavor))
	case spec.Containers.Mode == "eni" && len(spec.ENI.Subnets) == 0:
		return new(s.invalid("eniNetwork is required"))
	case spec.Authentication.Mode == "authenticating_proxy" && spec.Authentication.Proxy.PrivateKey == nil:
		return new(s.invalid("authenticatingProxy is incomplete"))
	case !spec.Params.takeOrder(spec.BillingMode):
		return new(s.invalid("periodType and periodNum are required"))
	case exactVersion(cmp.Or(spec.Version, latestVersion)) == "":
		return new(s.refuse(http.StatusBadRequest, "CCE.01400015", "", "the version is not supported"))
	case s.nameTaken(w.Metadata.Name, nil) || s.nameTaken(w.Metadata.Alias, nil):
		return new(s.refuse(http.StatusConflict, "CCE.01409001", "", "the name is taken"))
	}
	return nil
}

func (s *Server) nameTaken(name string, except *cluster) bool {
	for _, c := range s.state.Clusters {
		if c != except && (c.Wire.Metadata.Name == name || c.Wire.Metadata.Alias == name) {
			return true
		}
	}
	return false
}

func (s *Server) listClusters(r *fake.Request) fake.Reply {
	var all []wireCluster
	for _, id := range s.state.ClusterIDs {
		if c := s.state.Clusters[id]; c != nil && !c.Ordered {
			all = append(all, c.render(r))
		}
	}
	return s.ok(listOf(all))
}

func (c *cluster) render(r *fake.Request) wireCluster {
	w := c.Wire
	w.Status.Phase = shownPhase(r, w.Status.Phase, w.Status.JobID)
	return w
}

func (s *Server) showCluster(r *fake.Request, c *cluster) fake.Reply { return s.ok(c.render(r)) }

func (s *Server) updateCluster(r *fake.Request, c *cluster) fake.Reply {
	var w wireCluster
	if refusal := s.parse(r, &w, nil, ""); refusal != nil {
		return *refusal
	}
	have, want := &c.Wire.Spec, w.Spec
	switch {
	case want.Description != nil && strings.ContainsAny(*want.Description, `~$%^&*<>[]{}()'"#\`):
		return s.invalid("description holds a character that is not allowed")
	case s.nameTaken(w.Metadata.Alias, c):
		return s.refuse(http.StatusConflict, "CCE.01409001", "", "the alias is taken")
	case len(want.Containers.Ranges)+len(want.Containers.All) > 0 && have.Containers.Mode != "vpc-router":
		return s.invalid("only a vpc-router cluster takes more container CIDRs")
	case slices.ContainsFunc(want.Containers.Ranges, func(r wireRange) bool { return slices.Contains(have.Containers.Ranges, r) }):
		return s.refuse(http.StatusBadRequest, "CCE.01400005", "CCE_CM.0410", "the container CIDR conflicts with one in use")
	case want.ENI.Subnets != nil && slices.ContainsFunc(have.ENI.Subnets, func(s wireSubnet) bool { return !slices.Contains(want.ENI.Subnets, s) }):
		return s.invalid("an ENI subnet cannot be removed")
	}
	c.Wire.Metadata.Alias = cmp.Or(w.Metadata.Alias, c.Wire.Metadata.Alias)
	have.Description = cmp.Or(want.Description, have.Description)
	have.AgencyName, have.DeletionProtection = want.AgencyName, want.DeletionProtection // omitted, they return to their defaults
	have.Hosts.SecurityGroup = cmp.Or(want.Hosts.SecurityGroup, have.Hosts.SecurityGroup)
	have.Containers.Ranges = append(have.Containers.Ranges, want.Containers.Ranges...)
	if len(want.Containers.All) > 0 {
		have.Containers.Ranges = shape.Map(want.Containers.All, func(cidr string) wireRange { return wireRange{cidr} })
	}
	replace(&have.CustomSANs, want.CustomSANs)
	replace(&have.ENI.Subnets, want.ENI.Subnets)
	return s.ok(c.Wire)
}

// replace is how an update treats a list: one that is sent replaces the old.
func replace[S ~[]T, T any](field *S, sent S) {
	if sent != nil {
		*field = sent
	}
}

func (s *Server) deleteCluster(r *fake.Request, c *cluster) fake.Reply {
	switch phase := c.Wire.Status.Phase; {
	case c.Wire.Spec.DeletionProtection != nil && *c.Wire.Spec.DeletionProtection:
		return s.refuse(http.StatusBadRequest, "CCE.01400034", "", "the cluster has deletion protection")
	case r.Query.Get("tobedeleted") == "true":
		return s.ok(c.Wire)
	case phase == hibernation || c.Wire.Spec.BillingMode != 0:
		return s.invalid("a hibernated or prepaid cluster cannot be deleted")
	case phase != available && phase != inError && phase != "Unavailable":
		return s.locked()
	case slices.ContainsFunc(c.nodes(), (*node).installing):
		return s.refuse(http.StatusBadRequest, "CCE.01400024", "", "a node is being created")
	}
	j := s.startDeletion(c, c.id(), clusterChange, func() { delete(s.state.Clusters, c.id()) }, func() { c.Wire.Status.Phase = inError })
	c.Wire.Status.Phase, c.Wire.Status.JobID = deleting, j.id()
	return s.ok(c.Wire)
}
