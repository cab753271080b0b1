package ccetest

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/clusterkit/clusterkit/internal/fake"
)

func (s *Server) resizeCluster(r *fake.Request, c *cluster) fake.Reply {
	var body struct {
		Flavor string `json:"flavorResize"`
	}
	if refusal := s.parse(r, &body, nil, ""); refusal != nil {
		return *refusal
	}
	oldFamily, oldNodes := capacity(c.Wire.Spec.Flavor)
	if family, nodes := capacity(body.Flavor); family != oldFamily || nodes <= oldNodes {
		return s.invalid("the cluster cannot be resized to %q", body.Flavor)
	}
	j, reason := s.newJob(c, nil, ""), shortage(r, "CCE.01400004")
	c.Wire.Status.Phase = "Resizing"
	s.world.After(2*clusterChange, func() {
		s.endJob(j, reason)
		if c.Wire.Status.Phase = available; reason == "" {
			c.Wire.Spec.Flavor = body.Flavor
		}
	})
	return s.reply(http.StatusCreated, map[string]string{"jobID": j.id()})
}

func (s *Server) hibernateCluster(_ *fake.Request, c *cluster) fake.Reply {
	return s.passThrough(c, "Hibernating", hibernation)
}

func (s *Server) awakeCluster(r *fake.Request, c *cluster) fake.Reply {
	switch {
	case c.Wire.Status.Phase != hibernation:
		return s.invalid("the cluster is not hibernated")
	case r.NoCapacity():
		return s.passThrough(c, "Awaking", hibernation)
	}
	return s.passThrough(c, "Awaking", available)
}

func (s *Server) passThrough(c *cluster, working, end string) fake.Reply {
	c.Wire.Status.Phase = working
	s.world.After(clusterChange, func() { c.Wire.Status.Phase = end })
	return s.empty(http.StatusOK)
}

func (c *cluster) setEIP(address string) {
	c.Wire.Status.Endpoints = slices.Clone(c.Wire.Status.Endpoints[:1])
	if address != "" {
		c.Wire.Status.Endpoints = append(c.Wire.Status.Endpoints, wireEndpoint{"https://" + address + ":5443", "External"})
	}
}

// EIPAddress returns the address that the fake gives the EIP with this ID.
func EIPAddress(eipID string) string {
	sum := sha256.Sum256([]byte(eipID))
	return fmt.Sprint("198.51.100.", 1+sum[0]%254)
}

func (s *Server) updateEIP(r *fake.Request, c *cluster) fake.Reply {
	var body struct {
		Spec struct {
			Action string `json:"action"`
			EIP    struct {
				ID string `json:"id,omitzero"`
			} `json:"spec"`
		} `json:"spec"`
	}
	if refusal := s.parse(r, &body, nil, ""); refusal != nil {
		return *refusal
	}
	switch bound, id := len(c.Wire.Status.Endpoints) > 1, body.Spec.EIP.ID; {
	case body.Spec.Action == "bind" && !bound && id != "":
		c.setEIP(EIPAddress(id))
	case body.Spec.Action == "unbind" && bound:
		c.setEIP("")
	default:
		return s.invalid("cannot %s: bind needs an EIP's ID and a cluster without one, and unbind a cluster with one", body.Spec.Action)
	}
	return s.ok(body)
}

func (s *Server) changeTags(create bool) clusterHandler {
	return func(r *fake.Request, c *cluster) fake.Reply {
		var body struct {
			Tags []wireTag `json:"tags"`
		}
		if refusal := s.parse(r, &body, nil, ""); refusal != nil {
			return *refusal
		}
		if len(body.Tags) == 0 || slices.ContainsFunc(body.Tags, func(t wireTag) bool { return strings.HasPrefix(t.Key, "_sys_") }) {
			return s.invalid("tags must not be empty, or start with _sys_")
		}
		tags := fake.Where(c.Wire.Spec.Tags, func(old wireTag) bool {
			return !slices.ContainsFunc(body.Tags, func(t wireTag) bool { return t.Key == old.Key })
		})
		if create {
			tags = append(tags, body.Tags...)
		}
		if len(tags) > 20+1 { // and the system's own
			return s.invalid("a cluster has at most 20 tags")
		}
		c.Wire.Spec.Tags = tags
		return s.empty(http.StatusNoContent)
	}
}

func (s *Server) createCertificate(r *fake.Request, c *cluster) fake.Reply {
	var body struct {
		Days     int    `json:"duration"`
		ExpireAt string `json:"expire_at"`
	}
	if refusal := s.parse(r, &body, nil, ""); refusal != nil {
		return *refusal
	}
	at, _ := time.Parse("2006-01-02 15:04:05 -0700 MST", body.ExpireAt) // the zero time is too soon
	if body.ExpireAt != "" && time.Until(at) < 15*time.Minute || body.ExpireAt == "" && body.Days != -1 && (body.Days < 1 || body.Days > 1827) {
		return s.invalid("duration or expire_at is missing or out of range")
	}
	pem := func(what string) string {
		return base64.StdEncoding.EncodeToString([]byte("-----BEGIN " + what + "-----\n" + s.world.Hex(64) + "\n-----END " + what + "-----\n"))
	}
	contextOf := func(name, cluster string) string {
		return fmt.Sprintf(`{"name":%q,"context":{"cluster":%q,"user":"user"}}`, name, cluster)
	}
	endpoints, current, ca := c.Wire.Status.Endpoints, "internal", pem("CERTIFICATE")
	clusters := fmt.Sprintf(`{"name":"internalCluster","cluster":{"server":%q,"certificate-authority-data":%q}}`, endpoints[0].URL, ca)
	contexts := contextOf(current, "internalCluster")
	if len(endpoints) > 1 {
		current = "external"
		clusters += fmt.Sprintf(`,{"name":"externalCluster","cluster":{"server":%q,"insecure-skip-tls-verify":true}}`, endpoints[1].URL)
		clusters += fmt.Sprintf(`,{"name":"externalClusterTLSVerify","cluster":{"server":%q,"certificate-authority-data":%q}}`, endpoints[1].URL, ca)
		contexts += "," + contextOf(current, "externalCluster") + "," + contextOf("externalTLSVerify", "externalClusterTLSVerify")
	}
	return s.ok(json.RawMessage(fmt.Sprintf(`{"kind":"Config","apiVersion":"v1","preferences":{},"clusters":[%s],"contexts":[%s],"current-context":%q,
		"users":[{"name":"user","user":{"client-certificate-data":%q,"client-key-data":%q}}]}`, clusters, contexts, current, pem("CERTIFICATE"), pem("RSA PRIVATE KEY"))))
}
