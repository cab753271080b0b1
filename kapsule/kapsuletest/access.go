package kapsuletest

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"net/netip"
	"slices"
	"strings"

	"github.com/clusterkit/clusterkit/internal/fake"
)

type wireRule struct {
	ID             string `json:"id"`
	Region         string `json:"region"` // always empty
	IP             string `json:"ip,omitempty"`
	ScalewayRanges bool   `json:"scaleway_ranges,omitempty"`
	Description    string `json:"description"`
}

func (s *Server) listRules(r *fake.Request, c *cluster) fake.Reply {
	sorted := slices.SortedStableFunc(slices.Values(c.Rules), func(a, b wireRule) int { return strings.Compare(a.IP, b.IP) })
	return page(s, r, "rules", sorted, func(rule wireRule) wireRule { return rule })
}

// setRules takes null as "no rules", which shuts everyone out, and renews every ID.
func (s *Server) setRules(r *fake.Request, c *cluster) fake.Reply {
	var req struct {
		ACLs []wireRule `json:"acls"`
	}
	if err := r.Decode(&req); err != nil {
		return s.invalid("body", err.Error())
	}
	rules := []wireRule{}
	for _, rule := range req.ACLs {
		if _, err := netip.ParsePrefix(rule.IP); (err == nil) == rule.ScalewayRanges {
			return s.invalid("acls", "a rule needs exactly one of ip and scaleway_ranges")
		}
		rule.ID = s.world.UUID()
		rules = append(rules, rule)
	}
	admitsScaleway := slices.ContainsFunc(rules, func(rule wireRule) bool { return rule.ScalewayRanges || rule.IP == "0.0.0.0/0" })
	if strings.HasPrefix(c.Wire.Type, "multicloud") && !admitsScaleway {
		return s.invalid("acls", "a multicloud cluster must allow Scaleway's ranges")
	}
	c.Rules = rules
	if !c.dormant() {
		s.work(c, "updating", briefWork)
	}
	return s.ok(map[string][]wireRule{"rules": rules})
}

const kubeconfig = `apiVersion: v1
kind: Config
clusters:
- name: %[1]q
  cluster:
    certificate-authority-data: %[2]s
    server: %[3]s
contexts:
- name: %[4]q
  context:
    cluster: %[1]q
    user: %[5]q
current-context: %[4]q
users:
- name: %[5]q
  user:
    token: %[6]q
`

func (s *Server) getKubeconfig(r *fake.Request, c *cluster) fake.Reply {
	token, name := c.Token, c.Wire.Name
	if r.Query.Get("redacted") == "true" {
		token = "REDACTED_TOKEN"
	}
	ca := base64.StdEncoding.EncodeToString([]byte("-----BEGIN CERTIFICATE-----\n-----END CERTIFICATE-----\n"))
	file := fmt.Appendf(nil, kubeconfig, name, ca, c.Wire.URL, "admin@"+name, name+"-admin", token)
	return s.file("kubeconfig", file)
}

func (s *Server) resetAdminToken(_ *fake.Request, c *cluster) fake.Reply {
	c.Token = s.world.Hex(56)
	return fake.Reply{Status: http.StatusNoContent}
}
