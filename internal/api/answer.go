package api

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"

	"steward/internal/cluster"
	"steward/internal/enrol"
	"steward/manifest/diag"
)

// Error is the body of every answer that is not a success, under the key "error".
type Error struct {
	Code    int    `json:"code"`
	Message string `json:"message"`
}

func (e *Error) Error() string { return e.Message }

type errorBody struct {
	Error *Error `json:"error"`
}

func refuse(code int, format string, args ...any) error {
	return &Error{code, fmt.Sprintf(format, args...)}
}

// nothing is the result of a route that answers 204.
type nothing struct{}

// answer makes a handler of a function that returns a value to send as JSON.
func answer[T any](route func(*http.Request) (T, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		result, err := route(r)
		_, empty := any(result).(nothing)
		switch {
		case err != nil:
			fail(w, withEndOfToken(r.Context(), err))
		case empty:
			w.WriteHeader(http.StatusNoContent)
		default:
			send(w, http.StatusOK, result)
		}
	}
}

// withEndOfToken puts the reason for which a request was ended, if it has one, in place of "context canceled".
func withEndOfToken(ctx context.Context, err error) error {
	if ended, is := errors.AsType[*Error](context.Cause(ctx)); is {
		return refuse(ended.Code, "the request was ended, perhaps after it had taken effect: %s", ended.Message)
	}
	return err
}

func send[T any](w http.ResponseWriter, code int, body T) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(code)
	_ = json.NewEncoder(w).Encode(body) // It fails only when the client has gone.
}

func fail(w http.ResponseWriter, err error) {
	e, ok := errors.AsType[*Error](err)
	if !ok {
		e = &Error{http.StatusInternalServerError, err.Error()}
		switch {
		case errors.Is(err, cluster.ErrUnavailable):
			e.Code = http.StatusServiceUnavailable
		case errors.As(err, new(enrol.Refusal)):
			e.Code = http.StatusForbidden
		case errors.Is(err, cluster.ErrAlive), errors.Is(err, cluster.ErrUnreadableIntent):
			e.Code = http.StatusConflict
		}
	}
	send(w, e.Code, errorBody{e})
}

// withJSONErrors gives the mux's own 404 and 405 the form of every other error.
func withJSONErrors(mux *http.ServeMux) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, pattern := mux.Handler(r); pattern == "" {
			w = muxError{w, r}
		}
		mux.ServeHTTP(w, r)
	})
}

type muxError struct {
	http.ResponseWriter
	request *http.Request
}

func (w muxError) WriteHeader(code int) {
	fail(w.ResponseWriter, refuse(code, "there is no route %s %s", w.request.Method, w.request.URL.Path))
}

func (muxError) Write(text []byte) (int, error) { return len(text), nil }

func noSuch(kind, name string, known []string) error {
	return refuse(http.StatusNotFound, "there is no %s %q%s", kind, name, didYouMean(name, known))
}

func didYouMean(name string, known []string) string {
	if meant := diag.Suggest(name, known); meant != "" {
		return fmt.Sprintf("; did you mean %q?", meant)
	}
	return ""
}
