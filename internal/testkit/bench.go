package testkit

import (
	"testing"
	"time"

	"github.com/clusterkit/clusterkit"
)

// Measure runs call as a sub-benchmark, with its allocations.
func Measure(b *testing.B, name string, call func() error) {
	b.Run(name, func(b *testing.B) {
		b.ReportAllocs()
		for b.Loop() {
			if err := call(); err != nil {
				b.Fatal(err)
			}
		}
	})
}

// Ratio reports how many times as long a takes as z. They take turns, so that
// a machine whose speed drifts slows both alike.
func Ratio(b *testing.B, name string, a, z func() error) {
	b.Run(name, func(b *testing.B) {
		var took [2]time.Duration
		for b.Loop() {
			for i, call := range []func() error{a, z} {
				began := time.Now()
				Is(b, call(), nil)
				took[i] += time.Since(began)
			}
		}
		b.ReportMetric(float64(took[0])/float64(took[1]), "ratio")
	})
}

// Peers are our client of a service and the vendor's.
type Peers[Ours, Vendor any] struct {
	Config    clusterkit.Config // of a fake
	NewOurs   func(clusterkit.Config) (Ours, error)
	NewVendor func(clusterkit.Config) Vendor
}

// Compare measures one call through both, on the same bytes: the fake's reply, canned.
func (p Peers[Ours, Vendor]) Compare(b *testing.B, name string, ours func(Ours) error, vendor func(Vendor) error) {
	cfg := p.Config
	recording := Watch(cfg, func(x *Exchange) { cfg.HTTPClient = Canned(x.Reply) })
	Is(b, ours(Must(p.NewOurs(recording))(b)), nil)
	c, v := Must(p.NewOurs(cfg))(b), p.NewVendor(cfg)
	callOurs, callVendor := func() error { return ours(c) }, func() error { return vendor(v) }
	Measure(b, name+"/clusterkit", callOurs)
	Measure(b, name+"/vendor", callVendor)
	Ratio(b, name+"/ratio", callOurs, callVendor)
}
