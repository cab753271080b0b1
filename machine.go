package clusterkit

// Machine is a type of machine that a pool can have.
type Machine struct {
	Name                  string           // as a pool's spec gives it
	CPUs, MemoryMiB, GPUs int              // zero where the service does not say
	GPUModel              string           // the vendor's name for the GPU
	Arch                  string           // as Kubernetes names it: "amd64" or "arm64"
	Stock                 map[string]Stock // by zone; a zone that does not offer the type is absent
}

// MachineFilter selects machine types. A field that is unset selects all.
type MachineFilter struct {
	Names []string // only these types
	Zone  string   // only the types that this zone offers, and only its stock
}

// Stock says whether machines of a type can be had in a zone.
type Stock string

// The levels of stock.
const (
	InStock      Stock = "in stock"
	Scarce       Stock = "scarce"
	SoldOut      Stock = "sold out"
	StockUnknown Stock = "unknown" // the zone offers the type, and the service tells no more
)
