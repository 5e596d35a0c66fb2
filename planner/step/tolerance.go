package step

import "steward/internal/record"

// tolerates gives a copy's next [record.Copy.Tolerates]. A copy in place has what its machine says that it runs
// without, and keeps that while it is down. A new copy has it from another copy of the unit.
func (t *task) tolerates() []string {
	if !t.InPlace() {
		for _, c := range t.Copies {
			if len(c.Tolerates) > 0 {
				return c.Tolerates
			}
		}
		return nil
	}
	switch reason := t.On.Report.Copy(t.Unit).Reason; {
	case reason.Code == record.SystemdIgnores:
		return reason.Names
	case len(t.Current.Tolerates) > 0 && works(t.On, t.Current):
		return nil
	}
	return t.Current.Tolerates
}
