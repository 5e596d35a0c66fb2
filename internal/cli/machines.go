package cli

import (
	"cmp"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"steward/internal/view"
	"steward/manifest"
	"steward/manifest/metadata"
	"steward/manifest/unitfile"
)

func machinesCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "machines [NAME]", Short: "List the machines, or show where one's metadata comes from", Args: arguments(0, 1)}
	daemon := remoteFlag(cmd)
	format := formatFlag(cmd)
	cmd.ValidArgsFunction = byPosition(daemon.completeMachine)
	var f filter
	where := cmd.Flags().StringArray("where", nil, "list only the machines whose metadata matches, as in MachineMetadata=: `k=v`")
	cmd.Flags().BoolVar(&f.all, "all", false, "list everything, however long")
	keys := cmd.Flags().Bool("keys", false, "print the machines' public keys, as a list of recipients for secrets")
	cmd.MarkFlagsMutuallyExclusive("keys", "format")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		f.machine = optional(args, "")
		if f.machine != "" && !unitfile.IsGlob(f.machine) {
			detail, err := get[view.MachineDetail](cmd, daemon, "/v1/machines/"+url.PathEscape(f.machine))
			if err != nil {
				return err
			}
			if *keys {
				return printKeys(cmd, detail.Machine)
			}
			return show(cmd, format, detail, printMachine)
		}
		selector, err := metadata.ParseSelector(*where...)
		if err != nil {
			return fmt.Errorf("--where: %w", err)
		}
		list, err := get[view.MachineList](cmd, daemon, "/v1/machines")
		if err != nil {
			return err
		}
		list.Machines = slices.DeleteFunc(list.Machines, func(m view.Machine) bool { return !matches(f.machine, m.Name) || !selector.Match(m.Metadata) })
		if *keys {
			return printKeys(cmd, list.Machines...)
		}
		return show(cmd, format, list, f.printMachines)
	}
	return cmd
}

func (f filter) printMachines(p *printer, list view.MachineList) {
	printStale(p, list.Stale)
	p.line(plain, "machines  %s", tally(list.Machines, machineState))
	headings := []string{"MACHINE", "STATE", "IP", "UNITS", "RESERVED", "METADATA", ""}
	// Versions take room, and matter only while they differ.
	mixed := slices.ContainsFunc(list.Machines, func(m view.Machine) bool { return m.Version != list.Machines[0].Version })
	if mixed {
		headings = slices.Insert(headings, 2, "STEWARDD")
	}
	// So does trust.
	hasJoined := slices.ContainsFunc(list.Machines, func(m view.Machine) bool { return m.Trust == view.ByToken || m.Trust == view.Revoked })
	if hasJoined {
		headings = slices.Insert(headings, 2, "TRUST")
	}
	var wrong, well [][]cell
	for _, m := range list.Machines {
		row := machineRow(m)
		if mixed {
			row = slices.Insert(row, 2, cell{text: cmp.Or(m.Version, "-")})
		}
		if hasJoined {
			row = slices.Insert(row, 2, trustCell(m))
		}
		if m.Alive && m.State == manifest.Active && len(m.Sentences) == 0 {
			well = append(well, row)
		} else {
			wrong = append(wrong, row)
		}
	}
	rows, more := limit(f, append(wrong, well...))
	p.table(headings, rows)
	if more > 0 {
		p.gap()
		p.line(plain, "%d more; see them with --all, --where k=v or a glob for NAME", more)
	}
}

func machineRow(m view.Machine) []cell {
	var pairs []string
	for _, key := range slices.Sorted(maps.Keys(m.Metadata)) {
		if !metadata.IsFact(key) { // Facts would crowd out what people set.
			pairs = append(pairs, key+"="+m.Metadata[key])
		}
	}
	return []cell{
		{text: m.Name}, {machineState(m), m.Presence.Tone()}, {text: m.Metadata["ip"]}, {text: fmt.Sprint(m.Copies)},
		{text: load(m, false)}, {text: strings.Join(pairs, " ")}, {strings.Join(m.Sentences, "; "), warning},
	}
}

func trustCell(m view.Machine) cell {
	switch {
	case m.Trust == view.Revoked:
		return cell{string(m.Trust), bad}
	case m.Trust == view.ByToken:
		return cell{text: "token " + m.Token}
	case m.Server:
		return cell{text: "server"}
	}
	return cell{text: string(view.ByKey)}
}

func machineState(m view.Machine) string {
	if m.Alive && m.State != manifest.Active {
		return string(m.State)
	}
	return string(m.Presence)
}

// load gives "cpu=2/8 memory=1G/16G", for the resources in use or for all.
func load(m view.Machine, all bool) string {
	names := metadata.Resources{}
	maps.Copy(names, m.Used)
	if all {
		maps.Copy(names, m.Capacity)
	}
	var parts []string
	for _, name := range slices.Sorted(maps.Keys(names)) {
		parts = append(parts, fmt.Sprintf("%s=%s/%s", name, metadata.FormatAmount(name, m.Used[name]), metadata.FormatAmount(name, m.Capacity[name])))
	}
	return cmp.Or(strings.Join(parts, " "), "-")
}

func printMachine(p *printer, m view.MachineDetail) {
	printStale(p, m.Stale)
	if m.ID == "" {
		p.line(strong, "machine   %s", m.Name)
	} else {
		p.line(strong, "machine   %s (%s)", m.Name, m.ID)
	}
	state := fmt.Sprintf("%s, %s", m.Presence, m.State)
	if m.Server {
		state += ", server"
	}
	p.line(m.Presence.Tone(), "state     %s", state)
	switch m.Trust {
	case view.ByToken:
		p.line(plain, "trust     its own key, admitted by the token %s", m.Token)
	case view.Revoked:
		p.line(bad, "trust     revoked")
	case view.ByKey:
	}
	if m.Version != "" {
		p.line(plain, "stewardd  %s", m.Version)
	}
	p.line(plain, "reserved  %s", load(m.Machine, true))
	for _, problem := range m.Sentences {
		p.line(warning, "problem   %s", problem)
	}
	var rows [][]cell
	for _, origin := range m.Origins {
		var shadows []string
		for _, s := range origin.Shadows {
			shadows = append(shadows, fmt.Sprintf("%s (%s)", shown(s), cmp.Or(s.File, s.Layer)))
		}
		from := origin.File
		if i := slices.IndexFunc(m.Overrides, func(o view.Override) bool { return o.Key == origin.Key }); i >= 0 {
			from = "expires " + expiry(m.Overrides[i])
		}
		rows = append(rows, cells(origin.Key, shown(origin.Source), origin.Layer, from, strings.Join(shadows, ", ")))
	}
	p.table([]string{"KEY", "VALUE", "LAYER", "FROM", "SHADOWS"}, rows)
	p.table(copyTable(m.Units))
}

func shown(source metadata.Source) string {
	if source.Hidden {
		return "(unset)"
	}
	return cmp.Or(source.Value, `""`)
}

func expiry(o view.Override) string {
	if o.Expires.IsZero() {
		return "never"
	}
	return "in " + max(0, time.Until(o.Expires)).Round(time.Second).String()
}
