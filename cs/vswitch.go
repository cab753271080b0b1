package cs

import (
	"context"
	"net/netip"
	"sync"
	"time"

	"github.com/clusterkit/clusterkit/internal/alibaba"
	"github.com/clusterkit/clusterkit/internal/check"
	"github.com/clusterkit/clusterkit/internal/transport"
)

// vpcClient asks VPC about vSwitches. What it reads of one never changes, so it is cached.
type vpcClient struct {
	api *alibaba.Client

	mu      sync.Mutex
	known   map[string]wireVSwitch
	retryAt time.Time // zones are not asked for until then
}

type wireVSwitch struct {
	VPCID string `json:"VpcId"`
	Zone  string `json:"ZoneId"`
	CIDR  string `json:"CidrBlock"`
}

func (c *vpcClient) vswitch(ctx context.Context, id string) (wireVSwitch, error) {
	c.mu.Lock()
	w, cached := c.known[id]
	c.mu.Unlock()
	if cached {
		return w, nil
	}
	if err := c.api.RPC(ctx, alibaba.RPC{Action: "DescribeVSwitchAttributes", Kind: transport.Read, Query: alibaba.Params{"VSwitchId": id}}, &w); err != nil {
		return w, err
	}
	if w.VPCID == "" {
		return w, check.Invalid("vswitchIds", "holds %.80q, which is no vSwitch of this region", id)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.known == nil {
		c.known = map[string]wireVSwitch{}
	}
	c.known[id] = w
	return w, nil
}

// zones returns those of the vSwitches that can be read. The keys may lack the
// permission, and the host may be out of reach, so it gives up soon and then
// does not ask for a while.
func (c *vpcClient) zones(ctx context.Context, ids []string) (found []wireVSwitch) {
	const timeout, pause = 5 * time.Second, 10 * time.Minute
	limited, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	for _, id := range ids {
		c.mu.Lock()
		_, cached := c.known[id]
		paused := time.Now().Before(c.retryAt)
		c.mu.Unlock()
		if paused && !cached {
			continue
		}
		if w, err := c.vswitch(limited, id); err == nil {
			found = append(found, w)
		} else if ctx.Err() == nil {
			c.mu.Lock()
			c.retryAt = time.Now().Add(pause)
			c.mu.Unlock()
		}
	}
	return found
}

// zoneOf is the zone of the vSwitch that holds one of the addresses, or "".
func zoneOf(addresses []string, vswitches []wireVSwitch) string {
	for _, w := range vswitches {
		cidr, _ := netip.ParsePrefix(w.CIDR) // a bad range holds nothing
		for _, text := range addresses {
			if address, err := netip.ParseAddr(text); err == nil && cidr.Contains(address) {
				return w.Zone
			}
		}
	}
	return ""
}
