package quadlet

import (
	"regexp"
	"time"

	"steward/manifest/unitfile"
)

var plainName = regexp.MustCompile(`^\w([\w.-]|%i)*$`)

// HealthCheck returns a shell command that runs the container's HealthCmd=. Its value is empty if there is none,
// and if Podman acts on failures itself, since more runs would have it act sooner.
func (u Unit) HealthCheck() unitfile.Entry {
	e := u.withFlag("HealthCmd", "--health-cmd")
	isJob := u.Entries.Last("Service", "Type").Value == "oneshot"
	if !isOn(e) || u.actsOnFailedChecks() || u.value("GlobalArgs") != "" || isJob || !plainName.MatchString(u.Resource()) {
		return unitfile.Entry{}
	}
	e.Value = "podman healthcheck run " + u.Resource()
	return e
}

// actsOnFailedChecks reports whether Podman stops or restarts the container after some number of them.
func (u Unit) actsOnFailedChecks() bool {
	return isOn(u.withFlag("HealthOnFailure", "--health-on-failure")) || isOn(u.withFlag("HealthStartupRetries", "--health-startup-retries"))
}

func isOn(e unitfile.Entry) bool { return plain(e) != "" && plain(e) != "none" && plain(e) != "0" }

// HealthStartPeriod is how long the container may take to pass its HealthCmd=, if the unit says so.
func (u Unit) HealthStartPeriod() time.Duration {
	period, _ := time.ParseDuration(plain(u.withFlag("HealthStartPeriod", "--health-start-period"))) // Podman refuses what is no duration.
	return period
}
