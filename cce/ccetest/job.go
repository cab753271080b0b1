package ccetest

import "github.com/clusterkit/clusterkit/internal/fake"

type job struct {
	Wire     wireJob
	Children []string
}

type wireJob struct {
	wireType
	Metadata wireMetadata `json:"metadata"`
	Spec     struct {
		Type         string    `json:"type,omitzero"`
		ClusterUID   string    `json:"clusterUID"`
		ResourceID   string    `json:"resourceID,omitzero"`
		ResourceName string    `json:"resourceName,omitzero"`
		SubJobs      []wireJob `json:"subJobs,omitzero"`
	} `json:"spec"`
	Status struct {
		Phase  string `json:"phase"`
		Reason string `json:"reason,omitzero"`
	} `json:"status"`
}

func (j *job) id() string { return j.Wire.Metadata.UID }

// newJob starts a job, below parent unless that is nil. jobType is empty where the real one is not known.
func (s *Server) newJob(c *cluster, parent *job, jobType string) *job {
	j := &job{Wire: wireJob{wireType: typed("Job"), Metadata: s.newMetadata("")}}
	j.Wire.Spec.Type, j.Wire.Spec.ClusterUID, j.Wire.Status.Phase = jobType, c.id(), running
	s.state.Jobs[j.id()] = j
	if parent != nil {
		parent.Children = append(parent.Children, j.id())
	}
	return j
}

// endJob ends a tree. A reason fails it, and only the leaves tell it.
func (s *Server) endJob(j *job, reason string) {
	j.Wire.Status.Phase = success
	if reason != "" {
		j.Wire.Status.Phase = failed
	}
	if len(j.Children) == 0 {
		j.Wire.Status.Reason = reason
	}
	for _, id := range j.Children {
		s.endJob(s.state.Jobs[id], reason)
	}
}

func (s *Server) showJob(r *fake.Request) fake.Reply {
	j := s.state.Jobs[r.PathValue("id")]
	if j == nil {
		return s.notFound("job", r.PathValue("id"))
	}
	w := j.Wire
	for _, id := range j.Children {
		w.Spec.SubJobs = append(w.Spec.SubJobs, s.state.Jobs[id].Wire)
	}
	return s.ok(w)
}

const soldOut = ": the flavor is sold out"

// shortage is the reason of a job whose machines are out of stock, or "".
func shortage(r *fake.Request, code string) string {
	if r.NoCapacity() {
		return code + soldOut
	}
	return ""
}

func (s *Server) started(j *job) fake.Reply { return s.ok(map[string]string{"jobid": j.id()}) }
