package step

import (
	"steward/internal/record"
	"steward/manifest"
	"steward/planner/step/model"
)

// A good replica on a lost machine lingers: it is stored as granted until its successor works, so that
// the machine does not stop it on a quick return. While the machine is lost, every decision sees the copy
// as withdrawn. Once it is back, the copy is the old one of a planned move.

// withdrawLingering has a lost machine's lingering copies count as withdrawn.
func withdrawLingering(m *model.Machine) {
	if m.Alive {
		return
	}
	for i := range m.Copies {
		if m.Copies[i].Lingering {
			m.Copies[i].Phase = record.Leave
		}
	}
}

// lingers reports whether a lost machine's copy, which is no longer placed there, is to stay granted.
func (w *work) lingers(s *site, c record.Copy) bool {
	if s.Alive || s.Departure == record.ShutDown || c.Phase != record.Run && !c.Lingering {
		return false
	}
	spec := w.Repo.Unit(c.Unit)
	if spec == nil || spec.State != manifest.Launched || !overlaps(spec) || c.Exclusive() {
		return false
	}
	successor := w.byUnit[c.Unit]
	return s.Report.Copy(c.Unit).Serves() && (successor == nil || !works(successor.On, successor.Current))
}
