package emrtest

import (
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/clusterkit/clusterkit/internal/fake"
)

type inCluster struct {
	ClusterID string `json:"ClusterId"`
}

func (p inCluster) cluster() string { return p.ClusterID }

type inGroup struct {
	inCluster
	NodeGroupID string `json:"NodeGroupId"`
}

func (p inGroup) group() string { return p.NodeGroupID }

type (
	clusterParams interface{ cluster() string }
	groupParams   interface {
		clusterParams
		group() string
	}
)

func onCluster[P clusterParams](s *Server, handle func(*fake.Request, *cluster, P) fake.Reply) func(*fake.Request, P) fake.Reply {
	return func(r *fake.Request, p P) fake.Reply {
		switch c := s.state.Clusters[p.cluster()]; {
		case p.cluster() == "":
			return s.missing("ClusterId")
		case c == nil:
			return s.refuse("ClusterNotFound", "The cluster %s does not exist.", p.cluster())
		default:
			return handle(r, c, p)
		}
	}
}

func onRunning[P clusterParams](s *Server, handle func(*fake.Request, *cluster, P) fake.Reply) func(*fake.Request, P) fake.Reply {
	return onCluster(s, func(r *fake.Request, c *cluster, p P) fake.Reply {
		if c.Wire.ClusterState != running {
			return s.wrongState(c)
		}
		return handle(r, c, p)
	})
}

func onGroup[P groupParams](s *Server, handle func(*fake.Request, *cluster, *group, P) fake.Reply) func(*fake.Request, P) fake.Reply {
	return onCluster(s, func(r *fake.Request, c *cluster, p P) fake.Reply {
		g := c.group(p.group())
		if g == nil {
			return s.refuse("NodeGroupNotFound", "The node group %s does not exist.", p.group())
		}
		return handle(r, c, g, p)
	})
}

func onIdleGroup[P groupParams](s *Server, handle func(*fake.Request, *cluster, *group, P) fake.Reply) func(*fake.Request, P) fake.Reply {
	return onGroup(s, func(r *fake.Request, c *cluster, g *group, p P) fake.Reply {
		switch {
		case c.Wire.ClusterState != running:
			return s.wrongState(c)
		case g.Wire.NodeGroupState != running || g.Occupied:
			return s.busy()
		}
		return handle(r, c, g, p)
	})
}

// fields are those of a reply, beside its RequestId.
type fields map[string]any

func (s *Server) ok(f fields) fake.Reply {
	if f == nil {
		f = fields{}
	}
	f["RequestId"] = s.world.RequestID()
	return fake.JSON(http.StatusOK, f)
}

// refuse uses status 400 for everything, as the service nearly does.
func (s *Server) refuse(code, format string, args ...any) fake.Reply {
	return s.gateway.Refuse(http.StatusBadRequest, code, fmt.Sprintf(format, args...))
}

func (s *Server) invalid(format string, args ...any) fake.Reply {
	return s.refuse("InvalidParameter", format, args...)
}

func (s *Server) denied(message string) fake.Reply {
	return s.refuse("OperationDenied", "%s", message)
}

func (s *Server) missing(names string) fake.Reply {
	return s.refuse("MissingParameter", "%s must be given.", names)
}

func (s *Server) busy() fake.Reply {
	return s.refuse("ConcurrentModification", "Another change is in progress.")
}

func (s *Server) wrongState(c *cluster) fake.Reply {
	return s.refuse("OperationDenied.ClusterStatus", "The cluster is %s.", c.Wire.ClusterState)
}

type paging struct {
	MaxResults *int
	NextToken  string
}

// paged answers with one page of a list. A last page that is full still has a token.
func paged[T any](s *Server, name string, p paging, items []T) fake.Reply {
	size := 20
	fake.Set(&size, p.MaxResults)
	offset, err := strconv.Atoi(p.NextToken)
	if size < 1 || size > 100 || err != nil && p.NextToken != "" {
		return s.invalid("MaxResults must be from 1 to 100, and NextToken that of a reply.")
	}
	page := fake.Page(items, offset, size)
	reply := fields{name: page, "MaxResults": size, "TotalCount": len(items)}
	if len(page) == size {
		reply["NextToken"] = strconv.Itoa(offset + size)
	}
	return s.ok(reply)
}

// among is a filter given as a list, which passes everything when empty.
func among(filter []string, value string) bool {
	return len(filter) == 0 || slices.Contains(filter, value)
}

// is is a filter of one value.
func is(filter, value string) bool { return filter == "" || filter == value }

func now() int64 { return time.Now().UnixMilli() }
