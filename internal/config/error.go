package config

import (
	"errors"
	"fmt"
	"io/fs"

	"steward/manifest/diag"
)

// FileError is a fault in the host's settings file or in one of its metadata files.
// Only Path and Line may leave the host.
type FileError struct {
	Path string
	// Line is 0 if the fault is in no single line.
	Line int
	// Message says what is wrong, and Hint how to fix it. Hint may be empty.
	Message, Hint string

	cause error
}

func (e *FileError) Error() string {
	return diag.Problem{Position: diag.Position{Path: e.Path, Line: e.Line}, Message: e.Message, Hint: e.Hint}.String()
}

// Unwrap returns the system's error if the file could not be read.
func (e *FileError) Unwrap() error { return e.cause }

func newFileError(at diag.Position, err error) *FileError {
	return &FileError{Path: at.Path, Line: at.Line, Message: err.Error()}
}

// unreadable describes the failure to read path. what names it in the message.
func unreadable(path, what string, err error) *FileError {
	return &FileError{Path: path, Message: fmt.Sprintf("cannot read %s: %v", what, withoutPath(err)), cause: err}
}

func withoutPath(err error) error {
	if inner, ok := errors.AsType[*fs.PathError](err); ok {
		return inner.Err
	}
	return err
}

func fileErrors(problems diag.Problems) []*FileError {
	var errs []*FileError
	for _, p := range problems.Errors() {
		errs = append(errs, &FileError{Path: p.Path, Line: p.Line, Message: p.Message, Hint: p.Hint})
	}
	return errs
}

// Join makes one error of some faults, with each on its own lines. It is nil if there are none.
func Join(faults []*FileError) error {
	var errs []error
	for _, fault := range faults {
		errs = append(errs, fault)
	}
	return errors.Join(errs...)
}
