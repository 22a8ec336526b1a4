package tfstate

import (
	"context"
	"errors"
)

func (s *S3) read(context.Context) (*state, error) {
	return nil, errors.New("the s3 backend is not supported")
}
