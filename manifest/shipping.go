package manifest

import (
	"cmp"
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"steward/manifest/diag"
	"steward/manifest/internal/assets"
	"steward/manifest/internal/digest"
	"steward/manifest/template"
	"steward/manifest/unitfile"
)

const (
	// maxShippedEntries limits Files= and Secrets= each, and maxShippedSize the files of one unit together.
	maxShippedEntries = 256
	maxShippedSize    = 16 << 20
	maxSecretName     = 128
)

// shipping is what Files= and Secrets= say. Instances whose options read the same share its lists.
type shipping struct {
	files, secrets []shippedEntry
	// loaded is set once the entries have their assets, are sorted by target and have no repeats.
	loaded bool
	// shippedDigest covers all that the unit ships. It is empty if that is nothing.
	shippedDigest string
	// plainDigest is shippedDigest without the secrets.
	plainDigest string
}

// shippedEntry is an entry of Files= or Secrets=.
type shippedEntry struct {
	diag.Position
	source string
	// target is the path on the machine, or the credential's name.
	target string
	mode   fs.FileMode
	owner  string
	// hasMode says that the mode is written out, and toFolder that the destination ends in a slash.
	hasMode, toFolder bool
	asset             *assets.Asset
}

func (b *unitBuilder) readFile(word string) error {
	parts := strings.SplitN(word, ":", 4)
	if len(parts) < 2 {
		return diag.Errorf("write SOURCE:DESTINATION[:MODE[:USER[:GROUP]]] with no spaces, as in files/a.conf:/etc/a.conf", "invalid entry %q of Files=", word)
	}
	e := shippedEntry{target: parts[1], mode: 0o644}
	if len(parts) == 3 || len(parts) == 4 && parts[2] != "" {
		mode, err := strconv.ParseUint(parts[2], 8, 9)
		if err != nil || mode&0o400 == 0 {
			return diag.Errorf("write an octal mode from 0400 to 0777, such as 0644 or 0755; an owner comes after it, as in :0640:app", "invalid mode %q in Files=", parts[2])
		}
		e.mode, e.hasMode = fs.FileMode(mode), true
	}
	if len(parts) == 4 {
		e.owner = parts[3]
		if !ownerSyntax.MatchString(withAnyInstance(e.owner)) {
			return diag.Errorf("write USER, USER:GROUP or :GROUP, each a name or a number", "invalid owner %q in Files=", e.owner)
		}
	}
	if folder, cut := strings.CutSuffix(e.target, "/"); cut && folder != "" {
		e.target, e.toFolder = folder, true
	}
	// A folder may go to one such as /etc, where no file may. What the source is shows once it is read.
	if err := assets.CheckDestination(e.target); err != nil && assets.CheckDestination(e.target+"/file") != nil {
		return err
	}
	return b.addShipped(&b.files, "Files", parts[0], e)
}

const accountSyntax = `([A-Za-z_][\w.@-]{0,63}|\d{1,9})`

var ownerSyntax = regexp.MustCompile(`^(` + accountSyntax + `|` + accountSyntax + `?:` + accountSyntax + `)$`)

// CheckSecretName says why a name cannot be that of a credential.
func CheckSecretName(name string) error {
	return diag.CheckName("secret name", name, "._-@", maxSecretName)
}

// readSecret does not quote a word with ":" or "=", which may be a secret's name and its value.
func (b *unitBuilder) readSecret(word string) error {
	if strings.ContainsAny(word, ":=") {
		return diag.Errorf("write only the file's path; secrets/token.age becomes the credential token", "an entry of Secrets= is not a path")
	}
	name := strings.TrimSuffix(path.Base(word), ".age")
	if err := CheckSecretName(withAnyInstance(name)); err != nil {
		return err
	}
	return b.addShipped(&b.secrets, "Secrets", word, shippedEntry{target: name})
}

// addShipped completes an entry of the option called key with its source, and adds it to list.
func (b *unitBuilder) addShipped(list *[]shippedEntry, key, source string, e shippedEntry) error {
	e.Position = b.optionAt
	e.source = path.Clean(source)
	switch {
	case !fs.ValidPath(e.source) || e.source == "." || slices.Contains(strings.Split(e.source, "/"), ".git"):
		return diag.Errorf("write the path from the repository's top, as in "+strings.ToLower(key)+"/NAME", "the source %q in %s= is not within the repository", source, key)
	case len(*list) >= maxShippedEntries:
		return fmt.Errorf("%s= has more than %d entries", key, maxShippedEntries)
	case b.isTemplate() && strings.Contains(source, unknownInstance):
		b.needsInstance = &unitfile.Entry{Setting: unitfile.Setting{Key: key}, Position: b.optionAt}
	default:
		*list = append(*list, e)
	}
	return nil
}

// loadShipping reads what the unit ships, and checks the options that act on its machine.
// It does so once for all instances that have copied their options from one.
func (l *loader) loadShipping(b *unitBuilder) {
	from := cmp.Or(b.copiedFrom, b)
	if !from.loaded {
		from.loaded = true
		l.loadFiles(from)
		l.loadSecrets(from)
		l.loadArtifacts(from)
		l.checkHealth(from)
		l.checkServiceOptions(from)
		l.warnOfStaleMounts(from)
		l.checkTemplates(from)
	}
	b.shipping = from.shipping
	b.content.Artifacts = from.content.Artifacts
	b.content.Shipped = from.content.Shipped
	b.content.Secrets = from.content.Secrets
	b.content.Env = from.content.Env
}

func (l *loader) loadFiles(b *unitBuilder) {
	b.files = l.loadAssets(l.withFoldersListed(b.files), l.assets.File, "two files go to %q: %s and %s")
	size := 0
	for _, e := range b.files {
		l.objections.Check(e.Position, assets.CheckNotVital(e.target))
		size += len(e.asset.Data)
		b.content.Shipped = append(b.content.Shipped, Shipped{Source: e.source, Path: e.target, Mode: e.mode, Owner: e.owner, Data: e.asset.Data, Template: e.asset.Template != nil})
		b.shippedDigest = digest.Fields{}.Text(b.shippedDigest).Text("file").Text(e.target).Number(int64(e.mode)).Text(e.asset.Digest).Sum()
		if e.owner != "" {
			b.shippedDigest = digest.Fields{}.Text(b.shippedDigest).Text("owner").Text(e.owner).Sum()
		}
		if t := e.asset.Template; t != nil {
			l.noteUses(b, t.Uses())
		}
	}
	if b.content.Env != "" {
		b.shippedDigest = digest.Fields{}.Text(b.shippedDigest).Text("env").Text(b.content.Env).Sum()
	}
	if size > maxShippedSize {
		l.Errorf(b.Position("Files"), "install large files as a package or an image", "the unit's files have %d bytes together; the limit is %d MiB", size, maxShippedSize>>20)
	}
}

// noteUses gives a unit the environment if a template reads it, and notes what that needs of a release.
func (l *loader) noteUses(b *unitBuilder, uses template.Uses) {
	if uses.Roles {
		l.syntaxUsed[TemplateRoles] = true
	}
	if uses.Env {
		l.syntaxUsed[TemplateEnv] = true
		b.content.Env = l.env
	}
}

func (l *loader) loadSecrets(b *unitBuilder) {
	b.secrets = l.loadAssets(b.secrets, l.assets.Secret, "two secrets are called %q: %s and %s")
	size := 0
	b.plainDigest = b.shippedDigest
	for _, e := range b.secrets {
		size += len(e.asset.Data)
		b.content.Secrets = append(b.content.Secrets, Secret{Name: e.target, Source: e.source, Ciphertext: e.asset.Data})
		b.shippedDigest = digest.Fields{}.Text(b.shippedDigest).Text("secret").Text(e.target).Text(e.asset.Digest).Sum()
	}
	if size > assets.MaxSecretsSize {
		l.Errorf(b.Position("Secrets"), "systemd takes no more", "the unit's secrets have %d bytes together; the limit is %d MiB", size, assets.MaxSecretsSize>>20)
	}
}

// loadAssets returns the entries that can be read, with their assets, by target and without repeats.
// sameTarget is the format of the error for two entries that differ and have one target.
func (l *loader) loadAssets(entries []shippedEntry, load func(diag.Position, string) *assets.Asset, sameTarget string) []shippedEntry {
	var kept []shippedEntry
	slices.SortStableFunc(entries, func(a, b shippedEntry) int { return strings.Compare(a.target, b.target) })
	for _, e := range entries {
		e.asset = load(e.Position, e.source)
		if e.asset == nil {
			continue
		}
		if len(kept) == 0 || kept[len(kept)-1].target != e.target {
			kept = append(kept, e)
		} else if last := kept[len(kept)-1]; last.source != e.source || last.mode != e.mode || last.owner != e.owner {
			l.Errorf(e.Position, "remove or rename one", sameTarget, e.target, last.source, e.source)
		}
	}
	return kept
}

// checkServiceOptions reports options that the unit cannot act on.
func (l *loader) checkServiceOptions(b *unitBuilder) {
	c := &b.content
	if b.name.Kind != unitfile.Service {
		const hint = "put it in the service that uses it"
		if c.Port != 0 {
			l.Errorf(b.Position("Port"), hint, "Port= needs a service, not a %s unit", b.name.Kind)
		}
		if len(c.Secrets) > 0 {
			l.Errorf(b.Position("Secrets"), hint, "Secrets= needs a service, not a %s unit", b.name.Kind)
		}
	}
	if c.OnChange == Reload && !b.definition.canReload {
		l.Errorf(b.Position("OnChange"), "add ExecReload= to a service, or use OnChange=restart", "OnChange=reload needs a unit that can be reloaded")
	}
	if c.Discover != nil && b.State != Inactive {
		l.checkDiscover(b)
	}
	if t := b.connectionTemplate; t != nil {
		t.definition.once(connectionOptionsCheck, func() { l.checkConnectionOptions(t.definition) })
	}
}

// lintRestartsOnDiscover warns of units that new addresses would take out of service. Several copies restart in
// turn, so that some always serve, and a job that runs once does not run again for addresses.
func (l *loader) lintRestartsOnDiscover() {
	for _, b := range l.units {
		hasOneCopy := !b.Global && !b.Replica
		restarts := b.startsByItself() && !b.RunOnce && b.content.OnChange == "" && !b.definition.canReload
		if b.content.Discover != nil && hasOneCopy && restarts {
			l.Warnf(b.Position("Discover"), diag.RestartsOnDiscover, "add ExecReload=",
				"the unit cannot be reloaded, so its only copy is restarted whenever its addresses change")
		}
	}
}

func (l *loader) checkDiscover(b *unitBuilder) {
	at := b.Position("Discover")
	for _, pattern := range b.content.Discover {
		pattern = withoutUnknownInstance(pattern)
		if l.find(pattern) == nil && len(l.matches(at, pattern)) == 0 {
			l.warnOfUnknownUnit(at, pattern, "Discover= names %q, which matches no unit")
		}
	}
}
