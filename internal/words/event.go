package words

import (
	"context"
	"log/slog"

	"steward/internal/record"
)

// logLine is how a kind of event appears in the log.
type logLine struct {
	level   slog.Level
	message string
}

var logLines = map[record.EventKind]logLine{
	record.MachineLost:      {slog.LevelWarn, "machine lost"},
	record.MassLossNoticed:  {slog.LevelWarn, "machines vanished together, which is more likely the network; replacing nothing of theirs for now"},
	record.MachineForgotten: {slog.LevelInfo, "machine forgotten"},
	record.MachineTroubled:  {slog.LevelError, "machine takes nothing new"},
	record.RecordUnreadable: {slog.LevelError, "cannot read a record"},
	record.RecoveryBegun:    {slog.LevelWarn, "the store was wiped or restored; adopting what runs, stopping nothing and starting no one-copy unit until `stewardd resume`"},
	record.FetchBroke:       {slog.LevelError, "cannot fetch; everything keeps running"},
	record.FetchRecovered:   {slog.LevelInfo, "fetching works again"},
	record.CommitAccepted:   {slog.LevelInfo, "commit accepted"},
	record.CommitRejected:   {slog.LevelError, "commit rejected"},
	record.CommitHeld:       {slog.LevelError, "commit held"},
	record.UnitUnplaced:     {slog.LevelWarn, "unit unplaced"},
	record.UnitMoving:       {slog.LevelInfo, "moving unit"},
	record.RolloutBegun:     {slog.LevelInfo, "rollout begun"},
	record.RolloutProven:    {slog.LevelInfo, "rollout proven"},
	record.RolloutStopped:   {slog.LevelInfo, "rollout awaits promotion"},
	record.RolloutPromoted:  {slog.LevelInfo, "rollout promoted"},
	record.RolloutHalted:    {slog.LevelError, "rollout halted"},
	record.RolloutFinished:  {slog.LevelInfo, "rollout finished"},
	record.RunningFromDisk:  {slog.LevelWarn, "running the saved assignment"},
	record.TemplateBroke:    {slog.LevelError, "keeping the unit and its files as they are"},
}

// Log writes one line for each event.
func Log(log *slog.Logger, events []record.Event) {
	for _, e := range events {
		var attrs []slog.Attr
		for _, attr := range []slog.Attr{
			slog.String("unit", e.Unit), slog.String("machine", e.Machine), slog.String("from", e.From), slog.String("to", e.To),
			slog.String("commit", Short(e.Commit)), slog.String("subject", e.Subject), slog.String("reason", Sentence(e.Reason)),
		} {
			if attr.Value.String() != "" {
				attrs = append(attrs, attr)
			}
		}
		line := logLines[e.Kind]
		log.LogAttrs(context.Background(), line.level, line.message, attrs...)
	}
}
