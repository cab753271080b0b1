package ccetest

import (
	"time"

	"github.com/clusterkit/clusterkit/internal/fake"
)

// startDeletion runs the job that deletes a resource, and ends with gone or stays.
func (s *Server) startDeletion(c *cluster, id string, takes time.Duration, gone, stays func()) *job {
	j, fails := s.newJob(c, nil, ""), s.state.Undeletable[id]
	delete(s.state.Undeletable, id)
	s.world.After(takes, func() {
		if fails {
			s.endJob(j, "a network interface is still in use")
			stays()
			return
		}
		s.endJob(j, "")
		gone()
	})
	return j
}

// shownPhase hides a failed deletion from a read that does not ask to see errors.
func shownPhase(r *fake.Request, phase, deletionJob string) string {
	if phase == inError && deletionJob != "" && r.Query.Get("errorStatus") == "" {
		return deleting
	}
	return phase
}
