package eflo

import (
	"testing"

	"github.com/clusterkit/clusterkit/internal/testkit/fielddoc"
)

func TestFieldTables(t *testing.T) {
	fielddoc.Check(t, "../docs/eflo.md", fielddoc.Table(t, "NodeGroup", groupFields()), fielddoc.Table(t, "Cluster", clusterFields()))
}
