package cce

import (
	"errors"

	"github.com/huaweicloud/huaweicloud-sdk-go-v3/core/auth"
	"github.com/huaweicloud/huaweicloud-sdk-go-v3/core/auth/provider"
	"github.com/huaweicloud/huaweicloud-sdk-go-v3/core/config"
	"github.com/huaweicloud/huaweicloud-sdk-go-v3/core/impl"

	"github.com/clusterkit/clusterkit"
	"github.com/clusterkit/clusterkit/internal/transport"
)

// defaultCredentials is Huawei's chain. It also tells p the project that stands
// beside the keys, if one does.
func defaultCredentials(p *project) *transport.Chain {
	const places = "HUAWEICLOUD_SDK_AK and _SK, ~/.huaweicloud/credentials, the server's agency or the pod's identity"
	return transport.NewChain(func() transport.Fetch {
		found, err := provider.BasicCredentialProviderChain().GetCredentials()
		renewer := impl.NewDefaultHttpClient(config.DefaultHttpConfig())
		return func() (clusterkit.Credentials, error) {
			keys, basic := found.(*auth.BasicCredentials)
			if err != nil || !basic {
				return clusterkit.Credentials{}, errors.Join(clusterkit.ErrUnauthorized, err)
			}
			if err := keys.ProcessSts(renewer); err != nil { // it renews temporary keys that are about to lapse
				return clusterkit.Credentials{}, err
			}
			p.offer(keys.ProjectId)
			return clusterkit.Credentials{
				AccessKey:     keys.AK,
				SecretKey:     clusterkit.NewSecret(keys.SK),
				SecurityToken: clusterkit.NewSecret(keys.SecurityToken),
			}, nil
		}
	}, places)
}
