package e2e

import (
	"strings"
	"testing"

	"filippo.io/age"

	"steward/testenv"
)

func TestPodmanImagesComeWithALoginAndAreNotTakenForGranted(t *testing.T) {
	testenv.NeedPodman(t)
	w := newWorld(t, nil)
	registry := w.Registry()
	one, two, three := w.pushSite(registry, "1"), w.pushSite(registry, "2"), w.pushSite(registry, "3")
	login := registry.RequireLogin("ci", "hunter2")
	downloads := w.FileServer()
	downloads.Publish("tool", []byte("downloaded"))
	key, _ := age.GenerateHybridIdentity()
	container := func(image string, lines ...string) string {
		lines = append(lines, "PodmanArgs=--authfile=%d/registry", "[X-Steward]", "Secrets=secrets/registry.age secrets/token.age",
			artifactLine(downloads.URL("tool"), "/opt/tool", []byte("downloaded")))
		return containerFile(image, idle, lines...)
	}
	w.repo.Push(files{
		"secrets/registry.age": encrypt(t, login, key.Recipient()), "secrets/token.age": encrypt(t, "s3cret", key.Recipient()),
		"units/web.container": container(one),
		// Only a start can tell this one's image.
		"units/late.container": container("${IMAGE}", "EnvironmentFile=%d/token", "[Service]", "Environment=IMAGE="+three, "EnvironmentFile=-/etc/late", "[Container]"),
	})
	a := w.Boot("a")
	a.WriteFile("/etc/steward/age.key", key.String()+"\n", 0o600)
	a.StartSteward("--repo", w.repo.URL, "--age-identity", "/etc/steward/age.key")
	w.joined(a)
	for _, name := range []string{"systemd-web", "systemd-late"} {
		if got := inContainer(a, name, "echo $(cat /opt/tool) $(ls /run/secrets)"); strings.TrimSpace(got) != "downloaded token" {
			t.Fatalf("%s has %q, want its artifact and its one secret", name, got)
		}
	}

	// The image of a rollback is pruned, so a revert has to pull it before anything stops.
	w.deploy(a, files{"units/web.container": container(two)})
	a.Must("podman", "image", "prune", "--all", "--force")
	registry.Stop()
	before := w.runs("web*")
	w.contains(w.fails(a, "wait", w.repo.Push(files{"units/web.container": container(one)})), "cannot pull the image "+one)
	w.undisturbed("web*", before)
}

func TestPodmanPullIsBrokenOffOnAFullDiskAndFreesUnusedImages(t *testing.T) {
	testenv.NeedPodman(t)
	w := newWorld(t, nil)
	registry := w.Registry()
	unused, used, next := w.pushSite(registry, "unused"), w.pushSite(registry, "used"), w.pushSite(registry, "next")
	w.repo.Push(files{"units/old.container": containerFile(unused, idle), "units/web.container": containerFile(used, idle)})
	a := w.Boot("a")
	a.Must("sh", "-c", "mkdir -p /var/lib/containers /var/tmp && mount -t tmpfs -o size=100m small /var/lib/containers")
	a.StartSteward("--repo", w.repo.URL)
	w.joined(a)
	before := w.runs("web*")
	w.deploy(a, files{"units/old.container": containerFile(unused, idle, "[X-Steward]", "State=inactive")})

	// The disk fills up while the pull waits for the registry.
	registry.Freeze()
	release := w.repo.Push(files{"units/web.container": containerFile(next, idle)})
	downloads := func() string {
		out, _ := a.Run("find", "/var/tmp", "/var/lib/steward/artifacts", "-name", "partial-*", "-o", "-name", "container_images_*")
		return out // find also fails for a folder that goes away as it looks.
	}
	w.Await("the pull has begun", func() bool {
		_, err := a.Run("pgrep", "-f", "podman image pull")
		return err == nil
	})
	a.Must("sh", "-c", "fallocate -l $(($(df --output=avail -B1 /var/lib/containers | tail -n1) - 1000000)) /var/lib/containers/filler")
	w.Await("the unused image is removed", func() bool { return !strings.Contains(a.Must("podman", "images"), "unused") })
	w.Await("the cause is told", func() bool { return strings.Contains(a.MustSteward("why", "web"), "the disk is too full") })
	w.Await("nothing is left of the pull", func() bool { return downloads() == "" })
	w.undisturbed("web*", before)

	registry.Thaw()
	a.Must("rm", "/var/lib/containers/filler")
	w.Await("the release is live", func() bool {
		_, err := a.Steward("wait", release)
		return err == nil
	})
}
