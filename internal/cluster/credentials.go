package cluster

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"time"

	"k8s.io/client-go/tools/clientcmd/api"

	"github.com/tazuna/terraform-provider-tazuna/internal/secret"
)

const (
	// complaintTimeout ends a credential plugin that waits for someone to log in.
	complaintTimeout = 10 * time.Second
	// complaintLines is how much of the end of a plugin's standard error is shown.
	complaintLines = 20
)

// loginError means that no request was sent, because no credentials could be had for it.
type loginError struct {
	cause error
	// complaint is what the credential plugin wrote to its standard error.
	complaint string
}

func (e *loginError) Error() string {
	if e.complaint == "" {
		return fmt.Sprintf("%v\nLog in again, or correct the connection's credentials.", e.cause)
	}
	return fmt.Sprintf("%v. It says:\n%s\nLog in again, or correct the connection's credentials.", e.cause, e.complaint)
}

func (e *loginError) Unwrap() error { return e.cause }

// NeedsLogin reports whether err means that credentials could not be had, or were not accepted.
// That says nothing about whether the cluster still exists.
func NeedsLogin(err error) bool {
	_, unavailable := errors.AsType[*loginError](err)
	return unavailable || IsUnauthenticated(err)
}

// lacksCredentials recognises the failures of client-go's exec and oidc providers, which have no error type.
func lacksCredentials(err error) bool {
	return says(err, "getting credentials", "failed to refresh token", "cannot refresh without refresh-token")
}

// complaintOf runs a credential plugin that has failed once more, and returns its standard error. client-go sends
// that to this process's own, which Terraform does not show. The standard output may hold a token, and is not read.
func complaintOf(plugin *api.ExecConfig) string {
	if plugin == nil {
		return ""
	}
	ctx, cancel := context.WithTimeout(context.Background(), complaintTimeout)
	defer cancel()
	var complaint strings.Builder
	var secrets secret.Tracker
	cmd := exec.CommandContext(ctx, plugin.Command, plugin.Args...)
	cmd.Stderr, cmd.WaitDelay = &complaint, time.Second
	cmd.Env = append(os.Environ(),
		fmt.Sprintf(`KUBERNETES_EXEC_INFO={"kind":"ExecCredential","apiVersion":%q,"spec":{"interactive":false}}`, plugin.APIVersion))
	for _, variable := range plugin.Env {
		cmd.Env = append(cmd.Env, variable.Name+"="+variable.Value)
		secrets.Hide(variable.Value)
	}
	if cmd.Run() == nil || strings.TrimSpace(complaint.String()) == "" {
		return ""
	}
	lines := strings.Split(strings.TrimSpace(secrets.Scrub(complaint.String())), "\n")
	// Terraform does not wrap a line that starts with a space.
	return "  " + strings.Join(lines[max(0, len(lines)-complaintLines):], "\n  ")
}
