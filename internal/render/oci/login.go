package oci

import (
	"context"
	"errors"
	"os/exec"
	"strings"

	"oras.land/oras-go/v2/registry/remote/auth"
	"oras.land/oras-go/v2/registry/remote/credentials"
)

// Login is a user name and password for a registry.
type Login struct {
	Host, Username, Password string
}

// savedLogin names a login that another program saved: in Helm's registry config or, with no file, in Docker's config.
type savedLogin struct {
	host, helmConfig string
}

// credential returns the first login for a host from: the access itself, the provider's registries, Helm's config and Docker's.
// A config that does not work is skipped, so that it cannot block public artifacts.
func (c *Client) credential(ctx context.Context, conn *connection, host string, access Access) auth.Credential {
	if access.Username != "" || access.Password != "" {
		return auth.Credential{Username: access.Username, Password: access.Password}
	}
	for _, login := range c.options.Logins {
		if name, _, _ := strings.Cut(withoutScheme(login.Host), "/"); canonicalHost(name) == canonicalHost(host) {
			return auth.Credential{Username: login.Username, Password: login.Password}
		}
	}
	if access.HelmConfig != "" {
		if credential := c.savedCredential(ctx, conn, savedLogin{host, access.HelmConfig}); credential != auth.EmptyCredential {
			conn.usesHelmLogin.Store(true)
			return credential
		}
	}
	return c.savedCredential(ctx, conn, savedLogin{host: host})
}

func (c *Client) savedCredential(ctx context.Context, conn *connection, login savedLogin) auth.Credential {
	credential, err := c.savedLogins.Get(ctx, login, func() (auth.Credential, error) {
		store, err := login.open()
		if err != nil {
			return auth.EmptyCredential, err
		}
		return credentials.Credential(store)(ctx, login.host)
	})
	if err != nil && ctx.Err() == nil {
		fault := login.describe(err)
		conn.configFault.Store(&fault)
	}
	return credential
}

func (l savedLogin) open() (credentials.Store, error) {
	if l.helmConfig != "" {
		return credentials.NewStore(l.helmConfig, credentials.StoreOptions{})
	}
	return credentials.NewStoreFromDocker(credentials.StoreOptions{})
}

// describe never quotes the error, which can hold the login that could not be parsed.
func (l savedLogin) describe(err error) string {
	config := "Docker's config"
	if l.helmConfig != "" {
		config = "Helm's registry config"
	}
	if missing, ok := errors.AsType[*exec.Error](err); ok {
		return config + " names the credential helper " + missing.Name + ", which is not on PATH"
	}
	return config + " is not valid, or its credential helper failed"
}
