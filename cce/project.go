package cce

import (
	"context"
	"encoding/json"
	"sync/atomic"

	"github.com/clusterkit/clusterkit/internal/check"
	"github.com/clusterkit/clusterkit/internal/shape"
	"github.com/clusterkit/clusterkit/internal/transport"
	"github.com/clusterkit/clusterkit/internal/wait"
)

// project is the ID of the region's project, once that is known.
type project struct {
	id     atomic.Pointer[string]
	lookUp wait.Lock
}

func newProject(id string) *project {
	p := &project{lookUp: wait.NewLock()}
	p.offer(id)
	return p
}

// offer sets the ID, unless one is known already.
func (p *project) offer(id string) {
	if id != "" {
		p.id.CompareAndSwap(nil, &id)
	}
}

func (p *project) known() string { return shape.Value(p.id.Load()) }

// projectID asks IAM once for all callers. A failure is not remembered.
func (c *Client) projectID(ctx context.Context) (string, error) {
	if id := c.project.known(); id != "" {
		return id, nil
	}
	if err := c.project.lookUp.Acquire(ctx); err != nil {
		return "", err
	}
	defer c.project.lookUp.Release()
	r := get("KeystoneListProjects", "/v3/projects").with("name", c.region)
	var reply struct {
		Projects []struct {
			ID string `json:"id"`
		} `json:"projects"`
	}
	err := c.transport.Do(ctx, r.Call, func(ctx context.Context, x *transport.Exchange) error {
		keys, err := x.Credentials(ctx, c.credentials)
		if err != nil || c.project.known() != "" { // it may have come with the keys
			return err
		}
		answer, err := c.signAndSend(ctx, x, keys, r, c.iamEndpoint+r.path, "", nil)
		if err != nil {
			return err
		}
		return transport.Need("projects", json.Unmarshal(answer.Body, &reply) == nil && reply.Projects != nil)
	})
	switch {
	case err != nil || c.project.known() != "":
		return c.project.known(), err
	case len(reply.Projects) != 1 || check.IDs("id", reply.Projects[0].ID) != nil:
		return "", check.Invalid("ProjectID", "is not set, and IAM does not list one usable project named %s, but %d in all; set it", c.region, len(reply.Projects))
	}
	c.project.offer(reply.Projects[0].ID)
	return c.project.known(), nil
}
