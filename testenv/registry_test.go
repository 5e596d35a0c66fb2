package testenv

import (
	"fmt"
	"io"
	"strings"
	"testing"
)

// startQuadlet writes Quadlet files in a host, by name, and starts a unit that Podman generates from them.
func startQuadlet(h *Host, unit string, files map[string]string) {
	h.env.t.Helper()
	for name, content := range files {
		h.WriteFile("/etc/containers/systemd/"+name, content, 0o644)
	}
	h.Must("systemctl", "daemon-reload")
	if _, err := h.Run("systemctl", "start", unit); err != nil {
		h.env.t.Fatalf("%v\n%s", err, h.Must("journalctl", "--lines=50"))
	}
}

// awaitPage waits until a host serves a text on port 8080.
func awaitPage(h *Host, want string) {
	h.env.t.Helper()
	h.env.Eventually(h.Name+" serves "+want, func() error {
		response, err := h.env.HTTPClient().Get("http://" + h.IP + ":8080/")
		if err != nil {
			return err
		}
		defer response.Body.Close()
		if got, _ := io.ReadAll(response.Body); string(got) != want {
			return fmt.Errorf("it serves %q", got)
		}
		return nil
	})
}

func TestPodmanRunsAContainerFromTheRegistry(t *testing.T) {
	NeedPodman(t)
	t.Parallel()
	env := New(t)
	h, registry := env.Boot("a"), env.Registry()
	image := env.Busybox()
	image.Files["/www/index.html"] = "one"
	image.Entrypoint = []string{"/bin/sh", "-c", "httpd -f -h /www"}
	reference := registry.Push("web:1", image)
	startQuadlet(h, "web.service", map[string]string{
		"web.container": "[Container]\nImage=" + reference + "\nPublishPort=8080:80\nRunInit=true\n[Install]\nWantedBy=multi-user.target\n",
	})
	awaitPage(h, "one")
	pid := h.Must("podman", "inspect", "--format={{.State.Pid}}", "systemd-web")
	if cgroup := h.Must("grep", "^0::", "/proc/"+pid+"/cgroup"); !strings.Contains(cgroup, "/web.service/") {
		t.Errorf("the container is outside its unit's cgroup: %s", cgroup)
	}

	registry.Stop()
	if _, err := h.Run("podman", "pull", "--retry=0", reference); err == nil {
		t.Error("the registry answers while stopped")
	}
	h.PowerOff()
	h.PowerOn()
	// Podman holds the port before it forwards it, and a connection made in between hangs.
	env.Await("the container has started", func() bool { return h.Active("web.service") })
	awaitPage(h, "one")
	registry.Start()
	h.Must("podman", "pull", reference)
}

func TestPodmanRunsAPodWithANetworkAndAVolume(t *testing.T) {
	NeedPodman(t)
	t.Parallel()
	env := New(t)
	h := env.Boot("a")
	container := "[Container]\nRunInit=true\nImage=" + env.Registry().Push("busybox:1", env.Busybox()) + "\n"
	startQuadlet(h, "web.service", map[string]string{
		"inner.network": "[Network]\n",
		"pages.volume":  "[Volume]\n",
		"site.pod":      "[Pod]\nPodName=site\nNetwork=inner.network\nPublishPort=8080:80\n",
		"web.container": container + "Pod=site.pod\nVolume=pages.volume:/www\nExec=/bin/sh -c 'httpd -f -h /www'\n",
	})
	volume := h.Must("podman", "volume", "inspect", "--format={{.Mountpoint}}", "systemd-pages")
	h.WriteFile(volume+"/index.html", "from the volume", 0o644)
	awaitPage(h, "from the volume")

	// Another container of the network finds the pod by its name.
	startQuadlet(h, "client.service", map[string]string{
		"client.container": container + "Network=inner.network\nVolume=/shared:/out\nExec=/bin/sh -c 'wget -O /out/page http://site/'\n[Service]\nType=oneshot\n",
	})
	if got := h.Must("cat", "/shared/page"); got != "from the volume" {
		t.Errorf("the other container got %q", got)
	}
}
