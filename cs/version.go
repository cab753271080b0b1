package cs

import (
	"context"
	"slices"
	"time"

	"github.com/clusterkit/clusterkit/internal/alibaba"
	"github.com/clusterkit/clusterkit/internal/check"
	"github.com/clusterkit/clusterkit/internal/engine"
	"github.com/clusterkit/clusterkit/internal/shape"
)

// Version is a version of Kubernetes that ACK supports.
type Version struct {
	Name        string // such as "1.33.3-aliyun.1"
	Creatable   bool   // a new cluster can have it
	ReleasedAt  time.Time
	EndOfLifeAt time.Time // when ACK's support ends
}

// ListVersionsOptions are filters.
type ListVersionsOptions struct {
	// ClusterID keeps the versions to which one upgrade can bring this cluster.
	// The cluster's profile then takes the place of Profile.
	ClusterID string
	Profile   string // as in [Cluster]; "Default" if it is empty
	Creatable bool   // only those that a new cluster can have
}

// ListVersions returns the versions of managed clusters in the region, newest first.
func (c *Client) ListVersions(ctx context.Context, o ListVersionsOptions) ([]Version, error) {
	var upgrades []string
	if o.ClusterID != "" {
		if err := check.IDs("ClusterID", o.ClusterID); err != nil {
			return nil, err
		}
		w, err := c.readCluster(ctx, o.ClusterID)
		if err != nil {
			return nil, err
		}
		if upgrades, err = c.readUpgrades(ctx, w.Profile, w.CurrentVersion); err != nil {
			return nil, err
		}
		o.Profile = w.Profile
	}
	query := alibaba.Params{"Profile": o.Profile, "Mode": "supported"}
	if o.Creatable {
		query["Mode"] = "creatable"
	}
	all, err := c.readVersions(ctx, query)
	if err != nil {
		return nil, err
	}
	if o.ClusterID != "" { // the way up from an old version may lead through one that is no longer listed
		listed := shape.Index(all, func(w wireVersion) string { return w.Version })
		all = nil
		for _, name := range upgrades {
			if w, ok := listed[name]; ok || !o.Creatable {
				w.Version = name
				all = append(all, w)
			}
		}
	}
	versions := shape.Map(all, func(w wireVersion) Version {
		return Version{Name: w.Version, Creatable: w.Creatable, ReleasedAt: alibaba.Time(w.Released), EndOfLifeAt: alibaba.Time(w.Expires)}
	})
	slices.SortFunc(versions, func(a, b Version) int { return engine.CompareVersions(b.Name, a.Name) })
	return versions, nil
}
