package notify

import (
	"regexp"
	"strings"

	"steward/internal/record"
)

// maxStem keeps a made-up name within the length of one that can be given.
const maxStem = 50

var notInName = regexp.MustCompile(`[^A-Za-z0-9_]+`)

// nameOf chooses the cluster's name. One that this machine is given replaces the stored one, so it need not be given to all.
// A made-up name ends in something random, since two clusters can follow the same source, and must not share a status.
func nameOf(given, stored record.ClusterName, source record.Source, random string) record.ClusterName {
	switch {
	case given != "":
		return given
	case stored != "":
		return stored
	}
	stem := notInName.ReplaceAllString(source.Env+" "+source.Path+" "+branchOf(source), "-")
	stem = strings.Trim(stem[:min(len(stem), maxStem)], "-")
	return record.ClusterName(strings.TrimPrefix(stem+"-"+strings.ToLower(random), "-"))
}

// branchOf is the branch's short name. It is empty for the remote's HEAD.
func branchOf(source record.Source) string {
	if source.Branch == "HEAD" {
		return ""
	}
	return strings.TrimPrefix(source.Branch, "refs/heads/")
}
