// Package events works out what has happened in a cluster, and which of it is kept and shown. It does no I/O.
//
//	witness.go   what a change of the records says of machines
//	copies.go    what a change of a report says of a copy
//	orders.go    why a copy is about to start or stop
//	queue.go     the events on their way to the store, less the repeats
//	shown.go     the events that someone asks for, in words
//
// Hosts store no events: they report states and counts, and the leader compares one report with the next. The events
// of the leader's own decisions come from package leader, and operators' commands from package api. Package recorder
// does the leader's writing.
package events
