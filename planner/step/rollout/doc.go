// Package rollout decides which version each copy may have now.
//
// A rollout changes one family of units, together with the followers that changed with it. It begins
// when a running copy differs from the accepted commit, its templates would give other files, or an operator
// asks for a restart. It is stored until it has finished, so that a new leader carries on. [Advance] is the
// entry, and is pure.
//
// # Phases
//
// gather.go begins a rollout. In phase.go, nextPhase makes each later transition and finished ends it.
// failure.go says what fails a version, and what ends its quarantine.
//
//	From                 When                                                To
//	(none)               a running copy is outdated, or is to restart        Canary
//	Canary               a changed slot is healthy at the wanted version     Rolling
//	Canary               the same, with Promote=manual; see promotion.go     AwaitingPromotion
//	AwaitingPromotion    an operator promotes it                             Rolling
//	Rolling              no slot is any more, as after a second push         Canary
//	Canary, Rolling      a changed copy, or one that restarted with it, is   RolledBack or Halted
//	                     unhealthy or skipped, and was not before
//	Canary, Rolling      two changed copies, or the only one, keep crashing  RolledBack or Halted
//	Canary               every machine has skipped a global                  RolledBack or Halted
//	Canary               a second machine is lost while it tries the version RolledBack or Halted
//	Canary, Rolling      no slot lags, and none awaits a verdict             (deleted)
//	(none)               watched copies keep crashing, or a first run        RolledBack or Halted
//	                     cannot start; see watch.go
//	Halted               another unit fails, and may go back                 RolledBack
//	Halted, RolledBack   the content changes, the failed copy recovers,      Canary
//	                     or an operator asks for a restart
//
// AwaitingPromotion also has the transitions of Rolling, except that it is never deleted.
// A failure leads to RolledBack if the copy has another version to return to, and mayGoBack allows it.
//
// # What each phase does
//
// orders.go and arrival.go give each copy its version, and admit.go chooses whose turn it is.
//
//	Phase               A running copy wants    Slots at a time    A new copy gets
//	Canary              the accepted version    one                its last good version
//	AwaitingPromotion   what it has             one, to restart    its last good version
//	Rolling             the accepted version    MaxUnavailable=    the accepted version
//	Halted              what it has             none               its last good version
//	RolledBack          its last good version   MaxUnavailable=    its last good version
//
// A copy behind a gate of WaitFor= wants what it has, or gets its last good version if it is new; see gate.go.
// One whose machine lacks the next artifacts gets no turn, except to restart or go back; see artifacts.go.
// One that fails over to such a machine has a gate too.
// In RolledBack, a copy that works keeps what it has while another is unhealthy at its last good version.
//
// A slot is the copies on one machine that change in step: a principal and its followers. A slot that
// is broken already changes at once. One whose address is listed is drained first. A machine that is
// lost, or that cannot get the commit, has no slot and holds nothing up. Nor has a copy that is stopped.
//
// A slot's turn also takes down the copies that systemd restarts with it. They are charged to their own
// families' budgets, drained, and waited for. A slot whose global is skipped is put back, and the next one
// is the canary.
//
// A copy that is to get other ciphertexts waits until its machine has compared them with those that it has. If they
// hold the same secrets, its turn drains nothing; see reencryption.go.
//
// # Shared changes
//
// Where several rollouts have a change in common, pilot.go lets one try it. The others are held back: their
// copies want what they have, until the pilot's is healthy.
package rollout
