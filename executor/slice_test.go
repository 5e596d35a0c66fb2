package executor

import (
	"testing"

	"steward/internal/record"
)

func TestSlices(t *testing.T) {
	onHost(t, scenario{"nothing that is done to a slice stops its members", sliceKeepsMembers})
}

func sliceKeepsMembers(r *rig) {
	slice := func(tasks string, options ...option) Copy {
		return copyOf("apps.slice", "[Slice]\nTasksMax="+tasks+"\n", options...)
	}
	inner := copyOf("apps-web.slice", "[Slice]\nTasksMax=50\n")
	member := copyOf("a.service", sleeper+"Slice=apps-web.slice\n")
	r.deploy(member) // This makes both slices active before they have files.
	pid := r.pid(member.Name)

	r.deploy(slice("100"), inner, member)
	r.deploy(slice("200"), inner, member)
	equal(r, "the new limit", r.show("apps.slice", "TasksMax"), "200")
	equal(r, "execution", r.copy("apps.slice").Execution, record.Executed)
	r.deploy(restarted(slice("200"), 1), inner, member)
	r.await("the restart is answered", func() bool { return r.copy("apps.slice").Restart == 1 })
	r.deploy(slice("200", loadedOnly), inner, member)
	equal(r, "pid after the changes", r.pid(member.Name), pid)

	r.deploy(member)
	r.await("the slices have left", func() bool { return len(r.Status().Copies) == 1 })
	equal(r, "the limit without the file", r.show("apps.slice", "TasksMax"), "infinity")
	equal(r, "pid after the removal", r.pid(member.Name), pid)

	r.deploy(inner, member)
	r.empty()
	equal(r, "a slice that leaves with its members", r.show(inner.Name, "ActiveState"), "inactive")
}
