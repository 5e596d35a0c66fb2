package manifest

import (
	"io/fs"
	"os"
	"testing"

	"steward/manifest/metadata"
)

const benchUnit = `[Unit]
Description=Service NN
After=network-online.target db.service
Requires=db.service
[Service]
Environment=PORT=80 MODE=fast
ExecStartPre=/bin/mkdir -p /run/sNN
ExecStart=/usr/bin/server --name sNN
Restart=always
[X-Steward]
Role=web
MachineMetadata=disk=ssd memory>=4G
Resources=memory=512M cpu=0.5
Labels=team=shop
`

const benchRest = `-- units/db.service --
RUN
-- steward.yaml --
presets: [{labels: {team: shop}, set: {Service: {Nice: 5}}}]
-- roles/web.yaml --
units: {s0*: {Service: {MemoryMax: 1G}}}
`

var benchTemplates = benchRest + repeat(200, "-- units/sNN@.service --\n"+benchUnit+"Replicas=50\nConflicts=%p@*.service\n")

func onDisk(b *testing.B, text string) fs.FS {
	dir := b.TempDir()
	if err := os.CopyFS(dir, files(text)); err != nil {
		b.Fatal(err)
	}
	return os.DirFS(dir)
}

func BenchmarkLoad(b *testing.B) {
	for name, text := range map[string]string{
		"2000 files":      benchRest + repeat(2000, "-- units/sNN.service --\n"+benchUnit),
		"10000 instances": benchTemplates,
		"1000 machines":   benchRest + repeat(1000, "-- machines/mNN.yaml --\nroles: [web]\nmetadata: {zone: a, rack: rNN}\n"),
	} {
		b.Run(name, func(b *testing.B) {
			tree := onDisk(b, text)
			b.ReportAllocs()
			for b.Loop() {
				mustLoad(b, tree)
			}
		})
	}
}

func BenchmarkRender(b *testing.B) {
	repo := mustLoad(b, files(benchTemplates))
	m := Machine{Name: "m", Metadata: metadata.Metadata{"role": "web"}}
	for name, u := range map[string]*Unit{"plain": repo.Unit("s1@1.service"), "overlaid": repo.Unit("s0@1.service")} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				repo.Render(u, m)
			}
		})
	}
}
