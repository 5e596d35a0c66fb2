// Package manifest reads a steward repository.
//
// [Load] turns a tree of files into a valid [Repo], or lists every problem in it with file and line.
// [Repo.Machine] applies overlays to a host. [Repo.Render] alone defines what a machine gets for a unit, and
// its version, and [Diff] says what a change does to a copy. Equal trees give equal results on every machine.
//
// Reading a repository never leaves its tree, and ends within the limits that docs/repository.md states.
//
// # The packages beneath
//
//	diag               problems, with positions and hints
//	unitfile           systemd's names, kinds, syntax and directives
//	unitfile/verify    what systemd would refuse or ignore in values
//	quadlet            Podman's Quadlet files, and the outlines of their services
//	metadata           keys, layers, selectors and amounts
//	template           the .tmpl files that units ship
//	yamlnode           YAML as texts with positions
//	internal/tree      listing and reading files, ignore and symlinks
//	internal/catalog   finding unit files and drop-ins
//	internal/overlay   machines/ and roles/, and the settings that they share with presets
//	internal/assets    shipped files and secrets
//	internal/limit     the caps on a repository's totals
//	internal/digest    the encoding that hashes and versions are taken from
//
// What remains here gives steward's options their meaning, and relates units to each other.
//
// # The passes of Load
//
// A definition is a unit file with its drop-ins and presets; the instances of a template usually share one.
// That of a Quadlet file is turned into the outline of its service (quadlets.go), so no pass need know of Podman
// but for what containers.go has.
// A unitBuilder is one [Unit] under construction. The passes run in this order, each over all units before the
// next begins. An error stops none of them, so that one run reports all. Only a cap that is passed does.
//
//  1. readFiles (layout.go) reads steward.yaml, envs/, roles/, machines/, the folders of units and secrets/.
//     steward.yaml is first, since it has the globs to ignore, the policy for overlays and the folders of units.
//  2. makeUnits (instances.go) makes a builder for each plain unit, instance and global template, and reads
//     its options (options.go) from its definition (definition.go, presets.go). It ends with the instances that
//     OnFailure= and OnSuccess= ask for (handlers.go). From here on the set of units
//     is fixed and sorted, so names and globs can be looked up (lookup.go).
//  3. keepNamesakesApart (containers.go) adds to Conflicts. tieTriggers (triggers.go) pairs each timer, socket and path with its service. It sets Triggered, gives
//     the members of a group each other's constraints, Global, State and Failover, and adds them to MachineOf.
//  4. resolveRelations (relations.go) brings MachineOf, MachineOfAll, Conflicts and Replaces into their final
//     form, and checkPlacement reports options that exclude each other. Both need what pass 3 has shared.
//  5. inheritFailover (failover.go) follows the final MachineOf, and settles Stores (state.go), Failover and Replica.
//     Only then do settleUses (handlers.go) and readTies (ties.go, mounts.go) set Use, Brings, Ties, Rivals and
//     LooseLinks, so that none of these changes a hash. lintLinks (lint_links.go) warns of those that lead nowhere.
//  6. For each unit, readDependencies (dependencies.go) sets Needs, Pulls, restartsWith, Globs, BoundTo and Install
//     from MachineOf and Triggered. lintDefinition (lint.go) and defaultRollout (rollout.go) read Replica and Failover.
//     loadShipping (shipping.go) sets Shipped and Secrets, and gives each template a dry run (dryrun.go).
//     lintDefinition also verifies values (values.go); what systemd refuses is an objection (objections.go).
//  7. breakBindingCycles (dependencies.go) needs the BoundTo of all units, and checkPaths (paths.go) needs
//     the Shipped of all units with their final constraints. resolvePrerequisites (prerequisites.go) sets WaitFor,
//     and needs Use and Ties. settleRunOnce (jobs.go) needs that, and their Install.
//     lintRestartsOnDiscover (shipping.go) needs RunOnce.
//  8. matchRules (overlays.go) marks the units that overlays set something for, and finds the settings that
//     several roles give. checkMachines then reports the roles that disagree on a machine of machines/.
//  9. lintRoles and lintUnused (lint.go) warn of what no earlier pass has used.
//  10. If there is no error, finish (render.go) completes each unit's [Content] and computes its hashes,
//     and setTraits (traits.go) adds what rollouts must know of it.
//
// # Adding an option
//
//  1. Give it a field: in [Unit] if the planner needs it, in [Content] if the machine does.
//  2. Add it to the table in options.go, with a function that reads one word.
//  3. If it names or depends on other units, resolve it in pass 4 or 6. If a trigger and its service must
//     agree on it, add it to shareOptions. If a later pass edits it in place, clone it in copyOptions.
//  4. If it is in Content, add it to the hash in render.go, or to the version if it must restart a copy. Add it
//     only when it is set: the hashes of all other units must stay as they are.
//  5. Describe it in docs/units.md and examples/repo/schemas/common.json. Tests check both.
//
// Nothing more is needed for machines that are not upgraded yet: a new option is a feature by itself.
package manifest
