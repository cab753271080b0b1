package cstest

import (
	"cmp"
	"net/http"

	"github.com/clusterkit/clusterkit/internal/fake"
)

// The settings of a cluster that have calls of their own.

type controlPlaneLog struct {
	Components []string `json:"components"`
	Project    string   `json:"log_project"`
	TTL        string   `json:"log_ttl"`
}

type auditLog struct {
	Enabled bool   `json:"audit_enabled"`
	Project string `json:"sls_project_name"`
}

// encryption is part of the capabilities in a cluster's meta_data.
type encryption struct {
	Key      string `json:"EncryptionKMSKeyId,omitzero"`
	Disabled bool   `json:"DisableEncryption,omitzero"`
}

// setLogs gives what is left out its default, and does not keep the old value.
func (c *cluster) setLogs(l controlPlaneLog) {
	l.Components = append([]string{}, l.Components...)
	if len(l.Components) > 0 {
		l.Project, l.TTL = cmp.Or(l.Project, "k8s-log-"+c.Wire.ID), cmp.Or(l.TTL, "30")
	}
	c.Logs = l
}

func (c *cluster) setAudit(enabled bool, project string) {
	if c.Audit = (auditLog{Enabled: enabled}); enabled {
		c.Audit.Project = cmp.Or(project, "k8s-log-"+c.Wire.ID)
	}
}

func (s *Server) getLogs(_ *fake.Request, c *cluster) fake.Reply {
	return fake.JSON(http.StatusOK, c.Logs)
}

func (s *Server) updateLogs(r *fake.Request, c *cluster) fake.Reply {
	var req controlPlaneLog
	if err := r.Decode(&req); err != nil {
		return s.invalid(err.Error())
	}
	return s.update(c, "cluster_modify", "updating", clusterUpdate, func() { c.setLogs(req) })
}

func (s *Server) getAudit(_ *fake.Request, c *cluster) fake.Reply {
	return fake.JSON(http.StatusOK, c.Audit)
}

func (s *Server) updateAudit(r *fake.Request, c *cluster) fake.Reply {
	var req struct {
		Disable bool   `json:"disable"`
		Project string `json:"sls_project_name"`
	}
	if err := r.Decode(&req); err != nil {
		return s.invalid(err.Error())
	}
	return s.update(c, "cluster_modify", "updating", clusterUpdate, func() { c.setAudit(!req.Disable, req.Project) })
}

// updateEncryption has no task, and answers with no body.
func (s *Server) updateEncryption(r *fake.Request, c *cluster) fake.Reply {
	var req struct {
		Disable bool   `json:"disable_encryption"`
		Key     string `json:"kms_key_id"`
	}
	if err := r.Decode(&req); err != nil || !req.Disable && req.Key == "" {
		return s.invalid("kms_key_id is required to enable encryption")
	}
	c.Wire.State = "updating"
	s.world.After(clusterUpdate, func() {
		c.Secrets, c.Wire.State = encryption{Key: cmp.Or(req.Key, c.Secrets.Key), Disabled: req.Disable}, "running"
	})
	return fake.Reply{Status: http.StatusAccepted}
}
