package cluster

import (
	"crypto/tls"
	"errors"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tazuna/terraform-provider-tazuna/internal/kinds"
)

func statusOf(err error) *metav1.Status {
	var status apierrors.APIStatus
	if !errors.As(err, &status) {
		return nil
	}
	found := status.Status()
	return &found
}

func says(err error, phrases ...string) bool {
	return err != nil && slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(err.Error(), phrase) })
}

// IsNotFound reports whether the API server itself said that a named object
// is absent. A bare 404, as a proxy or a stale route gives, proves nothing.
func IsNotFound(err error) bool {
	status := statusOf(err)
	return apierrors.IsNotFound(err) && status.Details != nil && status.Details.Name != "" && !apierrors.IsUnexpectedServerError(err)
}

// IsForbidden reports whether the user lacks the right, or admission refused.
func IsForbidden(err error) bool { return apierrors.IsForbidden(err) }

// IgnoreForbidden returns err, unless it only says that the user lacks the right.
func IgnoreForbidden(err error) error {
	if IsForbidden(err) {
		return nil
	}
	return err
}

// IsUnauthenticated reports whether the server did not accept the credentials.
func IsUnauthenticated(err error) bool { return apierrors.IsUnauthorized(err) }

// IsUnauthorised reports whether RBAC, rather than admission, refused.
func IsUnauthorised(err error) bool {
	return IsForbidden(err) && !IsDenied(err) && says(err, " cannot ", "attempting to grant RBAC permissions")
}

// IsConflict reports whether the object changed since it was read, or already exists.
func IsConflict(err error) bool { return apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) }

// IsInvalid reports whether the server's own validation refused the object.
func IsInvalid(err error) bool { return apierrors.IsInvalid(err) && !IsDenied(err) }

// IsSchemaError reports whether the object does not fit its type, as with an
// unknown field. Server-side apply reports that as a 500.
func IsSchemaError(err error) bool {
	return says(err, "failed to create typed patch object", "strict decoding error", "cannot be handled as", "unrecognized type", "quantities must match", "cannot unmarshal")
}

// IsDenied reports whether an admission webhook or policy refused the object.
func IsDenied(err error) bool { return says(err, "denied the request", "denied request") }

// IsWebhookDown reports whether a webhook could not be called.
func IsWebhookDown(err error) bool {
	return says(err, "failed calling webhook", "conversion webhook for")
}

// IsPremature reports whether a write failed only because something that was
// just created or deleted has not settled.
func IsPremature(err error) bool {
	return apierrors.IsNotFound(err) && !IsNotFound(err) || kinds.IsNotServed(err) ||
		says(err, "is being terminated", "error looking up service account", "status unknown for quota",
			"custom resource definition is terminating", "not yet ready to handle request")
}

// InvalidFields returns the fields that the server's validation refused, in its notation.
func InvalidFields(err error) (fields []string) {
	if status := statusOf(err); IsInvalid(err) && status.Details != nil {
		for _, cause := range status.Details.Causes {
			fields = append(fields, cause.Field)
		}
	}
	return fields
}

func isPermanentTransportError(err error) bool {
	var certificate *tls.CertificateVerificationError
	return errors.As(err, &certificate) || lacksCredentials(err) || says(err, "invalid resource name", "invalid namespace")
}
