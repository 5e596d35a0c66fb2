package api

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"reflect"
	"time"

	"steward/internal/cluster"
	"steward/internal/config"
	"steward/internal/record"
	"steward/internal/view"
	"steward/internal/wake"
	"steward/internal/words"
)

// lengthOf reads a query's "for". It is 0 if there is none.
func lengthOf(r *http.Request) (time.Duration, error) {
	if !r.URL.Query().Has("for") {
		return 0, nil
	}
	given := r.URL.Query().Get("for")
	length, err := config.ParseDuration(given)
	if err != nil || length <= 0 {
		return 0, refuse(http.StatusBadRequest, "%q is no length of time; write it as in 30m or 2h", given)
	}
	return length, nil
}

// requestOf says who asks for a drain or a stop, and for how long.
func (s *Server) requestOf(r *http.Request) (record.Request, error) {
	request := record.Request{By: callerOf(r).name, Since: s.now().UTC()}
	length, err := lengthOf(r)
	if length > maxTTL {
		return request, refuse(http.StatusBadRequest, "that is longer than a year; to make it last, change the repository")
	}
	if length > 0 {
		request.Until = request.Since.Add(length)
	}
	return request, err
}

// needsMaintenance fails if any machine would pass over a drain or a stop. One that is away may return and lead.
func needsMaintenance(state *record.State, instead string) error {
	var old []string
	for _, name := range state.Names() {
		if !state.Machines[name].Features.Has(record.DrainsAndStops) && state.Damage(record.MachineKind.Of(name)).IsZero() {
			old = append(old, name)
		}
	}
	if len(old) > 0 {
		return refuse(http.StatusConflict, "the stewardd on %s is too old for this, and would pass over it; upgrade every machine, or push %s instead", words.NameList(old), instead)
	}
	return nil
}

// updateMaintenance changes the drains and stops. It replaces a record that is damaged, but not one of a later release.
func (s *Server) updateMaintenance(r *http.Request, change func(*record.State) (record.Maintenance, error)) error {
	return s.write(r, func(ctx context.Context) error {
		return s.Store.UpdateMaintenance(ctx, func(state *record.State) (record.Maintenance, error) {
			if damage := state.Damage(record.MaintenanceKey); damage.Code == record.NewerRecord {
				return record.Maintenance{}, refuse(http.StatusConflict, "%s", words.Sentence(damage))
			}
			return change(state)
		})
	})
}

// follow sends the effect of a drain or a stop, one JSON value a line, until it has an outcome.
func (s *Server) follow(w http.ResponseWriter, r *http.Request, effectIn func(*view.View) view.Effect) {
	w.Header().Set("Content-Type", "application/x-ndjson")
	var last view.Effect
	// After an error the stream ends with no outcome, which is how the client learns of it.
	_ = s.Store.Await(r.Context(), cluster.Everything, func(state *record.State) (bool, error) {
		s.fetchIfLacking(r.Context(), state.Head)
		effect := effectIn(s.viewOf(state))
		if !reflect.DeepEqual(effect, last) {
			last = effect
			if err := errors.Join(json.NewEncoder(w).Encode(effect), http.NewResponseController(w).Flush()); err != nil {
				return false, err
			}
		}
		if effect.Outcome == "" {
			wake.Pause(r.Context(), progressEvery)
		}
		return effect.Outcome != "", nil
	})
}
