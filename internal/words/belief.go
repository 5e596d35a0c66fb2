package words

import "steward/internal/record"

func init() {
	define(map[record.Code]string{
		record.ShutOut:     "it has been revoked",
		record.HasNotActed: "it has not acted on its latest assignment yet",
		record.UnvouchedMetadata: "it joined by token, and says that it had other metadata than the store now gives it; " +
			"it takes nothing new until `stewardd meta set` gives that again, or until `stewardd resume`",
	})
}
