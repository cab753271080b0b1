package emr

import (
	"context"

	"github.com/clusterkit/clusterkit"
	"github.com/clusterkit/clusterkit/internal/check"
)

// SetAutoRenewOptions are the options of SetAutoRenew.
type SetAutoRenewOptions struct {
	// NodeIDs are the Subscription nodes to change. Nil is all of them, and the cluster itself.
	NodeIDs []string
	// Months is how long each renewal is for: 1 to 9, 12, 24 or 36. Zero keeps
	// the period of what renews already, and gives the rest one month.
	Months int
}

// SetAutoRenew sets whether Subscription nodes are renewed when their term
// ends, and is done when they report it. Turning it off is the only way in
// which this API gives such nodes up: they stop at [NodeInfo.ExpiresAt]. The
// operation works only while it is polled.
func (c *Client) SetAutoRenew(ctx context.Context, clusterID string, renew bool, o SetAutoRenewOptions) (*clusterkit.Operation, error) {
	if err := check.Args(func(v check.V) {
		if v.NeedID("clusterID", clusterID); o.NodeIDs != nil {
			v.NeedIDs("NodeIDs", o.NodeIDs)
		}
	}); err != nil {
		return nil, err
	}
	return c.verbs.autoRenew.Start(ctx, "", clusterID, renewArgs{Renew: renew, Nodes: o.NodeIDs, Months: o.Months})
}
