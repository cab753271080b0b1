package kapsule

import (
	"context"
	"net/url"

	"github.com/clusterkit/clusterkit"
	"github.com/clusterkit/clusterkit/internal/kubeconfig"
)

// Kubeconfig is the administrator's access to a cluster.
type Kubeconfig struct {
	File                 clusterkit.Secret // the whole kubeconfig, as YAML
	Host                 string            // the API server's URL
	ClusterCACertificate string            // PEM, in Base64 as the file has it
	Token                clusterkit.Secret // the bearer token
}

// KubeconfigOptions are the options of Kubeconfig.
type KubeconfigOptions struct {
	// Private gives the API server's address in the VPC.
	Private bool
}

// Kubeconfig returns the administrator's kubeconfig. Scaleway offers no
// lifetime: the token works until ResetAdminToken.
func (c *Client) Kubeconfig(ctx context.Context, clusterID string, o KubeconfigOptions) (*Kubeconfig, error) {
	if err := c.bare("clusterID", &clusterID); err != nil {
		return nil, err
	}
	// Not through the SDK, which panics on a reply without the file.
	req := clusterkit.Request{Action: "GetClusterKubeConfig", Path: c.clusterPath(clusterID, "kubeconfig")}
	if o.Private {
		req.Query = url.Values{"endpoint": {"vpc"}}
	}
	var reply wireKubeconfig
	if err := c.Do(ctx, req, &reply); err != nil {
		return nil, err
	}
	return &reply.parsed, nil
}

type wireKubeconfig struct{ parsed Kubeconfig }

func (w *wireKubeconfig) UnmarshalJSON(body []byte) error {
	content, err := fileContent(body)
	if err != nil {
		return err
	}
	cluster, user, err := kubeconfig.First(content)
	w.parsed = Kubeconfig{
		File:                 clusterkit.NewSecret(string(content)),
		Host:                 cluster.Server,
		ClusterCACertificate: cluster.CA,
		Token:                clusterkit.NewSecret(user.Token),
	}
	return err
}
