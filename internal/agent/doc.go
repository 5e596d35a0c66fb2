// Package agent is the host's loop: it holds the machine's lease, follows its assignment, has
// systemd run that, and reports what came of it. It needs neither etcd nor Git to keep going,
// because the assignment and its content are on disk.
//
// [Decide] makes every decision, and is pure. [Pass] carries one out through a [Host], which is the real
// one in driver.go or the simulator's. The rest of the driver keeps the lease (membership.go), writes
// reports (publish.go), fetches (fetcher.go) and feeds the guard (guard.go), each in its own goroutine so
// that a slow disk or remote holds up none of the others.
//
// # How far the assignment is trusted
//
// sync.go makes every transition of [Sync].
//
//	From                When                                                  To
//	(start)                                                                   Waiting
//	Waiting             the store answers with no assignment that can be      Holding
//	                    used, and one is saved
//	Waiting, Holding    10 s have passed, and one is saved                    FromDisk
//	Waiting, Holding    the same, while another boot is being waited out,     Displaced
//	                    or if it was saved on other hardware
//	any                 the store gives one under the present lease           Confirmed
//	Confirmed           that lease is gone                                    FromDisk
//	any                 another host has the name, and one is saved           Displaced
//
//	State       systemd's goal                                  The guard is fed
//	Waiting     none, so nothing starts or stops                no
//	Holding     what is installed, with nothing new             no
//	FromDisk    the saved assignment                            no
//	Confirmed   the store's assignment                          once what the machine lost has stopped
//	Displaced   the saved assignment, less the one-copy units   no
//	            that the store has not cleared
//
// # The guard
//
// guardState and guardFor, in situation.go, tell the [Guard]'s state from each snapshot. It has no memory.
//
//	State       Meaning                                         A fenced copy
//	Off         a lone machine fences nothing                   runs like any other
//	Expired     the deadline has passed                         is kept from starting
//	Starting    the deadline is ahead, and the guard's unit     keeps its files, and is not
//	            does not run yet or lacks the copy's timeout    started meanwhile
//	Running     the guard runs, and has the copy's timeout      is bound to it, and may start
//
// # The disk
//
// [Disk] says how the saved assignment stands. While it is Outdated no stop is confirmed, since a reboot
// could undo it.
//
//	From                   When                                              To
//	any                    a new assignment is read                          Outdated
//	Current                new content is found, or a commit is accepted     Incomplete
//	Outdated, Incomplete   the assignment is saved                           Current
//	Outdated               it cannot be saved, and the old one is removed    Incomplete
package agent
