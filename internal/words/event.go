package words

import (
	"cmp"
	"context"
	"log/slog"
	"strings"

	"steward/internal/record"
)

// logLine is how a kind of event appears in the log. What follows a semicolon is left out elsewhere.
type logLine struct {
	level   slog.Level
	message string
}

var logLines = map[record.EventKind]logLine{
	record.MachineLost:      {slog.LevelWarn, "machine lost"},
	record.MassLossNoticed:  {slog.LevelWarn, "machines vanished together; that is more likely the network, so replacing nothing of theirs for now"},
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
	record.RolloutUndone:    {slog.LevelError, "rollout rolled back"},
	record.RolloutFinished:  {slog.LevelInfo, "rollout finished"},
	record.RunningFromDisk:  {slog.LevelWarn, "running the saved assignment"},
	record.TemplateBroke:    {slog.LevelError, "keeping the unit and its files as they are"},

	record.LeaderElected:  {slog.LevelInfo, "leader elected"},
	record.MachineJoined:  {slog.LevelInfo, "machine joined"},
	record.MachineStopped: {slog.LevelInfo, "stewardd stopped"},
	record.MachineLeft:    {slog.LevelInfo, "machine shut down"},
	record.CommitLive:     {slog.LevelInfo, "commit live"},
	record.CommitFailed:   {slog.LevelError, "commit failed"},
	record.CopyStarted:    {slog.LevelInfo, "started"},
	record.CopyRestarted:  {slog.LevelInfo, "restarted"},
	record.CopyUpdated:    {slog.LevelInfo, "updated"},
	record.CopyStopped:    {slog.LevelInfo, "stopped"},
	record.CopyCrashed:    {slog.LevelError, "crashed"},
	record.CopyFailed:     {slog.LevelError, "failed"},
	record.CopyBlocked:    {slog.LevelWarn, "blocked"},
	record.CopyUnhealthy:  {slog.LevelWarn, "unhealthy"},
	record.RunTriggered:   {slog.LevelInfo, "triggered"},
	record.RunFinished:    {slog.LevelInfo, "finished"},
	record.CommandGiven:   {slog.LevelInfo, "command"},
}

// Headline says in a few words what an event of some kind is. A kind that only a later release knows stands for itself.
func Headline(kind record.EventKind) string {
	headline, _, _ := strings.Cut(logLines[kind].message, "; ")
	return cmp.Or(headline, string(kind))
}

// Level says how much an event of some kind matters.
func Level(kind record.EventKind) slog.Level { return logLines[kind].level }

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
