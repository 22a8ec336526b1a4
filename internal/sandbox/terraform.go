package sandbox

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox/testenv"
)

// RequiredProviders is the block that a configuration needs to find the provider.
const RequiredProviders = `terraform {
  required_providers {
    tazuna = { source = "` + ProviderSource + `" }
  }
}
`

// Terraform runs the real terraform or tofu in one directory. It inherits no
// variable but PATH, and can reach no registry.
type Terraform struct {
	// Dir holds the configuration and the state.
	Dir string
	// Home is the temporary HOME, which Close removes.
	Home string
	// Env holds further NAME=value pairs; a later one wins.
	Env []string
	// Echo, when set, is sent the output as it comes.
	Echo io.Writer
	// Color keeps the colour codes in the output.
	Color bool

	program string
}

// NewTerraform prepares tool, "terraform" or "tofu", to run in dir. Providers
// maps a source address to a binary, used as a development override, so no
// init is needed. Nil means this provider, from BuildProvider.
func NewTerraform(tool, dir string, providers map[string]string) (*Terraform, error) {
	program, err := testenv.Find(tool)
	if err != nil {
		return nil, err
	}
	if providers == nil {
		binary, err := BuildProvider()
		if err != nil {
			return nil, err
		}
		providers = map[string]string{ProviderSource: binary}
	}
	// Not under dir: the path of a plugin's socket must stay short.
	home, err := os.MkdirTemp("", "tazuna-")
	if err != nil {
		return nil, err
	}
	tf := &Terraform{Dir: dir, Home: home, program: program}
	var overrides strings.Builder
	for source, binary := range providers {
		fmt.Fprintf(&overrides, "    %q = %q\n", source, filepath.Dir(binary))
	}
	if err := tf.configure("  dev_overrides {\n" + overrides.String() + "  }\n"); err != nil {
		tf.Close()
		return nil, err
	}
	return tf, nil
}

func (tf *Terraform) configure(overrides string) error {
	config := fmt.Sprintf("provider_installation {\n%s  filesystem_mirror {\n    path = %q\n  }\n}\n", overrides, filepath.Join(tf.Home, "mirror"))
	return testenv.Write(tf.Home, map[string]string{"cli.tfrc": config, "mirror/.keep": ""})
}

// Install replaces the development override, and its warning, with a
// filesystem mirror that holds this provider, and runs init.
func (tf *Terraform) Install(ctx context.Context) error {
	binary, err := BuildProvider()
	if err != nil {
		return err
	}
	for _, registry := range []string{"registry.terraform.io", "registry.opentofu.org"} {
		dir := filepath.Join(tf.Home, "mirror", registry, ProviderSource, "0.0.1", runtime.GOOS+"_"+runtime.GOARCH)
		if err := os.MkdirAll(dir, 0o750); err != nil {
			return err
		}
		if err := os.Symlink(binary, filepath.Join(dir, filepath.Base(binary))); err != nil {
			return err
		}
	}
	if err := tf.configure(""); err != nil {
		return err
	}
	return tf.Run(ctx, "init").Err()
}

// Close removes Home.
func (tf *Terraform) Close() { _ = os.RemoveAll(tf.Home) }

// Start begins a command. When ctx ends, the command and its providers are killed.
func (tf *Terraform) Start(ctx context.Context, args ...string) (*Run, error) {
	cmd := exec.Command(tf.program, args...)
	cmd.Dir = tf.Dir
	cmd.Env = append(CleanEnv(tf.Home),
		"TF_CLI_CONFIG_FILE="+filepath.Join(tf.Home, "cli.tfrc"), "CHECKPOINT_DISABLE=1", "TF_IN_AUTOMATION=1", "TF_INPUT=0")
	if testing.Testing() {
		// Each of a command's several provider processes would make a TLS key. The install test keeps that covered.
		cmd.Env = append(cmd.Env, "TF_DISABLE_PLUGIN_TLS=1")
	}
	if !tf.Color {
		for _, command := range []string{"apply", "destroy", "import", "init", "output", "plan", "refresh", "show", "validate"} {
			cmd.Env = append(cmd.Env, "TF_CLI_ARGS_"+command+"=-no-color")
		}
	}
	cmd.Env = append(cmd.Env, tf.Env...)
	cmd.WaitDelay = 5 * time.Second
	return StartCommand(ctx, cmd, tf.Echo)
}

// Run runs a command to its end. One that cannot start has exit code -1.
func (tf *Terraform) Run(ctx context.Context, args ...string) Result {
	run, err := tf.Start(ctx, args...)
	if err != nil {
		return Result{Command: tf.program, Output: err.Error(), ExitCode: -1}
	}
	return run.Wait()
}

// Plan saves a plan to file. The exit code is 0 for an empty plan, 2 for one
// with changes, and 1 for an error.
func (tf *Terraform) Plan(ctx context.Context, file string, args ...string) Result {
	return tf.Run(ctx, append([]string{"plan", "-detailed-exitcode", "-out=" + file}, args...)...)
}

// Apply applies with no prompt. The last argument may be a saved plan.
func (tf *Terraform) Apply(ctx context.Context, args ...string) Result {
	return tf.Run(ctx, append([]string{"apply", "-auto-approve"}, args...)...)
}

// Destroy destroys with no prompt.
func (tf *Terraform) Destroy(ctx context.Context, args ...string) Result {
	return tf.Run(ctx, append([]string{"destroy", "-auto-approve"}, args...)...)
}

// Show decodes `show -json` of a saved plan, or of the state if file is empty.
func (tf *Terraform) Show(ctx context.Context, file string, into any) error {
	if file == "" {
		return tf.Run(ctx, "show", "-json").Decode(into)
	}
	return tf.Run(ctx, "show", "-json", file).Decode(into)
}

// State returns the state file's text, which is empty before the first apply.
func (tf *Terraform) State() (string, error) {
	text, err := os.ReadFile(filepath.Join(tf.Dir, "terraform.tfstate"))
	if os.IsNotExist(err) {
		return "", nil
	}
	return string(text), err
}
