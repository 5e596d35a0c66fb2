package api

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"
	"unicode"

	"steward/internal/cluster"
	"steward/internal/record"
	"steward/internal/words"
	"steward/manifest/metadata"
)

const (
	maxOverrideKeys = 256
	// maxOverrideBytes is of all the records that one patch rewrites, since they go in one transaction.
	maxOverrideBytes = 1 << 20
	maxTTL           = 365 * 24 * time.Hour
)

// Operation is one entry of a JSON Patch on machines' metadata.
type Operation struct {
	// Op is add, replace, remove or, on steward's own route, reset.
	Op    string          `json:"op"`
	Path  string          `json:"path"`
	Value json.RawMessage `json:"value,omitempty"`
	// TTL is in seconds.
	TTL *float64 `json:"ttl,omitempty"`
}

var (
	escapePointer   = strings.NewReplacer("~", "~0", "/", "~1")
	unescapePointer = strings.NewReplacer("~1", "/", "~0", "~")
)

// MetadataPath is an operation's path. With no key it stands for all, which only reset takes.
func MetadataPath(machine, key string) string {
	return strings.TrimSuffix("/"+escapePointer.Replace(machine)+"/metadata/"+escapePointer.Replace(key), "/")
}

// edit is a valid operation.
type edit struct {
	machine, key string
	reset        bool
	value        record.OverrideValue
}

func (e edit) resetsAll() bool { return e.reset && e.key == "" }

// parsePatch checks every operation before any takes effect. ops lists those that the route takes.
func parsePatch(body []byte, ops []string) ([]edit, error) {
	var entries []json.RawMessage
	if err := json.Unmarshal(bytes.TrimPrefix(body, []byte("\ufeff")), &entries); err != nil || entries == nil {
		if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
			return nil, refuse(http.StatusBadRequest, "the body is not JSON: %v at byte %d", syntax, syntax.Offset)
		}
		return nil, refuse(http.StatusBadRequest, `the body must be an array, such as [{"op":"add","path":"/MACHINE/metadata/KEY","value":"VALUE"}]`)
	}
	edits := make([]edit, len(entries))
	for i, entry := range entries {
		var op Operation
		err := json.Unmarshal(entry, &op)
		if err != nil {
			err = errors.New(`it must be an object with the strings "op" and "path", and "ttl" must be a number`)
		} else {
			edits[i], err = op.edit(ops)
		}
		if err != nil {
			return nil, refuse(http.StatusBadRequest, "operation %d (%.20s %.200s): %v", i+1, op.Op, op.Path, err)
		}
	}
	return edits, nil
}

func (op Operation) edit(ops []string) (e edit, err error) {
	if !slices.Contains(ops, op.Op) {
		return e, fmt.Errorf("unknown op; use one of %s", strings.Join(ops, ", "))
	}
	e.reset = op.Op == "reset"
	parts := strings.Split(op.Path, "/")
	whole := len(parts) == 3 && e.reset
	if len(parts) != 4 && !whole || parts[0] != "" || parts[2] != "metadata" {
		return e, errors.New("the path must be /MACHINE/metadata/KEY, with ~1 for a slash in the key")
	}
	e.machine = unescapePointer.Replace(parts[1])
	if err := metadata.CheckMachineName(e.machine); err != nil || whole {
		return e, err
	}
	e.key = unescapePointer.Replace(parts[3])
	if e.key == "roles" {
		e.key = "role"
	}
	value := ""
	if op.Op == "add" || op.Op == "replace" {
		value, err = text(op.Value)
		if err != nil {
			return e, err
		}
		if e.key == "role" {
			value = metadata.NormalizeRoles(value)
		}
		e.value.Value = &value
	}
	if op.TTL != nil {
		if *op.TTL < 1 || *op.TTL > maxTTL.Seconds() || e.reset {
			return e, fmt.Errorf("ttl must be between 1 and %.0f seconds, and does not go with reset", maxTTL.Seconds())
		}
		e.value.TTL = time.Duration(*op.TTL * float64(time.Second))
	}
	return e, metadata.Check(e.key, value)
}

// text reads "bar" or {"value":"bar"}. A number or a boolean is text as typed.
func text(raw json.RawMessage) (value string, err error) {
	var wrapped struct{ Value json.RawMessage }
	if json.Unmarshal(raw, &wrapped) == nil {
		raw = wrapped.Value
	}
	switch {
	case len(raw) == 0 || bytes.ContainsAny(raw[:1], "n[{"):
		return "", errors.New(`the value must be a string, or {"value": STRING}`)
	case raw[0] == '"':
		err = json.Unmarshal(raw, &value)
		return value, err
	}
	return string(raw), nil
}

// wordPunctuation means nothing to a shell, and ends no statement in a configuration file.
const wordPunctuation = "._-,:/+@"

// refuseAllButWords is for the holder of a token. A template can put a value into a script or a configuration file
// as it is, so any other could make a host run what is not in Git.
func refuseAllButWords(edits []edit) error {
	isSyntax := func(r rune) bool {
		return !unicode.In(r, unicode.Letter, unicode.Digit) && !strings.ContainsRune(wordPunctuation, r)
	}
	for _, e := range edits {
		if e.value.Value != nil && strings.ContainsFunc(*e.value.Value, isSyntax) {
			return refuse(http.StatusForbidden, "with a token, the value of %q can have only letters, digits and any of %q, since a template may put it into a script; set it in Git, or on a host", e.key, wordPunctuation)
		}
	}
	return nil
}

// applyEdits returns the new overrides of the machines that the edits touch.
func applyEdits(state *record.State, edits []edit, self string, now time.Time) (map[string]record.Override, error) {
	next := map[string]record.Override{}
	names := map[string]string{}
	for i, e := range edits {
		if names[e.machine] == "" {
			resolved, err := resolveMachine(state, e.machine, self)
			if err != nil {
				return nil, err
			}
			names[e.machine] = resolved
		}
		name := names[e.machine]
		override, touched := next[name]
		if !touched {
			// To write one value over a record that cannot be read would drop the others, and so move units.
			if damage := state.Damage(record.OverrideKind.Of(name)); !damage.IsZero() && !e.resetsAll() {
				return nil, refuse(http.StatusConflict, "operation %d: %s", i+1, words.Sentence(damage))
			}
			override = record.Override{Values: map[string]record.OverrideValue{}, Touched: now}
			maps.Copy(override.Values, state.Overrides[name].Values)
			next[name] = override
		}
		switch {
		case !e.reset:
			e.value.Set = now
			override.Values[e.key] = e.value
		case e.resetsAll():
			clear(override.Values)
		default:
			delete(override.Values, e.key)
		}
		if len(next) > cluster.MaxPatchMachines {
			return nil, refuse(http.StatusRequestEntityTooLarge, "operation %d: one patch can change at most %d machines; split it", i+1, cluster.MaxPatchMachines)
		}
		if len(override.Values) > maxOverrideKeys {
			return nil, refuse(http.StatusRequestEntityTooLarge, "operation %d: %s would have more than %d runtime values; reset some", i+1, name, maxOverrideKeys)
		}
	}
	if encoded, _ := json.Marshal(next); len(encoded) > maxOverrideBytes {
		return nil, refuse(http.StatusRequestEntityTooLarge, "these machines' runtime values come to more than %d bytes; split the patch", maxOverrideBytes)
	}
	return next, nil
}
