package alibaba

import (
	"context"
	"sync"

	"github.com/aliyun/alibaba-cloud-sdk-go/sdk/auth/credentials"

	"github.com/clusterkit/clusterkit"
	"github.com/clusterkit/clusterkit/internal/transport"
)

// A source is one place that keys come from, such as a profile or a pod's role.
type source struct {
	name     string // for errors; it also tells two sources apart
	provider func() (credentials.CredentialsProvider, error)
}

// defaultCredentials are those of a Config that has none. The SDK's own chain
// moves on when a source fails, so that an outage of STS would swap a pod's
// role for its node's. Here the configuration alone picks the source, and the
// first source that gives keys is kept for good.
type defaultCredentials struct {
	choose func() (source, error)

	mu     sync.Mutex
	name   string
	chain  *transport.Chain
	worked bool
}

// Retrieve returns the keys of the configured source.
func (d *defaultCredentials) Retrieve(ctx context.Context) (clusterkit.Credentials, error) {
	chain, err := d.current()
	if err != nil {
		return clusterkit.Credentials{}, err
	}
	keys, err := chain.Retrieve(ctx)
	d.mu.Lock()
	defer d.mu.Unlock()
	d.worked = d.worked || err == nil && chain == d.chain
	return keys, err
}

func (d *defaultCredentials) current() (*transport.Chain, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.worked {
		return d.chain, nil
	}
	s, err := d.choose()
	if err != nil {
		return nil, err
	}
	if s.name != d.name {
		d.name, d.chain = s.name, transport.NewChain(s.open, s.name)
	}
	return d.chain, nil
}

// forget drops the keys that the source has cached.
func (d *defaultCredentials) forget() {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.chain != nil {
		d.chain.Forget()
	}
}

func (s source) open() transport.Fetch {
	provider, err := s.provider()
	return func() (clusterkit.Credentials, error) {
		if err != nil {
			return clusterkit.Credentials{}, err
		}
		keys, err := provider.GetCredentials()
		if err != nil {
			return clusterkit.Credentials{}, err
		}
		return clusterkit.Credentials{
			AccessKey:     keys.AccessKeyId,
			SecretKey:     clusterkit.NewSecret(keys.AccessKeySecret),
			SecurityToken: clusterkit.NewSecret(keys.SecurityToken),
		}, nil
	}
}
