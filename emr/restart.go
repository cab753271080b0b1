package emr

import (
	"cmp"
	"context"
	"math"
	"strings"
	"time"

	"github.com/clusterkit/clusterkit"
	"github.com/clusterkit/clusterkit/internal/check"
)

// RestartApplicationOptions are the options of RestartApplication.
type RestartApplicationOptions struct {
	Components []string      // only these, such as "NodeManager"; nil restarts all
	BatchSize  int           // how many restart at a time; 1 by default
	Interval   time.Duration // the pause between batches, in whole seconds; zero leaves it to the service
}

// RestartApplication restarts an application, such as "YARN", a batch at a
// time, which puts changed settings in force. It stops at the first batch that
// fails, and is done when the components run again. A component that has no
// standby is down while it restarts.
//
// Each call restarts again. After a lost reply nothing is sent twice, and the
// operation ends with [clusterkit.ErrOutcomeUnknown]. It works only while it is polled.
func (c *Client) RestartApplication(ctx context.Context, clusterID, application string, o RestartApplicationOptions) (*clusterkit.Operation, error) {
	if err := check.Args(func(v check.V) {
		v.NeedID("clusterID", clusterID)
		if o.Components != nil && len(o.Components) == 0 {
			v.Addf("Components", "is empty; must name at least one, or be nil for all")
		}
		check.AtLeast(v, "Interval", &o.Interval, 0)
	}); err != nil {
		return nil, err
	}
	return c.verbs.restart.Start(ctx, "", clusterID, restartArgs{
		Application: strings.ToUpper(application), Components: o.Components,
		BatchSize: cmp.Or(o.BatchSize, 1), Seconds: int(math.Ceil(o.Interval.Seconds())),
	})
}
