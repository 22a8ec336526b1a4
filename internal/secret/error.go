package secret

// ScrubbedError is an error whose message has had its secrets removed.
// errors.Is and errors.As still see the cause, whose own text must not be shown.
type ScrubbedError struct {
	Message string
	Cause   error
}

func (e *ScrubbedError) Error() string { return e.Message }

func (e *ScrubbedError) Unwrap() error { return e.Cause }

// ScrubError returns err with each recorded value removed from its message.
func (t *Tracker) ScrubError(err error) error {
	if err == nil {
		return nil
	}
	return &ScrubbedError{Message: t.Scrub(err.Error()), Cause: err}
}
