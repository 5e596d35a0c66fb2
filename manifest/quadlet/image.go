package quadlet

import (
	"cmp"
	"path"
	"strings"

	"steward/manifest/unitfile"
)

// Image says how a host comes by a container image.
type Image struct {
	// Name is what Podman calls it once it is there, and From what is pulled. From is empty if nothing may be.
	Name string `json:"name"`
	From string `json:"from,omitempty"`
	// GlobalArgs go before podman's command, and Args after "pull". Env has variables as NAME=value.
	GlobalArgs []string `json:"globalArgs,omitempty"`
	Args       []string `json:"args,omitempty"`
	Env        []string `json:"env,omitempty"`
	// Credential names the unit's secret that is the registry's auth file, if it has one.
	Credential string `json:"credential,omitempty"`
}

// pullOptions gives the key of [Image] for each option that "podman run" shares with "podman pull".
var pullOptions = []struct{ key, flag string }{
	{"Arch", "--arch"}, {"AuthFile", "--authfile"}, {"CertDir", "--cert-dir"}, {"Creds", "--creds"}, {"DecryptionKey", "--decryption-key"},
	{"OS", "--os"}, {"", "--platform"}, {"TLSVerify", "--tls-verify"}, {"Variant", "--variant"},
}

// Image returns the image that the unit names itself. It reports false if there is none, or if only a start can tell which it is.
func (u Unit) Image() (Image, bool) {
	from := u.withVariables(u.expand(u.value("Image")))
	if from == "" || u.Peer(u.value("Image")).Service != "" || strings.ContainsAny(from, "%$") {
		return Image{}, false
	}
	image := Image{Name: from, From: from}
	if u.Kind() == unitfile.Image {
		image.Name = cmp.Or(u.expand(u.value("ImageTag")), from)
	}
	if u.pullPolicy().Value == "never" {
		image.From = ""
	}
	for _, e := range u.list("ContainersConfModule") {
		image.GlobalArgs = append(image.GlobalArgs, "--module="+u.argument(plain(e)))
	}
	for _, e := range words(u.list("GlobalArgs")) {
		image.GlobalArgs = append(image.GlobalArgs, u.argument(e.Value))
	}
	u.addAccess(&image)
	return image, true
}

// addAccess adds what says how the registry is reached.
func (u Unit) addAccess(image *Image) {
	for _, e := range u.variables() {
		name, value, _ := strings.Cut(e.Value, "=")
		switch {
		case name == "REGISTRY_AUTH_FILE" && credentialIn(value) != "":
			image.Credential = credentialIn(value)
		case name == "REGISTRY_AUTH_FILE", strings.HasPrefix(name, "CONTAINERS_"), strings.HasSuffix(strings.ToUpper(name), "_PROXY"):
			image.Env = append(image.Env, u.argument(e.Value))
		}
	}
	for _, option := range pullOptions {
		switch e := u.withFlag(option.key, option.flag); {
		case e.Value == "":
		case option.flag == "--authfile" && credentialIn(plain(e)) != "":
			image.Credential = credentialIn(plain(e))
		case e.Key == "TLSVerify" && !u.Entries.IsTrue(e.Section, e.Key):
			image.Args = append(image.Args, option.flag+"=false")
		case e.Key != "TLSVerify":
			image.Args = append(image.Args, option.flag+"="+u.argument(plain(e)))
		}
	}
}

// credentialIn returns the name of the credential that a path leads to, or "".
func credentialIn(p string) string {
	if dir, name := path.Split(p); dir == "%d/" || dir == "${CREDENTIALS_DIRECTORY}/" {
		return name
	}
	return ""
}

func (u Unit) pullPolicy() unitfile.Entry {
	if u.Kind() == unitfile.Image {
		return u.last("Policy")
	}
	return u.withFlag("Pull", "--pull")
}

// variables lists those of the service, which are podman's own and not the container's.
func (u Unit) variables() unitfile.Entries { return words(u.Entries.List("Service", "Environment")) }

// withVariables fills in the service's variables, as systemd does in a command, unless a file could set them too.
func (u Unit) withVariables(text string) string {
	if !strings.Contains(text, "$") || len(u.Entries.List("Service", "EnvironmentFile")) > 0 {
		return text
	}
	var replacements []string
	for _, e := range u.variables() {
		name, value, _ := strings.Cut(e.Value, "=")
		replacements = append([]string{"${" + name + "}", u.expand(value)}, replacements...) // The last assignment wins.
	}
	return strings.NewReplacer(replacements...).Replace(text)
}

// argument returns a word of a command as podman gets it.
func (u Unit) argument(word string) string {
	return u.withVariables(u.expand(folderSpecifiers.Replace(word)))
}

// hasMovingTag reports whether an image's name has the tag that registries move with each release, or no tag.
func hasMovingTag(name string) bool {
	_, tag, _ := strings.Cut(path.Base(name), ":")
	isFromFile := strings.Contains(name, ":/") && !strings.HasPrefix(name, "docker://")
	return !strings.Contains(name, "@") && !isFromFile && (tag == "" || tag == "latest")
}
