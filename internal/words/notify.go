package words

import "steward/internal/record"

func init() {
	define(map[record.Code]string{
		record.CannotSetStatus: "{machine} cannot set commit statuses at {value}: {cause}; the next attempt is at {until}",
		record.CannotNotify:    "{machine} cannot post to --notify-url: {cause}; the next attempt is at {until}",
		record.NoTeller:        "every machine that has {value} is absent ({names}), so nothing is posted there until one is back",

		record.PostSettingUnusable: "{value}: {detail}",
		record.PostNameUnknown:     "its host name cannot be resolved",
		record.PostTimedOut:        "it does not answer in time",
		record.PostUntrusted:       "its certificate is not trusted, is out of date or is another host's; --git-ca-file adds an authority",
		record.PostUnanswered:      "the connection failed{: value}",
		record.PostRedirected:      "it redirects (HTTP {count}) to another host or in circles, which is not followed; give the new address",
		record.PostLimited:         "it asks for fewer requests (HTTP {count})",
		record.PostFailed:          "it answers HTTP {count}",
		record.HookRefuses:         "it refuses the post (HTTP {count}); check the URL, and that the hook still exists",

		record.ForgeRefusesToken:  "the forge refuses the token (HTTP {count}); check that it is whole and has not expired",
		record.ForgeForbids:       "the token may not do that (HTTP {count}); it needs {value}",
		record.ForgeLacksRepo:     "the repository was not found (HTTP {count}); check --forge and --forge-url, and that the token may see it",
		record.ForgeLacksCommit:   "the repository there lacks commit {commit}; check that it is the one which --repo follows",
		record.ForgeRefusesStatus: "the forge refuses the status of commit {commit} (HTTP {count})",
		record.NoForge:            "the answer (HTTP {count}) is not that of a forge's API; check --forge and --forge-url",
	})
}
