package eflo

import (
	"testing"

	"github.com/clusterkit/clusterkit/internal/testkit/fielddoc"
)

func TestFieldTables(t *testing.T) {
	fielddoc.Check(t, "../docs/eflo.md", fielddoc.OldTable(t, "NodeGroup", groupFields()), fielddoc.OldTable(t, "Cluster", clusterFields()))
}
