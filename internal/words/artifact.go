package words

import "steward/internal/record"

func init() {
	define(map[record.Code]string{
		record.Downloading:           "fetching its artifact for {first}{: value}{; detail}",
		record.CannotGetArtifact:     "cannot get its artifact for {first}{: detail}",
		record.NoArtifactForArch:     "it has no artifact for {first} with arch={value}: add one, or keep the unit off such machines with MachineMetadata=arch!={value}",
		record.DestinationIsFolder:   "its artifact is one file, and the host has a folder at {first}: name a file as the destination, or remove the folder",
		record.DestinationIsFile:     "its artifact is an archive, and the host has a file at {first}: choose another destination, or remove the file",
		record.DestinationInUse:      "its artifact cannot go to {first} while {unit} has one at {value}, since one needs a file where the other needs a folder: choose another destination",
		record.CannotMakeDestination: "its artifact cannot be mounted at {first}: {value}; choose another destination",
		record.AwaitsArtifacts:       "waiting for its machine to fetch its artifacts",
		record.Pulling:               "pulling the image {first}{; detail}",
		record.CannotPull:            "cannot pull the image {first}{: detail}",
		record.NoPodman:              "needs Podman 4.4 or later, has none",
		record.PodmanRefuses:         "the machine's Podman refuses {first}{: detail}",
		record.CannotGenerate:        "cannot run Podman's generator{: detail}",
	})
}
