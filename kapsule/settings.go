package kapsule

import (
	"cmp"
	"errors"
	"strings"

	"github.com/scaleway/scaleway-sdk-go/scw"

	"github.com/clusterkit/clusterkit"
	"github.com/clusterkit/clusterkit/internal/check"
	"github.com/clusterkit/clusterkit/internal/shape"
	"github.com/clusterkit/clusterkit/internal/transport"
)

type settings struct {
	region, zone, project, endpoint string
	credentials                     clusterkit.CredentialsSource
}

// resolve fills what cfg leaves empty from the environment, then the profile.
func resolve(cfg clusterkit.Config) (s settings, err error) {
	env, file := &scw.Profile{}, &scw.Profile{}
	if cfg.Credentials == nil || cfg.Region == "" || cfg.ProjectID == "" {
		env = scw.LoadEnvProfile()
		if file, err = activeProfile(); err != nil {
			return s, err
		}
	}
	either := func(env, file *string) string { return cmp.Or(shape.Value(env), shape.Value(file)) }

	s.region = cmp.Or(cfg.Region, either(env.DefaultRegion, file.DefaultRegion))
	s.project = cmp.Or(cfg.ProjectID, either(env.DefaultProjectID, file.DefaultProjectID))
	if zone := either(env.DefaultZone, file.DefaultZone); strings.HasPrefix(zone, s.region+"-") {
		s.zone = zone
	}
	if s.credentials = cfg.Credentials; s.credentials == nil {
		s.credentials = clusterkit.Credentials{
			AccessKey: either(env.AccessKey, file.AccessKey),
			SecretKey: clusterkit.NewSecret(either(env.SecretKey, file.SecretKey)),
		}
	}
	if err := transport.CheckRegion(s.region); err != nil {
		return s, err
	}
	s.endpoint, err = transport.Endpoint(cfg, cmp.Or(either(env.APIURL, file.APIURL), "https://api.scaleway.com"))
	return s, err
}

func activeProfile() (*scw.Profile, error) {
	config, err := scw.LoadConfig()
	if _, missing := errors.AsType[*scw.ConfigFileNotFoundError](err); missing {
		return &scw.Profile{}, nil
	}
	if err != nil { // its text can quote the file, keys and all
		return nil, check.Invalid("Config", "needs Scaleway's profile, but %s cannot be read or is not valid", scw.GetConfigPath())
	}
	profile, err := config.GetActiveProfile()
	if err != nil {
		return nil, check.Invalid("Config", "needs Scaleway's profile: %v", err)
	}
	return profile, nil
}
