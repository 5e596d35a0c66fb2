package record

// AwaitsCheck says that a run's health check has yet to pass for the first time, and that its deadline is ahead.
// What the check has found is in Value or Detail, as in [CheckFails].
const AwaitsCheck Code = "awaits-check"
