package quadlet

import (
	"cmp"
	"slices"
	"strings"

	"steward/manifest/diag"
	"steward/manifest/unitfile"
)

// Lint reports what every Podman refuses in the unit, and what lets its version change without a commit.
// file is the position of the unit as a whole.
func (u Unit) Lint(c *diag.Collector, file diag.Position) {
	image, rootfs := u.last("Image"), u.last("Rootfs")
	switch {
	case image.Value != "" && rootfs.Value != "":
		c.Errorf(rootfs.Position, "remove one", "Image= and Rootfs= exclude each other")
	case image.Value != "":
		u.lintImage(c, image)
	case rootfs.Value == "" && (u.Kind() == unitfile.Container || u.Kind() == unitfile.Image):
		c.Errorf(cmp.Or(image.Position, file), "add a line such as Image=registry.example.com/app:1.0", "[%s] has no Image=", u.section())
	}
	if u.Kind() == unitfile.Container {
		u.lintContainer(c)
	}
	for _, key := range []string{"User", "DynamicUser"} {
		if e := u.Entries.Last("Service", key); e.Value != "" && (key == "User" && e.Value != "root" || u.Entries.IsTrue("Service", key)) {
			c.Warnf(e.Position, diag.DoubtfulValue, "put User= in [Container], for the user within the container",
				"Podman does not support %s= in [Service], and steward pulls images for root", key)
		}
	}
}

func (u Unit) lintImage(c *diag.Collector, e unitfile.Entry) {
	const pin = "name a release's tag, or a digest"
	if strings.ContainsAny(plain(e), " \t") {
		c.Errorf(e.Position, "give one name, and put a comment on a line of its own", "invalid image %q", e.Value)
		return
	}
	image, known := u.Image()
	switch {
	case slices.ContainsFunc(u.Uses(), func(use unitfile.Entry) bool { return use.Key == "Image" }):
	case !known && u.Service.Instance == "%i" && unitfile.UsesInstance(e.Value):
	case !known:
		c.Warnf(e.Position, diag.BypassesGit, "write the name out", "the image %q depends on the host, so it cannot be pulled before the old copy stops", e.Value)
	case hasMovingTag(image.Name):
		c.Warnf(e.Position, diag.BypassesGit, pin, "the image %q is the latest at the time of each machine's pull, so Git does not say what runs", e.Value)
	}
	if policy := u.pullPolicy(); u.Kind() == unitfile.Container && (policy.Value == "always" || policy.Value == "newer") {
		c.Warnf(policy.Position, diag.BypassesGit, "remove it, and "+pin, "with the pull policy %q, any restart can bring another image, with no commit and no rollout", policy.Value)
	}
}

func (u Unit) lintContainer(c *diag.Collector) {
	if e := u.last("AutoUpdate"); e.Value != "" && e.Value != "disabled" {
		c.Warnf(e.Position, diag.BypassesGit, "remove it, and release by changing Image=",
			"AutoUpdate= lets Podman restart every copy with another image, with no commit and no rollout")
	}
	if e := u.last("Pod"); e.Value != "" && unitfile.KindOf(plain(e)) != unitfile.Pod {
		c.Errorf(e.Position, "name its file, as in Pod="+plain(e)+".pod", "Pod= names no .pod file")
	}
	if u.value("ReloadCmd") != "" && u.value("ReloadSignal") != "" {
		c.Errorf(u.last("ReloadCmd").Position, "remove one", "ReloadCmd= and ReloadSignal= exclude each other")
	}
	for key, allowed := range map[string][]string{"Type": {"notify", "oneshot"}, "KillMode": {"mixed", "control-group"}} {
		if e := u.Entries.Last("Service", key); e.Value != "" && !slices.Contains(allowed, e.Value) {
			c.Errorf(e.Position, "remove it, or write "+strings.Join(allowed, " or "), "a container cannot have %s=%s", key, e.Value)
		}
	}
}

// ServesOnHost reports whether a port of the host's can lead to the container or pod.
func (u Unit) ServesOnHost() bool {
	isHost := func(e unitfile.Entry) bool { return plain(e) == "host" }
	sharesNetwork := u.value("Pod") != "" || slices.ContainsFunc(slices.Concat(u.list("Network"), u.flag("--network", "--net")), isHost)
	return sharesNetwork || len(u.list("PublishPort"))+len(u.flag("-p", "--publish")) > 0
}
