package emr

import (
	"testing"

	"github.com/clusterkit/clusterkit/internal/testkit/fielddoc"
)

func TestFieldTables(t *testing.T) {
	fielddoc.Check(t, "../docs/emr.md",
		fielddoc.OldTable(t, "NodeGroup", append(groupFields(), policyFields()...)),
		fielddoc.OldTable(t, "Cluster", clusterFields()))
}
