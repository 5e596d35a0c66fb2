package install

import (
	"errors"
	"io/fs"
	"syscall"

	"steward/internal/record"
	"steward/internal/words"
)

// reasonError is an error that can become a copy's reason. Reasons reach other machines,
// so it is built from paths and the system's error numbers, and never from what a file holds.
type reasonError struct{ reason record.Reason }

func (e reasonError) Error() string { return words.Sentence(e.reason) }

// ReasonOf returns the reason for an error of this package, and the zero reason for nil.
func ReasonOf(err error) record.Reason {
	if err == nil {
		return record.Reason{}
	}
	if known, ok := errors.AsType[reasonError](err); ok {
		return known.reason
	}
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		return record.Reason{Code: record.FileError, Value: failure.Error()}
	}
	// What is left comes from the checks of a copy's name, content and shipped paths.
	return record.Reason{Code: record.InvalidContent, Detail: err.Error()}
}

// refusal returns an error about some paths.
func refusal(code record.Code, paths ...string) error {
	return reasonError{record.Reason{Code: code, Names: paths}}
}

// failure returns an error about some paths, with the system's error.
func failure(code record.Code, err error, paths ...string) error {
	return reasonError{record.Reason{Code: code, Names: paths, Value: withoutPath(err).Error()}}
}

// withoutPath reduces an error to its number, if it has one. The path in it may be that of a temporary file.
func withoutPath(err error) error {
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		return errno
	}
	return err
}
