package manifest

import (
	"cmp"
	"encoding/hex"
	"fmt"
	"io/fs"
	"net/url"
	"path"
	"slices"
	"strings"

	"steward/manifest/diag"
	"steward/manifest/internal/assets"
	"steward/manifest/internal/strs"
	"steward/manifest/unitfile"
)

const (
	maxArtifacts = 64
	maxURL       = 4096
	artifactForm = "write Artifact=URL DESTINATION sha256=HEX [arch=NAME] [token=secrets/NAME.age], one a line"
)

var (
	archiveSuffixes = strings.Fields(".tar .tar.gz .tgz .tar.zst .tzst .tar.xz .txz .zip")
	// otherArchiveSuffixes would be taken for single files, which is never what is meant.
	otherArchiveSuffixes = strings.Fields(".tar.bz2 .tbz2 .tbz .tar.lz4 .tar.lz .tar.lzma .7z .rar")
	architectures        = strings.Fields("386 amd64 arm arm64 loong64 ppc64le riscv64 s390x")
	unameArchitectures   = map[string]string{"x86_64": "amd64", "x64": "amd64", "aarch64": "arm64", "i386": "386", "i686": "386", "armv7l": "arm", "armhf": "arm"}
	// systemFolders hold what any program may need.
	systemFolders = strs.Set("/ /bin /etc /lib /lib64 /run /sbin /tmp /usr /usr/bin /usr/lib /usr/lib64 /usr/local /usr/local/bin /usr/sbin /usr/share /var /var/lib /var/run")
)

// artifactLine is what one Artifact= says. Its Token has yet to be read from tokenSource, and its SHA256 may be empty.
type artifactLine struct {
	Artifact
	at          diag.Position
	tokenSource string
	// words are the line's, as they are written.
	words []string
}

func compareArtifactLines(a, b artifactLine) int {
	return cmp.Or(strings.Compare(a.Path, b.Path), strings.Compare(a.Arch, b.Arch))
}

func (b *unitBuilder) readArtifact(value string) error {
	line, err := parseArtifact(value)
	switch {
	case err != nil:
		return err
	case line.SHA256 == "":
		return diag.Errorf("run `stewardd pin`, which downloads it and writes sha256= here", "the artifact for %s has no digest", line.Path)
	case len(b.artifacts) >= maxArtifacts:
		return fmt.Errorf("the unit has more than %d artifacts", maxArtifacts)
	}
	line.at = b.optionAt
	b.artifacts = append(b.artifacts, line)
	return nil
}

// parseArtifact reads the value of an Artifact=. Its errors quote no word that may be a password or a token.
func parseArtifact(value string) (artifactLine, error) {
	words, _ := unitfile.Words(value)
	switch {
	case slices.ContainsFunc(words, unitfile.IsComment):
		return artifactLine{}, diag.Errorf("put the comment on a line of its own", "Artifact= is followed by a comment, which would be part of its value")
	case len(words) < 2 || strings.HasPrefix(words[1], "sha256=") || strings.HasPrefix(words[1], "token="):
		return artifactLine{}, diag.Errorf(artifactForm, "Artifact= needs a URL and then a destination")
	}
	line := artifactLine{words: words}
	line.URL = unitfile.Unquote(words[0])
	address, err := parseArtifactURL(line.URL)
	if err != nil {
		return line, err
	}
	if err := line.readDestination(unitfile.Unquote(words[1]), strings.ToLower(address.Path)); err != nil {
		return line, err
	}
	seen := map[string]bool{}
	for i, word := range words[2:] {
		key, text, assigns := strings.Cut(unitfile.Unquote(word), "=")
		switch {
		case !assigns:
			return line, diag.Errorf(artifactForm, "word %d of Artifact= is not KEY=VALUE", i+3)
		case seen[key]:
			return line, diag.Errorf(artifactForm, "Artifact= has %s= twice", key)
		}
		seen[key] = true
		if err := line.readParameter(key, text); err != nil {
			return line, err
		}
	}
	if line.tokenSource != "" && address.Scheme != "https" {
		return line, diag.Errorf("use https://", "over http://, the token of Artifact= would be sent in the clear")
	}
	return line, nil
}

func parseArtifactURL(text string) (*url.URL, error) {
	address, err := url.Parse(text)
	switch {
	case len(text) > maxURL:
		return nil, diag.Errorf("shorten it", "the URL in Artifact= has more than %d bytes", maxURL)
	case err != nil && strings.Contains(text, "%"):
		return nil, diag.Errorf("write it as a browser shows it; it takes no specifiers", "the URL in Artifact= is not valid")
	case err != nil || address.Scheme != "http" && address.Scheme != "https" || address.Hostname() == "":
		return nil, diag.Errorf(artifactForm, "Artifact= does not begin with a valid http:// or https:// URL")
	case address.User != nil:
		return nil, diag.Errorf("encrypt USER:PASSWORD with age, and name that file in token=", "the URL in Artifact= holds a user or a password")
	}
	return address, nil
}

// readDestination sets Path and Archive. name is the path of the URL, in lower case.
func (line *artifactLine) readDestination(written, name string) error {
	isNamed := func(suffix string) bool { return strings.HasSuffix(name, suffix) }
	line.Path = cmp.Or(strings.TrimSuffix(written, "/"), written)
	line.Archive = strings.HasSuffix(written, "/") || slices.ContainsFunc(archiveSuffixes, isNamed)
	switch {
	case slices.ContainsFunc(otherArchiveSuffixes, isNamed):
		return diag.Errorf("publish it as one of "+strings.Join(archiveSuffixes, " "), "steward cannot unpack %s", path.Base(name))
	case systemFolders[line.Path]:
		return diag.Errorf("give it a path of its own, such as /opt/NAME", "an artifact at %s would hide the host's folder from the unit", line.Path)
	case strings.Contains(written, "%"):
		return diag.Errorf("write a plain path: each copy sees its own version there", "the destination %q in Artifact= has a specifier", written)
	case !strs.MadeOf(written, "/._-+@"):
		return diag.Errorf(`use letters, digits and any of "/._-+@"`, "invalid destination %q in Artifact=", written)
	}
	return assets.CheckDestinationOf("Artifact", line.Path)
}

func (line *artifactLine) readParameter(key, text string) error {
	switch key {
	case "sha256":
		line.SHA256 = strings.ToLower(text)
		if sum, err := hex.DecodeString(text); text != "" && (err != nil || len(sum) != 32) {
			return diag.Errorf("write 64 hex digits, or remove it and run `stewardd pin`", "invalid digest %q in Artifact=", text)
		}
		return nil
	case "arch":
		line.Arch = text
		if meant := unameArchitectures[text]; meant != "" {
			return diag.Errorf(diag.Suggestion(meant), "invalid value %q of arch=", text)
		}
		return diag.CheckChoice("arch=", text, architectures...)
	case "token":
		line.tokenSource = path.Clean(text)
		if !fs.ValidPath(line.tokenSource) || !strings.HasSuffix(text, ".age") {
			return diag.Errorf("encrypt the token with age, and write token=secrets/NAME.age", "token= in Artifact= is not the path of an age file in the repository")
		}
		return nil
	}
	return diag.Errorf(diag.DidYouMean(key, []string{"sha256", "arch", "token"}, artifactForm), "unknown key %q in Artifact=", key)
}
