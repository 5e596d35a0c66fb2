package record

// Why an audience is not told.
const (
	// CannotSetStatus has the Machine that has tried, the repository's API in Value, the next attempt in Until, and a cause.
	CannotSetStatus Code = "cannot-set-status"
	// CannotNotify is the same for the hook, whose address is never given.
	CannotNotify Code = "cannot-notify"
	// NoTeller has a setting in Value, and in Names the machines that have it, which are all absent.
	NoTeller Code = "no-teller"
)

// Why a post has failed. Those that come of an answer have its HTTP status in Count. None quotes an answer.
const (
	// PostSettingUnusable has the setting in Value, and what is wrong with it in Detail.
	PostSettingUnusable Code = "post-setting-unusable"
	PostNameUnknown     Code = "post-name-unknown"
	PostTimedOut        Code = "post-timed-out"
	PostUntrusted       Code = "post-untrusted"
	// PostUnanswered may have the system's error in Value.
	PostUnanswered Code = "post-unanswered"
	PostRedirected Code = "post-redirected"
	PostLimited    Code = "post-limited"
	PostFailed     Code = "post-failed"
	HookRefuses    Code = "hook-refuses"

	ForgeRefusesToken Code = "forge-refuses-token"
	// ForgeForbids has the right that a token needs in Value.
	ForgeForbids   Code = "forge-forbids"
	ForgeLacksRepo Code = "forge-lacks-repo"
	// ForgeLacksCommit and ForgeRefusesStatus have the Commit.
	ForgeLacksCommit   Code = "forge-lacks-commit"
	ForgeRefusesStatus Code = "forge-refuses-status"
	// NoForge says that the answer was not one of a forge's API.
	NoForge Code = "no-forge"
)
