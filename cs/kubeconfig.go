package cs

import (
	"cmp"
	"context"
	"time"

	"github.com/clusterkit/clusterkit"
	"github.com/clusterkit/clusterkit/internal/alibaba"
	"github.com/clusterkit/clusterkit/internal/check"
	"github.com/clusterkit/clusterkit/internal/engine"
	"github.com/clusterkit/clusterkit/internal/kubeconfig"
	"github.com/clusterkit/clusterkit/internal/transport"
)

// Kubeconfig is the caller's own access to a cluster.
type Kubeconfig struct {
	File                 clusterkit.Secret // the whole kubeconfig, as YAML
	Host                 string            // the API server's URL
	ClusterCACertificate string            // PEM, in Base64 as the file has it
	ClientCertificate    string            // likewise
	ClientKey            clusterkit.Secret // likewise
	ExpiresAt            time.Time
}

// KubeconfigOptions are the options of Kubeconfig.
type KubeconfigOptions struct {
	// Private gives the API server's address in the VPC. A cluster that has no
	// public address gives that one anyway.
	Private bool
	// Lifetime is from 15 minutes to 3 days, rounded down to minutes. The default is an hour.
	Lifetime time.Duration
	// LongLived, in place of Lifetime, gives ACK's own default of about three years.
	LongLived bool
}

// Kubeconfig returns a kubeconfig that works for an hour, unless the options say otherwise.
func (c *Client) Kubeconfig(ctx context.Context, clusterID string, o KubeconfigOptions) (*Kubeconfig, error) {
	lifetime := cmp.Or(o.Lifetime, time.Hour)
	if err := check.Args(func(v check.V) {
		v.NeedID("clusterID", clusterID)
		check.Range(v, "Lifetime", &lifetime, 15*time.Minute, 72*time.Hour)
		v.Exclusive(map[string]bool{"Lifetime": o.Lifetime != 0, "LongLived": o.LongLived})
	}); err != nil {
		return nil, err
	}
	ctx = transport.About(ctx, clusterID, clusterID)
	if !o.Private {
		// Asked for an address that the cluster lacks, ACK gives a file that cannot be used.
		w, err := c.readCluster(ctx, clusterID)
		if err := engine.UnlessUnreadable(err); err != nil {
			return nil, err
		}
		public, private := w.urls()
		o.Private = public == "" && private != ""
	}
	query := alibaba.Params{"PrivateIpAddress": o.Private}
	if !o.LongLived {
		query["TemporaryDurationMinutes"] = int(lifetime.Minutes())
	}
	var reply wireKubeconfig
	if err := c.get(ctx, "DescribeClusterUserKubeconfig", transport.Path("k8s", clusterID, "user_config"), query, &reply); err != nil {
		return nil, err
	}
	return reply.parse()
}

type wireKubeconfig struct{ Config, Expiration string }

func (w *wireKubeconfig) Whole() error {
	_, err := w.parse()
	return err
}

func (w *wireKubeconfig) parse() (*Kubeconfig, error) {
	cluster, user, err := kubeconfig.First([]byte(w.Config))
	if err != nil {
		return nil, err
	}
	return &Kubeconfig{
		File:                 clusterkit.NewSecret(w.Config),
		Host:                 cluster.Server,
		ClusterCACertificate: cluster.CA,
		ClientCertificate:    user.Certificate,
		ClientKey:            clusterkit.NewSecret(user.Key),
		ExpiresAt:            alibaba.Time(w.Expiration),
	}, nil
}
