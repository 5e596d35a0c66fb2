package artifact

import (
	"os"
	"testing"

	"steward/internal/record"
	"steward/manifest"
)

// A reason of any other kind would be taken for a download that is under way, and a rollout would wait for ever.
func TestWhatIsInTheWayOfAMountFailsTheArtifact(t *testing.T) {
	dir := t.TempDir()
	must(0, os.WriteFile(dir+"/file", nil, 0o644))
	for want, a := range map[record.Code]manifest.Artifact{
		"":                           {Path: dir + "/new/app"},
		record.DestinationIsFolder:   {Path: dir},
		record.DestinationIsFile:     {Path: dir + "/file", Archive: true},
		record.CannotMakeDestination: {Path: dir + "/file/app"},
	} {
		if got := CheckMountPoint(a); got.Code != want || got.LacksArtifact() != (want != "") {
			t.Errorf("%v gives %v, want %q", a, got, want)
		}
	}
}

func TestAFileAndAFolderClash(t *testing.T) {
	file := manifest.Artifact{Path: "/opt/app"}
	for other, want := range map[manifest.Artifact]bool{
		{Path: "/opt/app"}:                 false,
		{Path: "/opt/apps", Archive: true}: false,
		{Path: "/opt", Archive: true}:      false,
		{Path: "/opt/app", Archive: true}:  true,
		{Path: "/opt/app/run"}:             true,
	} {
		if Clash(file, other) != want || Clash(other, file) != want {
			t.Errorf("for %v, want %t", other, want)
		}
	}
}
