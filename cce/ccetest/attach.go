package ccetest

import (
	"cmp"
	"encoding/json"
	"slices"

	"github.com/clusterkit/clusterkit/internal/fake"
)

type wireInstalls struct {
	wireType
	Nodes []struct {
		ServerID string      `json:"serverID"`
		NodeID   string      `json:"nodeID"`
		Spec     wireInstall `json:"spec"`
	} `json:"nodeList"`
}

type wireInstall struct {
	OS       string    `json:"os"`
	Name     string    `json:"name"`
	Login    wireLogin `json:"login"`
	Hostname struct {
		Type string `json:"type"`
	} `json:"hostnameConfig"`
	Conditions []string `json:"initializedConditions"`
	Volumes    struct {
		Storage json.RawMessage `json:"storage"`
	} `json:"volumeConfig"`
	Runtime struct {
		Runtime wireRuntime `json:"runtime"`
	} `json:"runtimeConfig"`
	Scripts struct {
		Before string `json:"preInstall"`
		After  string `json:"postInstall"`
	} `json:"lifecycle"`
}

// onto returns the server's spec after the install, which keeps only the hardware.
func (w wireInstall) onto(c *cluster, m wireMachine) wireMachine {
	m.OS, m.Login, m.Hostname, m.Conditions = w.OS, w.Login, w.Hostname, w.Conditions
	m.Storage, m.Runtime = w.Volumes.Storage, w.Runtime.Runtime
	m.complete(c)
	return m.reported()
}

func (s *Server) parseInstalls(r *fake.Request) (body wireInstalls, refusal *fake.Reply) {
	if refusal := s.parse(r, &body, &body.wireType, "List"); refusal != nil {
		return body, refusal
	}
	if len(body.Nodes) == 0 || len(body.Nodes) > 200 {
		return body, new(s.invalid("nodeList must have 1 to 200 items"))
	}
	for _, item := range body.Nodes {
		fault := scriptFault(item.Spec.Scripts.Before, item.Spec.Scripts.After)
		if fault != "" || item.Spec.OS == "" || !item.Spec.Login.usable() {
			return body, new(s.invalid("%s", cmp.Or(fault, "os and a login are required")))
		}
	}
	return body, nil
}

func (s *Server) addNodes(r *fake.Request, c *cluster) fake.Reply {
	body, refusal := s.parseInstalls(r)
	if refusal != nil {
		return *refusal
	}
	var added []*node
	for _, item := range body.Nodes {
		if item.ServerID == "" || s.inUse(item.ServerID) {
			return s.invalid("the server %q is not free", item.ServerID)
		}
		added = append(added, s.newNode(cmp.Or(item.Spec.Name, "ecs-"+s.world.Hex(4)), item.ServerID, item.Spec.onto(c, plainMachine())))
	}
	c.Loose = append(c.Loose, added...)
	return s.started(s.installAll(r, c, added, build, ""))
}

func (s *Server) inUse(serverID string) bool {
	for _, c := range s.state.Clusters {
		if slices.ContainsFunc(c.nodes(), func(n *node) bool { return n.Wire.Status.ServerID == serverID }) {
			return true
		}
	}
	return false
}

func (s *Server) resetNodes(r *fake.Request, c *cluster) fake.Reply {
	body, refusal := s.parseInstalls(r)
	if refusal != nil {
		return *refusal
	}
	var reset []*node
	for _, item := range body.Nodes {
		switch _, n := c.node(item.NodeID); {
		case n == nil:
			return s.notFound("node", item.NodeID)
		case n.busy():
			return s.locked()
		}
	}
	for _, item := range body.Nodes {
		p, n := c.node(item.NodeID)
		if reset = append(reset, n); p != nil {
			n.reinstall(p)
		} else {
			n.Wire.Spec, n.Wire.Metadata.Name = item.Spec.onto(c, n.Wire.Spec), cmp.Or(item.Spec.Name, n.Wire.Metadata.Name)
		}
	}
	return s.started(s.installAll(r, c, reset, "Installing", ""))
}

func (s *Server) removeNodes(r *fake.Request, c *cluster) fake.Reply {
	var body struct {
		wireType
		Spec struct {
			Login wireLogin      `json:"login,omitzero"`
			Nodes []wireMetadata `json:"nodes"`
		} `json:"spec"`
		Status struct {
			JobID string `json:"jobID"`
		} `json:"status"`
	}
	if refusal := s.parse(r, &body, &body.wireType, "RemoveNodesTask"); refusal != nil {
		return *refusal
	}
	if login := body.Spec.Login; len(body.Spec.Nodes) == 0 || login.UserPassword.Hash != nil && !login.usable() {
		return s.invalid("nodes are required, and a password must be salted")
	}
	for _, item := range body.Spec.Nodes {
		switch _, n := c.node(item.UID); {
		case n == nil:
			return s.notFound("node", item.UID)
		case n.busy():
			return s.locked()
		}
	}
	j := s.newJob(c, nil, "")
	for _, item := range body.Spec.Nodes {
		p, n := c.node(item.UID)
		if s.retire(c, p, n, func() { s.endJob(j, "") }); p != nil {
			p.Wire.Spec.Count = max(p.Wire.Spec.Count-1, 0)
		}
	}
	body.Spec.Login, body.Status.JobID = wireLogin{}, j.id()
	return s.ok(body)
}
