package manifest

import "testing"

func TestExcusesReachBeyondTheListedErrors(t *testing.T) {
	const faulty = "[Service]\nExecStart=./run.sh\n"
	old := repeat(1200, "-- units/sNN.service --\n"+faulty)
	accepted := mustLoad(t, files(old))
	if listed := accepted.Objections(nil); len(listed) != 1000 {
		t.Errorf("%d objections are listed", len(listed))
	}

	mended := files(old)
	delete(mended, "units/s0.service")
	if objections := mustLoad(t, mended).Objections(accepted.Excuses()); len(objections) > 0 {
		t.Errorf("removing one faulty file brings up %v", objections)
	}
	objections := mustLoad(t, files(old+"-- units/z.service --\n"+faulty)).Objections(accepted.Excuses())
	if len(objections) != 1 || objections[0].Path != "units/z.service" {
		t.Errorf("a new faulty file gives %v", objections)
	}
}

func TestAnErrorThatACommitCausesInAnotherFileIsNotExcused(t *testing.T) {
	const unit = "-- units/a.service --\nRUN\nType=dbus\n"
	accepted := mustLoad(t, files(unit+"-- units/a.service.d/name.conf --\n[Service]\nBusName=org.example.A\n"))
	if objections := mustLoad(t, files(unit)).Objections(accepted.Excuses()); len(objections) != 1 {
		t.Errorf("removing the drop-in gives %v", objections)
	}
}
