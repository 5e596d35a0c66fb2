package words

import "steward/internal/record"

func init() {
	define(map[record.Code]string{
		record.MovesAtResume:    "the store was wiped or restored, so it stays on {machine} until `stewardd resume`",
		record.ResumeWouldStop:  "resuming would stop {sample}; `stewardd plan --live` says where and why",
		record.ResumeWouldMove:  "resuming would move {sample}",
		record.ResumeWouldSet:   "{sample} would get {value}{, cause}",
		record.ResumeWouldUnset: "{sample} would lose {value}",
		record.RunsWith:         "in place of {value}",
		record.SetAgainFirst:    "to keep a value that the store has lost, give it again with `stewardd meta set` before you resume",
		record.MoreAtResume:     "and {count} more changes of metadata",
	})
}
