package cs

import (
	"testing"

	"github.com/clusterkit/clusterkit/internal/testkit/fielddoc"
)

func TestFieldTables(t *testing.T) {
	fielddoc.Check(t, "../docs/cs.md",
		fielddoc.Table(t, "NodePool", poolFields(0)),
		fielddoc.Table(t, "Cluster", clusterFields()),
		fielddoc.Table(t, "Addon", addonFields()))
}
