package engine

import (
	"cmp"
	"encoding/json"
)

// firstRecord holds the keys of the first release's tokens that a record lacks.
type firstRecord struct {
	Verb     string            `json:"verb"`
	Accepted []string          `json:"sent"` // keys of writes, in order
	Unclear  []string          `json:"unclear"`
	Task     string            `json:"task"`
	Notes    map[string]string `json:"notes"`
	Done     bool              `json:"done"`
}

// migrate completes a record that was read from a token of the first release.
// The services kept notes there, each of which is now a part of the record or
// a procedure's variable of the same name.
func (r *record) migrate(body []byte) error {
	var old firstRecord
	if err := json.Unmarshal(body, &old); err != nil {
		return err
	}
	r.Version, r.Verb = recordVersion, old.Verb
	r.Baseline = cmp.Or(old.Notes["newestTask"], old.Notes["before"], old.Notes["idle"])
	r.ClientToken, r.AwaitsWork = old.Notes["clientToken"], old.Notes["oldPhase"] != ""
	for _, key := range old.Unclear {
		r.update(key, func(w *write) { w.State, w.Cause = unclear, old.Notes["lost"] })
	}
	for _, key := range old.Accepted {
		r.update(key, func(w *write) { w.State = accepted })
		r.Latest = key
	}
	for nodeID, job := range old.Notes { // CCE deletes nodes side by side
		if key := writeKey("DeleteNode " + nodeID); r.Writes[key].State == accepted {
			r.update(key, func(w *write) { w.Task = job })
		}
	}
	switch {
	case old.Done:
		r.Phase, r.Applied = succeeded, true
	case old.Task != "":
		r.Phase = following
		r.update(r.Latest, func(w *write) { w.Task = old.Task })
	}
	if len(old.Notes) == 0 {
		return nil
	}
	var err error
	r.Vars, err = json.Marshal(old.Notes)
	return err
}
