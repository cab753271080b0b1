package cce

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/clusterkit/clusterkit"
	"github.com/clusterkit/clusterkit/internal/check"
	"github.com/clusterkit/clusterkit/internal/shape"
	"github.com/clusterkit/clusterkit/internal/transport"
)

// Kubeconfig is access to a cluster, with the caller's permissions. Its first
// fields are those of the file's current context.
type Kubeconfig struct {
	File                 clusterkit.Secret // the whole kubeconfig, as JSON
	Host                 string            // the API server's URL
	ClusterCACertificate string            // PEM, in Base64 as the file has it; empty if InsecureSkipTLSVerify
	ClientCertificate    string            // PEM, in Base64
	ClientKey            clusterkit.Secret // PEM, in Base64
	// InsecureSkipTLSVerify is set only if CCE offers no context that verifies the EIP's address.
	InsecureSkipTLSVerify bool

	Clusters []ClusterCertificateCluster // every address
	Users    []ClusterCertificateUser
}

// ClusterCertificateCluster is an address of the API server in a kubeconfig.
type ClusterCertificateCluster struct {
	Name                     string // such as "internalCluster" or "externalCluster"
	Server                   string // a URL
	CertificateAuthorityData string // PEM, in Base64
}

// ClusterCertificateUser is a credential in a kubeconfig.
type ClusterCertificateUser struct {
	Name                  string
	ClientCertificateData string            // PEM, in Base64
	ClientKeyData         clusterkit.Secret // PEM, in Base64
}

// KubeconfigOptions are the options of Kubeconfig.
type KubeconfigOptions struct {
	// Lifetime is from 15 minutes to five years; the default is one day.
	Lifetime time.Duration
	// Private gives the API server's address in the VPC even if it has an EIP.
	Private bool
}

// Kubeconfig issues a client certificate, which stays valid for its lifetime
// unless it is revoked. Nothing else in the library asks for one. A newly bound
// EIP is in the server's certificate only after 5 to 10 minutes.
func (c *Client) Kubeconfig(ctx context.Context, clusterID string, o KubeconfigOptions) (*Kubeconfig, error) {
	const day = 24 * time.Hour
	lifetime := cmp.Or(o.Lifetime, day)
	err := check.Args(func(v check.V) {
		v.NeedID("clusterID", clusterID)
		check.Range(v, "Lifetime", &lifetime, 15*time.Minute, 1827*day)
	})
	if err != nil {
		return nil, err
	}
	var body struct {
		Days     int    `json:"duration,omitzero"`
		ExpireAt string `json:"expire_at,omitzero"`
	}
	if lifetime%day == 0 {
		body.Days = int(lifetime / day)
	} else { // a minute more, or the shortest would be too short on arrival
		body.ExpireAt = time.Now().Add(max(lifetime, 16*time.Minute)).UTC().Truncate(time.Second).Format(goTimeLayout)
	}
	r := repeatable("CreateKubernetesClusterCert", http.MethodPost, clusterPath(clusterID, "clustercert"), body)
	r.WaitOutBusy = true
	w, err := call[wireKubeconfig](transport.About(ctx, clusterID, clusterID), c, r)
	if err != nil {
		return nil, err
	}
	const verifying = "externalTLSVerify"
	if o.Private {
		w.Current = "internal"
	} else if w.Current == "external" && slices.ContainsFunc(w.Contexts, func(c wireContext) bool { return c.Name == verifying }) {
		w.Current = verifying
	}
	return w.kubeconfig()
}

type wireKubeconfig struct {
	wireType
	Clusters []struct {
		Name    string `json:"name"`
		Cluster struct {
			Server   string `json:"server"`
			CA       string `json:"certificate-authority-data,omitzero"`
			Insecure bool   `json:"insecure-skip-tls-verify,omitzero"`
		} `json:"cluster"`
	} `json:"clusters"`
	Users []struct {
		Name string `json:"name"`
		User struct {
			Certificate string `json:"client-certificate-data"`
			Key         string `json:"client-key-data"`
		} `json:"user"`
	} `json:"users"`
	Contexts []wireContext `json:"contexts"`
	Current  string        `json:"current-context"`
}

type wireContext struct {
	Name    string `json:"name"`
	Context struct {
		Cluster string `json:"cluster"`
		User    string `json:"user"`
	} `json:"context"`
}

func (w wireKubeconfig) whole() error {
	return transport.Need("a kubeconfig with a cluster and a user", len(w.Clusters) != 0 && len(w.Users) != 0 && w.Users[0].User.Key != "")
}

func (w *wireKubeconfig) kubeconfig() (*Kubeconfig, error) {
	current := shape.Index(w.Contexts, func(c wireContext) string { return c.Name })[w.Current].Context
	file, err := json.Marshal(w)
	k := &Kubeconfig{File: clusterkit.NewSecret(string(file))}
	for _, c := range w.Clusters {
		k.Clusters = append(k.Clusters, ClusterCertificateCluster{c.Name, c.Cluster.Server, c.Cluster.CA})
		if c.Name == current.Cluster {
			k.Host, k.ClusterCACertificate, k.InsecureSkipTLSVerify = c.Cluster.Server, c.Cluster.CA, c.Cluster.Insecure
		}
	}
	for _, u := range w.Users {
		key := clusterkit.NewSecret(u.User.Key)
		k.Users = append(k.Users, ClusterCertificateUser{u.Name, u.User.Certificate, key})
		if u.Name == current.User {
			k.ClientCertificate, k.ClientKey = u.User.Certificate, key
		}
	}
	if err != nil || k.Host == "" || k.ClientKey.IsZero() {
		return nil, fmt.Errorf("%s: %w: the kubeconfig has no whole context %.80q", service, clusterkit.ErrUnavailable, w.Current)
	}
	return k, nil
}
