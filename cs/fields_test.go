package cs

import (
	"testing"

	"github.com/clusterkit/clusterkit/internal/testkit/fielddoc"
)

func TestFieldTables(t *testing.T) {
	fielddoc.Check(t, "../docs/cs.md",
		fielddoc.OldTable(t, "NodePool", poolFields(0)),
		fielddoc.OldTable(t, "Cluster", clusterFields()),
		fielddoc.OldTable(t, "Addon", addonFields()))
}
