package emr

import (
	"testing"

	"github.com/clusterkit/clusterkit/internal/testkit/fielddoc"
)

func TestFieldTables(t *testing.T) {
	fielddoc.Check(t, "../docs/emr.md",
		fielddoc.Table(t, "NodeGroup", append(groupFields(), policyFields()...)),
		fielddoc.Table(t, "Cluster", clusterFields()))
}
