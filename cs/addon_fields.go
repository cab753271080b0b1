package cs

import (
	"encoding/json"

	"github.com/clusterkit/clusterkit/internal/engine"
)

// The names of an add-on's steps, which tokens remember.
const (
	upgradeAddon   = "UpgradeClusterAddons"
	configureAddon = "ModifyClusterAddon"
	uninstallAddon = "UnInstallClusterAddons"
)

func addonFields() engine.Table[Addon] {
	return engine.Table[Addon]{
		{Path: "clusterId", Seen: engine.NotState},
		{Path: "name", Effect: replaces},
		{Path: "version", Effect: inPlace, Call: upgradeAddon},
		{Path: "config", Effect: inPlace, Call: configureAddon, Same: engine.With(hasConfig), Hidden: true, Note: "only the keys that are set are compared"},
		{Path: "disabled", Seen: engine.NotState},
		{Path: "cleanupCloudResources", Seen: engine.NotState, Note: "ignored"},
	}
}

func hasConfig(want, have string) bool { return mergeConfigs(have, want) == mergeConfigs(have, "") }

// mergeConfigs lays one configuration over another. The keys of the result are sorted.
func mergeConfigs(base, top string) string {
	text, _ := json.Marshal(mergeObjects(parseObject(base), parseObject(top))) // both were JSON
	return string(text)
}
