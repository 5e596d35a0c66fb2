// Package systemd is steward's D-Bus client for the service manager. It decides nothing.
//
// A [Conn] asks for the state of a [Unit] and queues jobs. A [Monitor] follows the signals that arrive
// on a Conn, and keeps the [History] of each watched unit, which cannot be asked for afterwards.
// [ReadUsage] and [Reaper] have connections of their own.
//
// An error is either systemd's answer or the loss of the connection, and [IsLost] tells which.
// A call that takes longer than two minutes closes the connection.
package systemd
