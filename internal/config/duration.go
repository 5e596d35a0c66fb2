package config

import (
	"errors"
	"time"

	"github.com/spf13/pflag"

	"steward/manifest/unitfile"
)

// ParseDuration reads a length of time as a unit file has it, such as 1min or 7d, or as Go prints it.
func ParseDuration(text string) (time.Duration, error) {
	if duration, ok := unitfile.ParseDuration(text); ok {
		return duration, nil
	}
	duration, err := time.ParseDuration(text)
	if err != nil {
		return 0, errNoDuration
	}
	return duration, nil
}

var errNoDuration = errors.New("write a number and a unit, as in 30s, 5min or 1d")

// DurationVar declares a flag that [ParseDuration] reads.
func DurationVar(flags *pflag.FlagSet, into *time.Duration, name string, byDefault time.Duration, usage string) {
	*into = byDefault
	flags.Var((*durationValue)(into), name, usage)
	if byDefault == 0 {
		flags.Lookup(name).DefValue = "" // The help would show it otherwise.
	}
}

type durationValue time.Duration

func (d *durationValue) Type() string   { return "duration" }
func (d *durationValue) String() string { return time.Duration(*d).String() }

func (d *durationValue) Set(text string) error {
	duration, err := ParseDuration(text)
	if err == nil {
		*d = durationValue(duration)
	}
	return err
}
