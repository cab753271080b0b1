package kapsule

import (
	"testing"

	"github.com/clusterkit/clusterkit/internal/testkit/fielddoc"
)

func TestFieldTables(t *testing.T) {
	fielddoc.Check(t, "../docs/kapsule.md",
		fielddoc.Table(t, "Pool", poolFields()),
		fielddoc.Table(t, "Cluster", clusterFields()),
		fielddoc.Table(t, "ACL", aclFields()))
}
