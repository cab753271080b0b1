package cce

import (
	"testing"

	"github.com/clusterkit/clusterkit/internal/testkit/fielddoc"
)

func TestFieldTables(t *testing.T) {
	fielddoc.Check(t, "../docs/cce.md",
		fielddoc.Table(t, "NodePool", poolFields()),
		fielddoc.Table(t, "Cluster", clusterFields(true)),
		fielddoc.Table(t, "Node", nodeFields()),
		fielddoc.Table(t, "NodeAttach", attachFields()),
		fielddoc.Table(t, "Addon", addonFields()),
		fielddoc.Table(t, "LogConfig", logFields()))
}
