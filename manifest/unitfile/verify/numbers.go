package verify

import (
	"regexp"
	"strconv"
	"strings"

	"steward/manifest/internal/strs"
	"steward/manifest/unitfile"
)

var booleans = strs.Set("1 yes y true t on 0 no n false f off")

func checkBoolean(text string) *fault {
	if !booleans[strings.ToLower(text)] {
		return invalid("write yes or no", "it is no boolean")
	}
	return nil
}

func checkTimeSpan(text string) *fault {
	if !unitfile.IsTimeSpan(text) {
		return invalid("write one such as 30s, 5min or 1h 30min; the units are us, ms, s, min, h, d, w, month and y", "it is no time span")
	}
	return nil
}

// integer makes the check of a whole number within bounds.
func integer(least, most int64) func(string) *fault {
	return func(text string) *fault {
		if n, ok := parseInteger(text); !ok || n < least || n > most {
			return invalid("", "it is no whole number from %d to %d", least, most)
		}
		return nil
	}
}

func checkMode(text string) *fault {
	if mode, err := strconv.ParseUint(text, 8, 32); err != nil || mode > 0o7777 {
		return invalid("write one such as 0750", "it is no octal mode")
	}
	return nil
}

var (
	size       = regexp.MustCompile(`^(\s*\+?\d+(\.\d*)?\s*[EPTGMKB])*(\s*\+?\d+(\.\d*)?)?$`)
	sizeLike   = regexp.MustCompile(`(?i)^([\d.]+)\s*([EPTGMK])i?B?$`)
	percentage = regexp.MustCompile(`^\+?(\d+(?:\.\d\d?)?)%$|^\d+(\.\d)?‰$|^\d+‱$`)
)

func checkSize(text string) *fault {
	if text != "" && size.MatchString(text) {
		return nil
	}
	hint := "write one such as 512M or 2G"
	if parts := sizeLike.FindStringSubmatch(text); parts != nil {
		hint = "write " + parts[1] + strings.ToUpper(parts[2])
	}
	return invalid(hint, "it is no size")
}

// isShare reports whether text is a part of a whole, such as 50%.
func isShare(text string) bool {
	parts := percentage.FindStringSubmatch(text)
	if parts == nil {
		return false
	}
	percent, _ := strconv.ParseFloat(parts[1], 64) // The finer units give 0, and are not held to a bound.
	return percent <= 100
}

// checkMemory checks MemoryMax= or its like.
func checkMemory(text string) *fault {
	if text == "infinity" || isShare(text) {
		return nil
	}
	return checkSize(text)
}

func checkTasks(text string) *fault {
	if n, ok := parseInteger(text); ok && n > 0 || text == "infinity" || isShare(text) {
		return nil
	}
	return invalid("write a number, a percentage or infinity", "it is no limit")
}

func checkCPUQuota(text string) *fault {
	if !percentage.MatchString(text) || text == "0%" {
		return invalid("write 50% for half a processor, or 200% for two", "it is no percentage above 0")
	}
	return nil
}

// resourceLimit makes the check of LimitNOFILE= or its like, which has one bound, or a soft and a hard one.
func resourceLimit(checkBound func(string) *fault) func(string) *fault {
	return func(text string) *fault {
		for _, bound := range strings.SplitN(text, ":", 2) {
			if bound == "unlimited" {
				return invalid("write infinity", "it is no limit")
			}
			if f := checkBound(bound); f != nil && bound != "infinity" {
				return f
			}
		}
		return nil
	}
}

func checkCount(text string) *fault {
	if _, err := strconv.ParseUint(strings.TrimPrefix(text, "+"), 0, 64); err != nil {
		return invalid("write it in digits alone", "it is no whole number")
	}
	return nil
}

var signals = strs.Set(`HUP INT QUIT ILL TRAP ABRT BUS FPE KILL USR1 SEGV USR2 PIPE ALRM TERM STKFLT CHLD CONT STOP TSTP TTIN
	TTOU URG XCPU XFSZ VTALRM PROF WINCH IO PWR SYS`)

func checkSignal(text string) *fault {
	name := strings.TrimPrefix(text, "SIG")
	if n, ok := parseInteger(text); ok && n > 0 || signals[name] || strs.HasAnyPrefix(name, "RTMIN", "RTMAX") {
		return nil
	}
	return invalid("write one such as SIGTERM", "it is no signal")
}
