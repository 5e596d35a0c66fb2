package testenv

import "os"

// ReadProgram returns the bytes of a program that scripts/setup provides, for a test to install in a host.
func (e *Env) ReadProgram(name string) string {
	e.t.Helper()
	data, err := os.ReadFile(e.program(name))
	e.check(err)
	return string(data)
}
