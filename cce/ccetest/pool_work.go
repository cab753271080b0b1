package ccetest

import (
	"slices"
	"time"

	"github.com/clusterkit/clusterkit/internal/fake"
)

const (
	phaseLag     = 5 * time.Second // for so long a pool shows its old phase
	serverStart  = time.Minute
	nodeInstall  = 4 * time.Minute
	nodeDeletion = 90 * time.Second
)

// doom is how the nodes of one request are to fail.
type doom struct{ soldOut, oneFails bool }

func doomOf(r *fake.Request, grows bool) doom {
	soldOut := grows && r.NoCapacity()
	return doom{soldOut, grows && !soldOut && r.NodeFailure()}
}

// resize shows the new count at once, and the work only later.
func (s *Server) resize(r *fake.Request, c *cluster, p *pool, count int) {
	d := doomOf(r, count > len(p.staying()))
	p.Wire.Spec.Count = count
	p.Pending++
	s.world.After(phaseLag, func() {
		p.Pending--
		s.reconcile(c, p, d)
	})
}

func (p *pool) staying() []*node {
	return fake.Where(p.Nodes, func(n *node) bool { return n.Wire.Status.Phase != deleting })
}

// reconcile starts the work that brings the pool to its count. Failed nodes go first, then the newest.
func (s *Server) reconcile(c *cluster, p *pool, d doom) {
	staying, count := p.staying(), p.Wire.Spec.Count
	if p.SoldOut = d.soldOut; p.SoldOut {
		return
	}
	healthy := func(n *node) bool { return n.Wire.Status.Phase != inError }
	staying = append(fake.Where(staying, healthy), slices.DeleteFunc(staying, healthy)...)
	for _, n := range staying[min(count, len(staying)):] {
		s.retire(c, p, n, func() {})
	}
	for i := len(staying); i < count; i++ {
		s.install(s.newMember(p), d.oneFails && i == count-1)
	}
}

// newMember spreads a pool's nodes over its scale groups in turn.
func (s *Server) newMember(p *pool) *node {
	n := s.newNode(p.Wire.Metadata.Name+"-"+s.world.Hex(5), s.world.UUID(), p.nodeSpec())
	groups := p.Wire.Spec.ScaleGroups
	if turn := len(p.Nodes) % (len(groups) + 1); turn > 0 {
		n.Group = groups[turn-1].Metadata.UID
	}
	p.Nodes = append(p.Nodes, n)
	return n
}

func (p *pool) nodeSpec() wireMachine {
	m := p.Wire.Spec.Template.reported()
	if m.AZ == "random" {
		m.AZ = region + "a"
	}
	return m
}

// fill gives the pool size active nodes at once.
func (s *Server) fill(p *pool, size int) {
	size = max(size, 0)
	p.Wire.Spec.Count, p.SoldOut, p.Nodes = size, false, slices.Clone(p.Nodes[:min(size, len(p.Nodes))])
	for len(p.Nodes) < size {
		s.newMember(p)
	}
	for _, n := range p.Nodes {
		n.Wire.Status.Phase = active
	}
}

func (p *pool) render() wirePool {
	w, building := p.Wire, false
	w.Status = wirePoolStatus{Conditions: []wireCondition{{Type: "Scalable", Status: "True"}}}
	status := &w.Status
	for _, n := range p.Nodes {
		switch phase := n.Wire.Status.Phase; {
		case phase == deleting:
			status.Deleting++
		case phase == active:
			status.Active++
		case n.installing():
			status.Creating++
			building = building || phase == build
		}
	}
	status.Current = len(p.Nodes) - status.Deleting
	switch {
	case p.Deleting:
		status.Phase = deleting
	case p.SoldOut:
		status.Phase = "SoldOut"
		status.Conditions = []wireCondition{{Type: "Scalable", Status: "False"}, {"ResourceInsufficient", "True", "the flavor is sold out"}}
	case building || status.Deleting > 0:
		status.Phase = "Synchronizing"
	case status.Creating > 0:
		status.Phase = "Synchronized"
	}
	return w
}
