package preflight

import (
	"bytes"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"steward/internal/record"
)

// searchPath is where systemd looks for a program that is given by name. A build of systemd that looks
// elsewhere has given stewardd those places as its PATH.
var searchPath = append([]string{"/usr/local/sbin", "/usr/local/bin", "/usr/sbin", "/usr/bin", "/sbin", "/bin"},
	filepath.SplitList(os.Getenv("PATH"))...)

// programFault says why a command's program cannot be executed, or is the zero reason.
func (s *service) programFault(c command) record.Reason {
	program := s.literal(c.program)
	isBare := !strings.Contains(program, "/")
	if program == "" || isBare && s.setsAny("ExecSearchPath") || s.isMadeAtStart(program) && strings.HasPrefix(program, "/run/") {
		return record.Reason{}
	}
	var candidates []string
	if isBare {
		for _, dir := range searchPath {
			candidates = append(candidates, path.Join(dir, program))
		}
	} else if path.IsAbs(program) {
		candidates = []string{program}
	}
	fault := record.Reason{Code: record.ProgramMissing, Detail: program}
	for _, candidate := range slices.DeleteFunc(candidates, func(p string) bool { return !path.IsAbs(p) }) {
		switch code := s.faultOfFile(candidate, c); code {
		case "":
			return record.Reason{}
		case record.ProgramNotExecutable, record.InterpreterMissing:
			fault.Code = code
		}
	}
	return fault
}

// faultOfFile returns the code of the reason why the file at a path cannot be executed, or "".
func (s *service) faultOfFile(p string, c command) record.Code {
	f := s.find(p, c)
	switch {
	case f.presence == unknown:
		return ""
	case f.presence == absent:
		return record.ProgramMissing
	case !f.mode.IsRegular() || f.mode&0o111 == 0:
		return record.ProgramNotExecutable
	}
	head := f.head()
	if s.find(interpreterOf(head), c).presence == absent {
		return record.InterpreterMissing
	}
	// An access list or binfmt_misc can prove these wrong, so they only explain a failure.
	unknownFormat := head != nil && !bytes.HasPrefix(head, []byte("#!")) && !bytes.HasPrefix(head, []byte("\x7fELF"))
	if s.plan == nil && (unknownFormat || s.dropsRoot(c) && !s.isInArtifact(p) && isForRootOnly(f.hostPath)) {
		return record.ProgramNotExecutable
	}
	return ""
}

// interpreterOf returns what the first line of a script names, and "" for any other file.
// As for the kernel, a carriage return is part of the name.
func interpreterOf(head []byte) string {
	line, isScript := bytes.CutPrefix(head, []byte("#!"))
	line = bytes.TrimLeft(line, " \t")
	end := bytes.IndexAny(line, " \t\n\x00")
	if !isScript || end < 0 {
		return ""
	}
	return string(line[:end])
}

// dropsRoot reports whether a command runs with none of root's rights to files.
func (s *service) dropsRoot(c command) bool {
	isRoot := func(name string) bool { return name == "root" || name == "0" }
	hasUser := s.value("User") != "" && !isRoot(s.value("User")) || s.entries.IsTrue("Service", "DynamicUser")
	keepsRights := isRoot(s.value("Group")) || s.setsAny("SupplementaryGroups", "AmbientCapabilities", "PermissionsStartOnly")
	return hasUser && !keepsRights && !c.privileged
}

// isForRootOnly reports whether a file, or a directory above it, lets only root execute or enter it.
func isForRootOnly(p string) bool {
	for ; path.IsAbs(p) && p != "/"; p = path.Dir(p) {
		var stat syscall.Stat_t
		if syscall.Stat(p, &stat) == nil && stat.Uid == 0 && stat.Gid == 0 && stat.Mode&0o001 == 0 {
			return true
		}
	}
	return false
}
