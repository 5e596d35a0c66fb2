package manifest

import (
	"bytes"
	"cmp"
	"io/fs"
	"path"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"steward/manifest/diag"
	"steward/manifest/unitfile"
)

// shipment is an entry of Files= or Secrets=.
type shipment struct {
	diag.Position
	source string
	target string // the path on the machine, or the credential's name
	mode   fs.FileMode
	*asset // nil until it is read
}

// asset is a file that units ship. It is read once, however many do.
type asset struct {
	data   []byte
	digest string
	script *script // set for a template
}

// delivery is what Files= and Secrets= say. Instances whose options read the same share one.
type delivery struct {
	files, secrets []shipment
	loaded         bool
	digest         string // empty if it ships nothing
}

func (d *draft) readFile(word string) error {
	parts := strings.Split(word, ":")
	if len(parts) < 2 || len(parts) > 3 {
		return diag.Errorf("write SOURCE:DESTINATION or SOURCE:DESTINATION:MODE with no spaces, as in files/a.conf:/etc/a.conf", "invalid entry %q of Files=", word)
	}
	s := shipment{target: parts[1], mode: 0o644}
	if len(parts) == 3 {
		mode, err := strconv.ParseUint(parts[2], 8, 9)
		if s.mode = fs.FileMode(mode); err != nil || mode&0o400 == 0 {
			return diag.Errorf("write an octal mode from 0400 to 0777, such as 0644 or 0755", "invalid mode %q in Files=", parts[2])
		}
	}
	if err := checkDestination(s.target); err != nil {
		return err
	}
	return d.addShipment(&d.files, "Files", parts[0], s)
}

func (d *draft) addShipment(list *[]shipment, key, source string, s shipment) error {
	s.Position, s.source = d.reading, path.Clean(source)
	switch {
	case !fs.ValidPath(s.source) || s.source == "." || slices.Contains(strings.Split(s.source, "/"), ".git"):
		return diag.Errorf("write the path from the repository's top, as in "+strings.ToLower(key)+"/NAME", "the source %q in %s= is not within the repository", source, key)
	case len(*list) >= maxShipments:
		return diag.Errorf("", "%s= has more than %d entries", key, maxShipments)
	case d.name.Instance == unknownInstance && strings.Contains(source, unknownInstance):
		d.perInstance = &unitfile.Entry{Setting: unitfile.Setting{Key: key}, Position: d.reading}
	default:
		*list = append(*list, s)
	}
	return nil
}

// reserved lists the folders that no file may be shipped to, by what they are.
var reserved = []struct{ what, hint, folders string }{
	{"the kernel's", "write to it from the unit's commands", "/proc /sys /dev"},
	{"steward's own", "choose another folder", "/etc/steward /var/lib/steward /run/steward*"},
	{"a folder of systemd's units", "put units and drop-ins in units/", "/etc/systemd/system /etc/systemd/system.* /etc/systemd/user " +
		"/run/systemd /lib/systemd/system /usr/lib/systemd/system /usr/lib/systemd/user /usr/local/lib/systemd/system"},
}

func checkDestination(target string) error {
	switch {
	case !path.IsAbs(target):
		return diag.Errorf("start it with /", "the destination %q in Files= is not an absolute path", target)
	case strings.HasSuffix(target, "/"):
		return diag.Errorf("add the file's name", "the destination %q in Files= is a folder", target)
	case path.Clean(target) != target:
		return diag.Errorf(diag.Suggestion(path.Clean(target)), `the destination %q in Files= holds "//", "." or ".."`, target)
	case len(target) > maxPath || strings.Count(target, "/") > maxDepth || len(path.Base(target)) > maxFileName:
		return diag.Errorf("shorten it", "the destination %q in Files= passes the limit of %d bytes, %d folders or %d bytes in a name", target, maxPath, maxDepth, maxFileName)
	case strings.ContainsFunc(target, unicode.IsControl):
		return diag.Errorf("", "the destination %q in Files= holds a control character", target)
	}
	real := target
	if strings.HasPrefix(target, "/var/run/") { // a symlink to /run
		real = strings.TrimPrefix(target, "/var")
	}
	for _, r := range reserved {
		for folder := range strings.FieldsSeq(r.folders) {
			prefix, open := strings.CutSuffix(folder, "*")
			if rest, within := strings.CutPrefix(real, prefix); within && (open || rest == "" || rest[0] == '/') {
				return diag.Errorf(r.hint, "the destination %q in Files= is in %s, which is %s", target, folder, r.what)
			}
			if rest, above := strings.CutPrefix(prefix, real); above && rest[0] == '/' {
				return diag.Errorf("add the file's name", "the destination %q in Files= is a folder", target)
			}
		}
	}
	return nil
}

// deliver reads what the unit ships, and checks the options that act on its service.
func (l *loader) deliver(d *draft) {
	from := cmp.Or(d.origin, d)
	if !from.loaded {
		from.loaded = true
		l.loadFiles(from)
		l.loadSecrets(from)
		l.checkHealth(from)
		l.checkService(from)
		l.checkTemplates(from)
	}
	d.delivery, d.content.Shipped, d.content.Secrets = from.delivery, from.content.Shipped, from.content.Secrets
}

func (l *loader) loadFiles(d *draft) {
	d.files = l.fetchAll(d.files, l.loadFile, "two files go to %q")
	size := 0
	for _, s := range d.files {
		size += len(s.data)
		d.content.Shipped = append(d.content.Shipped, Shipped{s.source, s.target, s.mode, s.data, s.script != nil})
		d.digest = digest{}.text(d.digest).text("file").text(s.target).number(int64(s.mode)).text(s.asset.digest).sum()
	}
	if size > maxShippedSize {
		l.Errorf(d.Position("Files"), "install large files as a package or an image", "the unit's files have %d bytes together; the limit is %d MiB", size, maxShippedSize>>20)
	}
}

// fetchAll returns the entries that can be read, with their assets, by target and without repeats.
func (l *loader) fetchAll(list []shipment, load func(shipment) *asset, clash string) []shipment {
	var kept []shipment
	slices.SortStableFunc(list, func(a, b shipment) int { return strings.Compare(a.target, b.target) })
	for _, s := range list {
		if !l.spend(s.Position, 20) {
			break
		}
		switch s.asset = load(s); {
		case s.asset == nil:
		case kept == nil || kept[len(kept)-1].target != s.target:
			kept = append(kept, s)
		case kept[len(kept)-1].source != s.source || kept[len(kept)-1].mode != s.mode:
			l.Errorf(s.Position, "remove or rename one", clash+": %s and %s", s.target, kept[len(kept)-1].source, s.source)
		}
	}
	return kept
}

func (l *loader) loadFile(s shipment) *asset {
	if strings.HasPrefix(s.source, "secrets/") && path.Ext(s.source) == ".age" {
		l.Warnf(s.Position, "use Secrets= to have it decrypted", "Files= ships %q as it is, encrypted", s.source)
	}
	it, found := l.locate(s, "file")
	if !found {
		return nil
	}
	isTemplate, limit := path.Ext(s.source) == ".tmpl", int64(maxFileSize)
	if isTemplate {
		limit = maxTemplateSize
	}
	key := assetKey{it.real, isTemplate}
	if a, known := l.assets[key]; known {
		return a
	}
	l.assets[key] = nil
	data, ok := l.tree.read(it, limit)
	if !ok {
		return nil
	}
	if bytes.HasPrefix(data, []byte("version https://git-lfs.")) {
		l.Errorf(it.at(), "commit the file itself", "the file is a Git LFS pointer, which steward does not follow")
	}
	a := &asset{data: data, digest: digest{}.text(digest(data).sum()).flag(isTemplate).sum()}
	if isTemplate {
		if a.script = l.parseTemplate(it.real, data); a.script == nil {
			return nil
		}
	}
	l.assets[key] = a
	return a
}

type assetKey struct {
	real       string
	isTemplate bool
}

// locate finds the file that an entry names, and reports it if there is none.
func (l *loader) locate(s shipment, what string) (item, bool) {
	if it, known := l.located[s.source]; known {
		return it, true
	}
	if l.ErrorsFull() {
		return item{}, false
	}
	it, err := l.resolve(item{path: s.source, real: s.source})
	switch {
	case l.work > maxWork || err != nil && !l.spend(s.Position, 1000):
	case err != nil && !l.exists(s.source):
		l.Errorf(s.Position, l.nearestFile(s.source), "there is no %s %q", what, s.source)
	case !l.Check(s.Position, err):
	case slices.Contains(strings.Split(it.real, "/"), ".git"):
		l.Errorf(s.Position, "", "the %s %q leads out of the repository", what, s.source)
	case it.IsDir():
		l.Errorf(s.Position, "name each of its files", "%q is a folder", s.source)
	default:
		l.located[s.source] = it
		return it, true
	}
	return it, false
}

// nearestFile gives the hint for a source that is missing.
func (l *loader) nearestFile(source string) string {
	const fallback = "add it to Git; paths start at the repository's top"
	if !l.CanSuggest() {
		return fallback
	}
	if l.shippable == nil {
		l.shippable = []string{}
		// Only a hint is at stake, so the walk's own problems are dropped.
		quiet := &tree{Collector: &diag.Collector{}, fsys: l.fsys}
		for _, folder := range []string{"files", "secrets"} {
			if dir, ok := quiet.folder(item{path: folder, real: folder}); ok {
				quiet.walk(dir, 0, func(it item) { l.shippable = append(l.shippable, it.path) })
			}
		}
	}
	sameName := func(other string) bool {
		return path.Base(other) == path.Base(source) || strings.TrimSuffix(other, path.Ext(other)) == source
	}
	if i := slices.IndexFunc(l.shippable, sameName); i >= 0 {
		return l.DidYouMean(source, l.shippable, diag.Suggestion(l.shippable[i]))
	}
	return l.DidYouMean(source, l.shippable, fallback)
}
