package check

import "github.com/clusterkit/clusterkit/internal/shape"

// At returns the faults of a spec that stands at path in another.
func (f Faults) At(path string) Faults {
	return shape.Map(f, func(f fault) fault {
		f.Field = shape.Join(path, f.Field)
		return f
	})
}
