//go:build !linux && !darwin

package caller

import "errors"

func startTime(int) (string, error) { return "", errors.ErrUnsupported }
