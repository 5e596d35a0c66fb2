// Package mix generates a large, realistic repository for benchmarks.
package mix

import (
	"fmt"
	"testing/fstest"
)

// Repo has ten copies for each machine, of which there must be a multiple of 100: two globals,
// and teams that each run replicas with sidekicks, spread workers, a database and plain units.
func Repo(machines int) fstest.MapFS {
	files := fstest.MapFS{}
	write := func(path, format string, args ...any) {
		files[path] = &fstest.MapFile{Data: fmt.Appendf(nil, format, args...)}
	}
	unit := func(name, options string) {
		write("units/"+name, "[Unit]\nDescription=%s\n[Service]\nExecStart=/usr/bin/serve %%n\nRestart=always\n[X-Steward]\n%s\n", name, options)
	}
	roles := []string{"web", "web", "worker", "worker", "db"}
	for i := range machines {
		write(fmt.Sprintf("machines/m%05d.yaml", i), "roles: [%s]\nmetadata: {zone: z%d, disk: %s}\ncapacity: {memory: 32G, cpu: 16}\n",
			roles[i%5], i%3, []string{"ssd", "hdd"}[i%2])
	}
	unit("exporter.service", "Global=true\nResources=memory=64M")
	unit("logs.service", "Global=true\nResources=memory=128M cpu=0.1")
	for i := range machines / 10 { // 80 copies each
		team := fmt.Sprintf("t%04d", i)
		unit(team+"-web@.service", "Replicas=20\nRole=web\nConflicts=%p@*.service\nSpread=zone\nResources=memory=1G cpu=0.5")
		unit(team+"-announce@.service", "MachineOf="+team+"-web@%i.service\nResources=memory=32M")
		unit(team+"-worker@.service", "Replicas=24\nRole=worker\nSpread=zone\nResources=memory=2G cpu=1")
		unit(team+"-db@.service", "Instances=a b c\nRole=db\nMachineMetadata=disk=ssd\nConflicts=%p@*.service\nResources=memory=4G cpu=2")
		unit(team+"-pool@.service", "Replicas=3\nMachineOf="+team+"-db@*.service")
		for j := range 10 {
			unit(fmt.Sprintf("%s-job%d.service", team, j), fmt.Sprintf("Resources=memory=%dM", 100+10*j))
		}
	}
	return files
}
