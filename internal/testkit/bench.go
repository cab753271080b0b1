package testkit

import (
	"testing"
	"time"

	"github.com/clusterkit/clusterkit"
)

// Measure runs call as a sub-benchmark, with its processor time and allocations.
func Measure(b *testing.B, name string, call func() error) {
	b.Run(name, func(b *testing.B) {
		b.ReportAllocs()
		began := CPUTime()
		for b.Loop() {
			if err := call(); err != nil {
				b.Fatal(err)
			}
		}
		b.ReportMetric(float64(CPUTime()-began)/float64(b.N), "cpu-ns/op")
	})
}

// Ratio reports how many times as much processor time a takes as z. They take
// turns, so that a machine whose speed drifts slows both alike. A turn is long
// enough for each side to pay for most of its own garbage and goroutines.
func Ratio(b *testing.B, name string, a, z func() error) {
	inTurns(b, name, 20*time.Millisecond, a, z)
}

// inTurns is Ratio with turns of at least one call, and at least this long.
func inTurns(b *testing.B, name string, turn time.Duration, a, z func() error) {
	b.Run(name, func(b *testing.B) {
		var took, calls [2]float64
		for b.Loop() {
			for i, call := range []func() error{a, z} {
				for began := CPUTime(); ; {
					if err := call(); err != nil {
						b.Fatal(err)
					}
					calls[i]++
					if spent := CPUTime() - began; spent >= turn {
						took[i] += spent.Seconds()
						break
					}
				}
			}
		}
		b.ReportMetric(took[0]/calls[0]/(took[1]/calls[1]), "ratio")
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
	inTurns(b, name+"/alternating", 0, callOurs, callVendor)
}
