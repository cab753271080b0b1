package cs

import (
	"encoding/json"

	"github.com/clusterkit/clusterkit/internal/apply"
)

// The names of an add-on's steps, which tokens remember.
const (
	upgradeAddon   = "UpgradeClusterAddons"
	configureAddon = "ModifyClusterAddon"
	uninstallAddon = "UnInstallClusterAddons"
)

func addonFields() apply.Table[Addon] {
	return apply.Table[Addon]{
		{Path: "clusterId", Seen: apply.NotState},
		{Path: "name", Effect: replaces},
		{Path: "version", Effect: inPlace, Call: upgradeAddon},
		{Path: "config", Effect: inPlace, Call: configureAddon, Same: apply.With(hasConfig), Hidden: true, Note: "only the keys that are set are compared"},
		{Path: "disabled", Seen: apply.NotState},
		{Path: "cleanupCloudResources", Seen: apply.NotState, Note: "ignored"},
	}
}

func hasConfig(want, have string) bool { return mergeConfigs(have, want) == mergeConfigs(have, "") }

// mergeConfigs lays one configuration over another. The keys of the result are sorted.
func mergeConfigs(base, top string) string {
	text, _ := json.Marshal(mergeObjects(parseObject(base), parseObject(top))) // both were JSON
	return string(text)
}
