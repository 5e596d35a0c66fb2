package manifest

import (
	"strconv"
	"strings"

	"steward/manifest/diag"
	"steward/manifest/internal/strs"
	"steward/manifest/metadata"
	"steward/manifest/unitfile"
)

// These are fleet's words, which lack systemd's y and n.
var (
	trueWords  = strs.Set("true yes on 1 t")
	falseWords = strs.Set("false no off 0 f")
)

func isTrueWord(word string) bool { return trueWords[strings.ToLower(word)] }

func parseBool(key, word string) (bool, error) {
	if !isTrueWord(word) && !falseWords[strings.ToLower(word)] {
		return false, diag.Errorf("write true or false", "invalid value %q of %s=", word, key)
	}
	return isTrueWord(word), nil
}

func (b *unitBuilder) readGlobal(word string) (err error) {
	b.Global, err = parseBool("Global", word)
	b.notGlobal = !b.Global
	return err
}

func (b *unitBuilder) readTakeOver(word string) (err error) {
	b.TakeOver, err = parseBool("TakeOver", word)
	return err
}

func (b *unitBuilder) readState(word string) error {
	b.State = State(word)
	return diag.CheckChoice("State=", word, string(Launched), string(Loaded), string(Inactive))
}

func (b *unitBuilder) readFailover(word string) error {
	b.Failover = Failover(word)
	return diag.CheckChoice("Failover=", word, string(Immediate), string(Fenced), string(Manual))
}

func (b *unitBuilder) readMachineID(word string) error {
	b.MachineID = word
	return metadata.CheckMachineName(word)
}

func (b *unitBuilder) readSpread(word string) error {
	b.Spread = word
	return metadata.CheckKey(word)
}

func parsePort(word string) (port int, valid bool) {
	number, err := strconv.ParseUint(word, 10, 16)
	return int(number), err == nil && number != 0
}

func (b *unitBuilder) readPort(word string) error {
	port, valid := parsePort(word)
	if !valid {
		return diag.Errorf("write one number from 1 to 65535", "invalid value %q of Port=", word)
	}
	b.content.Port = port
	return nil
}

func (b *unitBuilder) readReplicas(word string) error {
	count, err := strconv.Atoi(word)
	if err != nil || count < 0 || count > maxReplicas {
		return diag.Errorf("write a whole number from 0 to "+strconv.Itoa(maxReplicas), "invalid value %q of Replicas=", word)
	}
	b.replicas = &count
	return nil
}

func (b *unitBuilder) readInstances(word string) error {
	for _, instance := range strs.SplitList(word) {
		if !unitfile.HasNameCharacters(instance) {
			return diag.Errorf(`use letters, digits and any of ":_.-\"`, "invalid instance name %q", instance)
		}
		b.instances = append(b.instances, instance)
	}
	return nil
}

func (b *unitBuilder) readRoles(word string) error {
	roles := strs.SplitList(word)
	if len(roles) == 0 {
		return metadata.CheckRole(word)
	}
	b.Roles = append(b.Roles, roles...)
	return metadata.Check(metadata.RoleKey, word)
}

func (b *unitBuilder) readResource(word string) error {
	name, text, assigns := strings.Cut(word, "=")
	if !assigns {
		return diag.Errorf("write name=amount with no spaces, such as memory=512M", "invalid resource %q", word)
	}
	if err := metadata.CheckKey(name); err != nil {
		return err
	}
	amount, err := metadata.ParseAmount(name, text)
	if b.Resources == nil {
		b.Resources = metadata.Resources{}
	}
	b.Resources[name] = amount
	return err
}

func (b *unitBuilder) readLabel(word string) error {
	key, value, assigns := strings.Cut(word, "=")
	if _, rest, _ := strings.Cut(value, ","); !assigns || strings.Contains(rest, "=") {
		return diag.Errorf("write key=value, and separate labels with spaces", "invalid label %q", word)
	}
	if b.Labels == nil {
		b.Labels = map[string]string{}
	}
	b.Labels[key] = value
	return metadata.Check(key, value)
}

func (b *unitBuilder) readReplaces(word string) error {
	if unitfile.IsGlob(word) {
		return diag.Errorf("name the unit", "Replaces= takes no glob, but has %q", word)
	}
	return addPattern(&b.Replaces, word)
}

func addCondition(s *metadata.Selector, word string) error {
	c, err := metadata.ParseCondition(word)
	if err == nil {
		*s = append(*s, c)
	}
	return err
}

func addPattern(list *[]string, word string) error {
	err := unitfile.CheckPattern(withAnyInstance(word))
	if err == nil {
		*list = append(*list, word)
	}
	return err
}
