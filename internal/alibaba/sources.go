package alibaba

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/aliyun/alibaba-cloud-sdk-go/sdk/auth/credentials"
	"gopkg.in/ini.v1"
)

func env(name string) string { return os.Getenv("ALIBABA_CLOUD_" + name) }

func envIsTrue(name string) bool { return strings.EqualFold(env(name), "true") }

// configuredSource returns the first source that is set up, whether or not it
// works. It reads the environment and the profile files, and no network.
func configuredSource() (source, error) {
	switch {
	case env("ACCESS_KEY_ID") != "" || env("ACCESS_KEY_SECRET") != "":
		return source{"ALIBABA_CLOUD_ACCESS_KEY_ID and ALIBABA_CLOUD_ACCESS_KEY_SECRET", func() (credentials.CredentialsProvider, error) {
			return credentials.NewEnvironmentVariableCredentialsProvider(), nil
		}}, nil
	case env("OIDC_TOKEN_FILE") != "" || env("OIDC_PROVIDER_ARN") != "":
		return source{"STS, for ALIBABA_CLOUD_ROLE_ARN with ALIBABA_CLOUD_OIDC_PROVIDER_ARN and ALIBABA_CLOUD_OIDC_TOKEN_FILE", func() (credentials.CredentialsProvider, error) {
			return credentials.NewOIDCCredentialsProviderBuilder().Build()
		}}, nil
	}
	for _, find := range []func(profile string) (*source, error){cliProfile, fileProfile} {
		if s, err := find(env("PROFILE")); err != nil {
			return source{}, err
		} else if s != nil {
			return *s, nil
		}
	}
	metadata := !envIsTrue("ECS_METADATA_DISABLED")
	switch {
	case env("PROFILE") != "":
		return source{}, fmt.Errorf("ALIBABA_CLOUD_PROFILE is %q, and neither the CLI's configuration nor the credentials file has that profile", env("PROFILE"))
	case env("CREDENTIALS_URI") != "" && (!metadata || env("ECS_METADATA") == ""):
		return source{"the reply from ALIBABA_CLOUD_CREDENTIALS_URI", func() (credentials.CredentialsProvider, error) {
			return credentials.NewURLCredentialsProviderBuilderBuilder().Build()
		}}, nil
	case !metadata:
		return source{}, errors.New("no ALIBABA_CLOUD_* variable and no profile gives keys, and ALIBABA_CLOUD_ECS_METADATA_DISABLED rules out the instance's role")
	}
	return source{"the instance's role, and no ALIBABA_CLOUD_* variable or profile names another source", func() (credentials.CredentialsProvider, error) {
		return credentials.NewECSRAMRoleCredentialsProviderBuilder().Build()
	}}, nil
}

// inHome returns a path under the home directory, or "" if there is none.
func inHome(elem ...string) string {
	home, err := os.UserHomeDir()
	if err != nil {
		return ""
	}
	return filepath.Join(home, filepath.Join(elem...))
}

// readIfThere returns nil for a file that does not exist. A process that runs
// as another user than its HOME's may not be able to tell, which counts the same.
func readIfThere(path string) ([]byte, error) {
	if _, err := os.Stat(path); err != nil {
		return nil, nil //nolint:nilerr // See above.
	}
	return os.ReadFile(path) //nolint:gosec // The user's own configuration.
}

type cliConfig struct {
	Current  string
	Profiles []cliEntry
}

type cliEntry struct {
	Name, Mode string
	Source     string `json:"source_profile"`
}

// cliProfile finds the named profile, or else the current one, in the
// configuration of Alibaba's CLI. It returns nil if there is none.
func cliProfile(name string) (*source, error) {
	if envIsTrue("CLI_PROFILE_DISABLED") {
		return nil, nil
	}
	path := inHome(".aliyun", "config.json")
	if other := env("CONFIG_FILE"); other != "" && filepath.Clean(other) != path {
		return nil, errors.New("ALIBABA_CLOUD_CONFIG_FILE is not supported; unset it, or set Config.Credentials")
	}
	text, err := readIfThere(path)
	if len(text) == 0 {
		return nil, err
	}
	var config cliConfig
	if json.Unmarshal(text, &config) != nil { // the error could quote a key
		return nil, fmt.Errorf("%s is not valid JSON of the CLI's configuration", path)
	}
	if _, found := config.entry(name); len(config.Profiles) == 0 || name != "" && !found {
		return nil, nil
	}
	name = cmp.Or(name, config.Current)
	if err := config.supports(name); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return &source{fmt.Sprintf("profile %q of %s", name, path), func() (credentials.CredentialsProvider, error) {
		return credentials.NewCLIProfileCredentialsProviderBuilder().WithProfileName(name).Build(), nil
	}}, nil
}

func (c cliConfig) entry(name string) (cliEntry, bool) {
	at := slices.IndexFunc(c.Profiles, func(p cliEntry) bool { return p.Name == name })
	if at < 0 {
		return cliEntry{}, false
	}
	return c.Profiles[at], true
}

// supports follows a profile to the one that holds its keys. The SDK would
// follow a loop until the stack overflows.
func (c cliConfig) supports(name string) error {
	for range len(c.Profiles) + 1 {
		switch p, found := c.entry(name); {
		case !found:
			return fmt.Errorf("there is no profile %q", name)
		case p.Mode == "ChainableRamRoleArn":
			name = p.Source
		case slices.Contains([]string{"AK", "StsToken", "RamRoleArn", "EcsRamRole", "OIDC"}, p.Mode):
			return nil
		default:
			return fmt.Errorf("profile %q has the mode %q, which is not supported; choose another profile, or set Config.Credentials", name, p.Mode)
		}
	}
	return fmt.Errorf("the source_profile of %q leads back to it", name)
}

// fileProfile finds the named profile, or else "default", in the credentials
// file of Alibaba's SDKs. It returns nil if there is none.
func fileProfile(name string) (*source, error) {
	name, given := cmp.Or(name, "default"), env("CREDENTIALS_FILE")
	path := cmp.Or(given, inHome(".alibabacloud", "credentials"))
	text, err := readIfThere(path)
	if err != nil {
		return nil, err
	}
	file, err := ini.Load(text)
	switch {
	case err != nil: // it quotes the line
		return nil, fmt.Errorf("%s is not a valid INI file", path)
	case file.HasSection(name):
		return &source{fmt.Sprintf("profile %q of %s", name, path), func() (credentials.CredentialsProvider, error) {
			return credentials.NewProfileCredentialsProviderBuilder().WithProfileName(name).Build(), nil
		}}, nil
	case given != "":
		return nil, fmt.Errorf("ALIBABA_CLOUD_CREDENTIALS_FILE is %s, which is missing or has no profile %q", path, name)
	}
	return nil, nil
}
