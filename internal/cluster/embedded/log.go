package embedded

import (
	"log/slog"
	"sync/atomic"

	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"
)

// errorCore passes etcd's errors to slog, and drops its messages of lower levels.
type errorCore struct {
	log *slog.Logger
	// closing is set once the member is being stopped. From then on, only fatal errors pass.
	closing *atomic.Bool
}

// learnerBehind is an error to etcd, but here it is the normal wait for a learner.
const learnerBehind = "rejecting promote learner: learner is not ready"

func (errorCore) Enabled(level zapcore.Level) bool    { return level >= zapcore.ErrorLevel }
func (c errorCore) With([]zapcore.Field) zapcore.Core { return c }
func (errorCore) Sync() error                         { return nil }

func (c errorCore) Check(e zapcore.Entry, checked *zapcore.CheckedEntry) *zapcore.CheckedEntry {
	if c.Enabled(e.Level) && e.Message != learnerBehind && (!c.closing.Load() || e.Level > zapcore.ErrorLevel) {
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

// A conditionLog logs a lasting condition once, and again only when its reason changes.
type conditionLog struct {
	log        *slog.Logger
	lastReason string
}

// warn logs the condition if its reason is new. An empty reason means that the condition has ended.
func (c *conditionLog) warn(message, reason string) {
	if reason != c.lastReason && reason != "" {
		c.log.Warn(message, "reason", reason)
	}
	c.lastReason = reason
}

// reset notes that the condition has ended, so that it is logged if it returns.
func (c *conditionLog) reset() { c.lastReason = "" }
