package api

import (
	"context"
	"net/http"
	"time"

	"steward/internal/record"
	"steward/internal/words"
)

// What a resume can be told to end.
const (
	ResumePause    = "pause"
	ResumeRecovery = "recovery"
)

func (s *Server) resume(r *http.Request) (done Done, err error) {
	err = s.write(r, func(ctx context.Context) error {
		return s.Store.ReplaceIntent(ctx, func(state *record.State) (err error) {
			done.Message, err = resume(state, r.URL.Query().Get("end"), s.now())
			return err
		})
	})
	return done, err
}

// resume ends a pause or a recovery in a state's intent, and says what it has done. It must be told which
// if both are in force: whoever lifts a freeze has not checked that every machine is back, and the reverse.
// Requests that cannot be read count as a pause, since they may have held one.
func resume(state *record.State, which string, now time.Time) (string, error) {
	pause := state.Damage(record.IntentKey)
	unreadable := !pause.IsZero()
	if state.Intent.Pause.InForce(now) {
		pause = state.Intent.Pause.Reason()
	}
	recovering := state.Head.Recovering && state.Intent.Resumed != state.Head.Epoch

	switch {
	case which != "" && which != ResumePause && which != ResumeRecovery:
		return "", refuse(http.StatusBadRequest, "there is no %q to end; give %s or %s", which, ResumePause, ResumeRecovery)
	case which == "" && recovering && !pause.IsZero():
		return "", refuse(http.StatusConflict, "both a pause and a recovery are in force; say which to end\n"+
			"  `stewardd resume pause` lets new commits apply (%s)\n"+
			"  `stewardd resume recovery` lets units stop and one-copy units start, after the store was wiped or restored", words.Sentence(pause))
	case which == ResumeRecovery && unreadable:
		return "", refuse(http.StatusConflict, "the earlier requests cannot be read, and may hold a pause; run `stewardd resume pause` first")
	case which == ResumeRecovery && !recovering:
		return "the store is not recovering", nil
	case which != ResumePause && recovering:
		state.Intent.Resumed = state.Head.Epoch
		return "one-copy units may start again", nil
	}
	state.Intent.Pause = nil
	if pause.IsZero() {
		return "nothing was paused", nil
	}
	return "new commits apply again", nil
}
