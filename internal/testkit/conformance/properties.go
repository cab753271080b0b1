package conformance

import (
	"bytes"
	"errors"
	"os"
	"reflect"
	"slices"
	"strconv"
	"testing"
	"testing/synctest"

	"pgregory.net/rapid"

	"github.com/clusterkit/clusterkit"
	"github.com/clusterkit/clusterkit/internal/shape"
	"github.com/clusterkit/clusterkit/internal/testkit"
)

// Maybe draws one of the values, or nil.
func Maybe[T any](t *rapid.T, values ...T) *T {
	if !rapid.Bool().Draw(t, "set") {
		return nil
	}
	return new(Pick(t, values...))
}

// Pick draws one of the values.
func Pick[T any](t *rapid.T, values ...T) T { return rapid.SampledFrom(values).Draw(t, "value") }

// Rarely draws usual nineteen times in twenty, for a field that cannot change.
func Rarely[T any](t *rapid.T, usual, other T) T {
	if rapid.IntRange(0, 19).Draw(t, "rarely") == 13 {
		return other
	}
	return usual
}

func (s Service[F, C]) testProperties(t *testing.T) {
	total := 0
	for _, k := range s.Kinds {
		t.Run(k.name(), func(t *testing.T) { total += k.testProperties(t, s) })
	}
	t.Logf("%s: %d property cases", s.Name, total)
}

// testProperties draws from fixed seeds. CLUSTERKIT_PAIRS asks for more of them.
func (k Spec[F, C, S]) testProperties(t *testing.T, s Service[F, C]) (pairs int) {
	if k.Generate == nil {
		return 0
	}
	if pairs, _ = strconv.Atoi(os.Getenv("CLUSTERKIT_PAIRS")); pairs <= 0 {
		pairs = 72 / stride(3)
	}
	specs, changed := rapid.Custom(k.Generate), 0
	for seed := range pairs {
		a, b := specs.Example(2*seed), specs.Example(2*seed+1)
		synctest.Test(t, func(t *testing.T) {
			t.Cleanup(func() {
				if t.Failed() {
					t.Logf("pair %d:\nA = %s\nB = %s", seed, asJSON(a), asJSON(b))
				}
			})
			if k.thenEnsure(t, s.watchedEnv(t), a, b) {
				changed++
			}
		})
	}
	if changed < pairs/4 {
		t.Errorf("only %d of %d pairs led to a change; Generate shows too little", changed, pairs)
	}
	return pairs
}

// thenEnsure reports whether b changed anything.
func (k Spec[F, C, S]) thenEnsure(t *testing.T, e Env[F, C], a, b S) bool {
	a, b = k.place(t, e, a), k.place(t, e, b)
	survivesJSON(t, a)
	before := k.carryOut(t, e, a)
	writes := len(testkit.Writes(e.Server))

	plan, planErr := k.Plan(e.Client, t.Context(), b)
	has := func(effects ...clusterkit.Effect) bool {
		return slices.ContainsFunc(plan.Changes, func(c clusterkit.Change) bool { return slices.Contains(effects, c.Effect) })
	}
	impossible := planErr != nil || has(clusterkit.NeedsReplacement)
	if impossible || has(clusterkit.Shrinks, clusterkit.Disrupts) {
		options := clusterkit.ApplyOptions{AllowShrink: impossible, AllowDisruption: impossible}
		err := testkit.Outcome(k.Ensure(e.Client, t.Context(), b, options))(t)
		refused := errors.Is(err, clusterkit.ErrNotAllowed) || planErr != nil && errors.Is(err, clusterkit.ErrInvalid)
		if sent := testkit.Writes(e.Server)[writes:]; !refused || len(sent) > 0 {
			t.Fatalf("Ensure = %v after %v; want a refusal with no write, for the plan %s (%v)", err, sent, plan, planErr)
		}
	}
	if impossible {
		return false
	}
	after := k.carryOut(t, e, b)
	k.keptUnset(t, "", reflect.ValueOf(b), reflect.ValueOf(before), reflect.ValueOf(after))
	wrote := len(testkit.Writes(e.Server)) > writes
	if wrote == plan.Empty() {
		t.Errorf("wrote: %t, for the plan %s", wrote, plan)
	}
	return wrote
}

func (k Spec[F, C, S]) keptUnset(t *testing.T, path string, spec, before, after reflect.Value) {
	switch {
	case slices.Contains(k.Derived, path):
	case shape.IsBlock(spec.Type()):
		for name, f := range shape.Fields(shape.Elem(spec.Type())) {
			field := func(v reflect.Value) reflect.Value { return shape.Deref(v).FieldByIndex(f.Index) }
			k.keptUnset(t, shape.Join(path, name), field(spec), field(before), field(after))
		}
	case !spec.IsZero(), before.IsZero(): // a block that is new may bring its defaults
	case !bytes.Equal(asJSON(before.Interface()), asJSON(after.Interface())):
		t.Errorf("%s is unset in B, but went from %s to %s", path, asJSON(before.Interface()), asJSON(after.Interface()))
	}
}
