package eflo

import (
	"context"
	"errors"
	"fmt"

	"github.com/clusterkit/clusterkit"
)

// Scaler returns the view of the node groups that is the same on every
// service. A group has no count, so Scale is [errors.ErrUnsupported]. Removing
// a node detaches it with no drain, and its billing goes on.
func (c *Client) Scaler() clusterkit.Scaler { return scaler{c.groups.Scaler()} }

type scaler struct{ clusterkit.Scaler }

func (scaler) Scale(context.Context, string, string, int, clusterkit.ScaleOptions) (*clusterkit.Operation, error) {
	return nil, fmt.Errorf("%s: %w: a node group has no count; attach named nodes with AttachNodes, or detach them with RemoveNodes", service, errors.ErrUnsupported)
}
