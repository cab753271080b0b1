// Package kubeconfig reads the kubeconfig files that the services issue.
package kubeconfig

import (
	"go.yaml.in/yaml/v3"

	"github.com/clusterkit/clusterkit/internal/transport"
)

// Cluster is where an API server is.
type Cluster struct {
	Server string `yaml:"server"`
	CA     string `yaml:"certificate-authority-data"`
}

// User is a credential: a token, or a certificate with its key.
type User struct {
	Token       string `yaml:"token"`
	Certificate string `yaml:"client-certificate-data"`
	Key         string `yaml:"client-key-data"`
}

// First returns the file's first cluster and its first user.
func First(text []byte) (Cluster, User, error) {
	var file struct {
		Clusters []struct{ Cluster Cluster }
		Users    []struct{ User User }
	}
	// The parser's error is dropped, as it can quote a key.
	if yaml.Unmarshal(text, &file) != nil || len(file.Clusters) == 0 || len(file.Users) == 0 {
		return Cluster{}, User{}, transport.Lacks("a kubeconfig with a cluster and a user")
	}
	return file.Clusters[0].Cluster, file.Users[0].User, nil
}
