// Package install keeps the files that steward owns on a host, and the record of them: units and
// their drop-ins, shipped files with the originals that they replace, and decrypted secrets.
//
// A record is saved before its files are written and deleted after they are gone, so a crash
// at any point leaves no file without an owner. Both live under /run: they vanish together at
// a reboot, and need no fsync. Shipped files outlast a reboot, so each has a durable claim as well.
//
// A [Store] has one user at a time, except that [Store.Scan] may be called from any goroutine.
// [ReasonOf] turns its errors into reasons.
package install
