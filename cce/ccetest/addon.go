package ccetest

import (
	"cmp"
	"encoding/json"
	"net/http"
	"slices"
	"time"

	"github.com/clusterkit/clusterkit/internal/fake"
)

const addonWork = 45 * time.Second

// values are an add-on's parts by name, each of whose keys the fake only stores.
type values map[string]params

type wireAddon struct {
	wireType
	Metadata wireMetadata `json:"metadata"`
	Spec     struct {
		ClusterID string `json:"clusterID"`
		Template  string `json:"addonTemplateName"`
		Version   string `json:"version"`
		Values    values `json:"values"`
	} `json:"spec"`
	Status struct {
		Status         string      `json:"status"`
		Reason         string      `json:"Reason"`
		Message        string      `json:"message"`
		TargetVersions []string    `json:"targetVersions,omitzero"`
		Current        wireVersion `json:"currentVersion"`
	} `json:"status"`
}

func (c *cluster) findAddon(is func(*wireAddon) bool) *wireAddon {
	if at := slices.IndexFunc(c.Addons, is); at >= 0 {
		return c.Addons[at]
	}
	return nil
}

func (c *cluster) addon(id string) *wireAddon {
	return c.findAddon(func(a *wireAddon) bool { return a.Metadata.UID == id })
}

func (c *cluster) addonOf(template string) *wireAddon {
	return c.findAddon(func(a *wireAddon) bool { return a.Spec.Template == template })
}

func (s *Server) newAddon(c *cluster, template, version string, sent values) *wireAddon {
	a := &wireAddon{wireType: typed("Addon"), Metadata: s.newMetadata(template)}
	a.Spec.ClusterID, a.Spec.Template, a.Status.Status = c.id(), template, "installing"
	a.set(version, sent)
	c.Addons = append(c.Addons, a)
	return a
}

// set gives each key that is not sent the template's default, and adds one of its own.
func (a *wireAddon) set(version string, sent values) {
	v, later := versionOf(a.Spec.Template, version)
	a.Spec.Version, a.Status.Current, a.Status.TargetVersions = version, v, later
	a.Spec.Values = values{
		"basic":  sent["basic"].over(v.Input.Basic),
		"custom": sent["custom"].over(v.Input.Parameters["custom"]),
		"flavor": sent["flavor"].over(v.Input.Parameters["flavor1"]),
	}
	a.Spec.Values["basic"].set("rbac_enabled", true)
}

func (s *Server) rollOut(r *fake.Request, a *wireAddon, failure string) {
	fails := r.NodeFailure()
	s.world.After(addonWork, func() {
		switch {
		case a.Status.Status == "deleting":
		case fails:
			a.Status.Status, a.Status.Reason = failure, "its pods did not start"
		default:
			a.Status.Status, a.Status.Reason = "running", ""
		}
	})
}

func (s *Server) parseAddon(r *fake.Request, annotation, action string) (body wireAddon, refusal *fake.Reply) {
	err := json.Unmarshal(r.Body, &body)
	if err != nil || body.wireType != typed("Addon") || body.Metadata.Annotations[annotation] != action || body.Spec.Values["basic"] == nil {
		return body, new(s.addonInvalid("the request needs the kind Addon, the annotation " + annotation + ", and values with basic"))
	}
	return body, nil
}

func (s *Server) addonNotFound(what string) fake.Reply {
	return s.refuse(http.StatusNotFound, "CCE.03404001", "", what+" is not found")
}

func (s *Server) createAddon(r *fake.Request) fake.Reply {
	body, refusal := s.parseAddon(r, "addon.install/type", "install")
	if refusal != nil {
		return *refusal
	}
	c, spec := s.state.Clusters[body.Spec.ClusterID], body.Spec
	if c == nil {
		return s.addonNotFound("the cluster")
	}
	return s.open(func(r *fake.Request, c *cluster) fake.Reply {
		if c.addonOf(spec.Template) != nil {
			return s.refuse(http.StatusConflict, "CCE.03409001", "", "the add-on is already installed")
		}
		a := s.newAddon(c, spec.Template, cmp.Or(spec.Version, "1.0.0"), spec.Values)
		s.rollOut(r, a, "installFailed")
		return s.reply(http.StatusCreated, a)
	})(r, c)
}

func (s *Server) listAddons(r *fake.Request) fake.Reply {
	c, template := s.state.Clusters[r.Query.Get("cluster_id")], r.Query.Get("addon_template_name")
	if c == nil {
		return s.addonNotFound("the cluster")
	}
	return s.ok(wireList[*wireAddon]{typed("Addon"), fake.Where(c.Addons, func(a *wireAddon) bool { return template == "" || a.Spec.Template == template })})
}

func (s *Server) onAddon(handle func(*fake.Request, *cluster, *wireAddon) fake.Reply) handler {
	return func(r *fake.Request) fake.Reply {
		for _, c := range s.state.Clusters {
			if a := c.addon(r.PathValue("id")); a != nil {
				return handle(r, c, a)
			}
		}
		return s.addonNotFound("the add-on")
	}
}

func (s *Server) showAddon(_ *fake.Request, _ *cluster, a *wireAddon) fake.Reply { return s.ok(a) }

func (s *Server) updateAddon(r *fake.Request, _ *cluster, a *wireAddon) fake.Reply {
	body, refusal := s.parseAddon(r, "addon.upgrade/type", "upgrade")
	switch {
	case refusal != nil:
		return *refusal
	case body.Spec.Version == "":
		return s.addonInvalid("version is required")
	case slices.Contains([]string{"installing", "upgrading", "deleting"}, a.Status.Status):
		return s.locked()
	}
	a.set(body.Spec.Version, body.Spec.Values)
	a.Status.Status = "upgrading"
	s.rollOut(r, a, "upgradeFailed")
	return s.ok(a)
}

func (s *Server) deleteAddon(_ *fake.Request, c *cluster, a *wireAddon) fake.Reply {
	a.Status.Status = "deleting"
	s.world.After(addonWork/3, func() { c.Addons = fake.Where(c.Addons, func(other *wireAddon) bool { return other != a }) })
	reply := s.empty(http.StatusOK)
	reply.Body = []byte("success") // not JSON
	return reply
}
