package tfstate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
)

// S3Timeout is how long finding credentials and downloading a state may take.
const S3Timeout = 5 * time.Minute

// objectKey returns the key under which Terraform keeps the workspace's state.
func (s *S3) objectKey() string {
	if s.Workspace == "" || s.Workspace == "default" {
		return s.Key
	}
	return strings.TrimSuffix(cmp.Or(s.WorkspaceKeyPrefix, "env:"), "/") + "/" + s.Workspace + "/" + s.Key
}

func (s *S3) read(ctx context.Context) (*state, error) {
	ctx, cancel := context.WithTimeout(ctx, S3Timeout)
	defer cancel()
	loaded, err := s.download(ctx)
	if err != nil {
		return nil, fmt.Errorf("s3://%s/%s: %w", s.Bucket, s.objectKey(), err)
	}
	return loaded, nil
}

func (s *S3) download(ctx context.Context) (*state, error) {
	settings, err := config.LoadDefaultConfig(ctx, config.WithRegion(s.Region), config.WithSharedConfigProfile(s.Profile))
	if err != nil {
		return nil, err
	}
	if settings.Region == "" {
		return nil, errors.New("no region is set; set backend.s3.region or AWS_REGION")
	}
	client := s3.NewFromConfig(settings, func(options *s3.Options) {
		options.UsePathStyle = s.UsePathStyle
		options.DisableLogOutputChecksumValidationSkipped = true
		switch {
		case strings.Contains(s.Endpoint, "://"):
			options.BaseEndpoint = aws.String(s.Endpoint)
		case s.Endpoint != "":
			options.BaseEndpoint = aws.String("https://" + s.Endpoint)
		}
	})
	object, err := client.GetObject(ctx, &s3.GetObjectInput{Bucket: aws.String(s.Bucket), Key: aws.String(s.objectKey())})
	if _, missing := errors.AsType[*types.NoSuchKey](err); missing {
		return nil, errors.New("no state is there; check key, workspace and workspaceKeyPrefix")
	}
	if err != nil {
		return nil, err
	}
	return readState(object.Body)
}
