package embedded

import (
	"log/slog"
	"sync/atomic"

	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"
)

// errorCore passes etcd's errors to slog while on is set, and drops its chatter.
type errorCore struct {
	log *slog.Logger
	on  *atomic.Bool
}

// etcd reports as an error what is here the normal wait for a learner.
const learnerBehind = "rejecting promote learner: learner is not ready"

func (errorCore) Enabled(level zapcore.Level) bool    { return level >= zapcore.ErrorLevel }
func (c errorCore) With([]zapcore.Field) zapcore.Core { return c }
func (errorCore) Sync() error                         { return nil }

func (c errorCore) Check(e zapcore.Entry, checked *zapcore.CheckedEntry) *zapcore.CheckedEntry {
	if c.Enabled(e.Level) && e.Message != learnerBehind && (c.on.Load() || e.Level > zapcore.ErrorLevel) {
		return checked.AddCore(e, c)
	}
	return checked
}

func (c errorCore) Write(e zapcore.Entry, fields []zapcore.Field) error {
	details := zapcore.NewMapObjectEncoder()
	for _, f := range fields {
		f.AddTo(details)
	}
	c.log.Error("etcd: "+e.Message, "details", details.Fields)
	return nil
}

// quietLogger logs nothing, and turns etcd's exits into panics for recoverInto.
func quietLogger() *zap.Logger {
	return zap.NewNop().WithOptions(zap.WithFatalHook(zapcore.WriteThenPanic))
}

// A notice logs a lasting condition once, and again only when its reason changes.
type notice struct {
	log  *slog.Logger
	said string
}

func (n *notice) say(message, reason string) {
	if reason != n.said && reason != "" {
		n.log.Warn(message, "reason", reason)
	}
	n.said = reason
}
