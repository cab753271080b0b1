package cce

import (
	"testing"

	"github.com/clusterkit/clusterkit/internal/testkit/fielddoc"
)

func TestFieldTables(t *testing.T) {
	fielddoc.Check(t, "../docs/cce.md",
		fielddoc.OldTable(t, "NodePool", poolFields()),
		fielddoc.OldTable(t, "Cluster", clusterFields(true)),
		fielddoc.OldTable(t, "Node", nodeFields()),
		fielddoc.OldTable(t, "NodeAttach", attachFields()),
		fielddoc.OldTable(t, "Addon", addonFields()),
		fielddoc.OldTable(t, "LogConfig", logFields()))
}
