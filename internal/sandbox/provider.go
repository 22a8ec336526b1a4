package sandbox

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"syscall"

	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox/testenv"
)

// ProviderSource is the address under which the sandbox offers the provider.
const ProviderSource = "tazuna/tazuna"

// startEnv is taken before any test changes HOME, which would cost go its caches.
var startEnv = os.Environ()

var buildOnce = sync.OnceValues(build)

// BuildProvider builds the provider, once in a process, and returns the
// binary's path. The path is fixed, so an unchanged provider is not linked again.
func BuildProvider() (string, error) { return buildOnce() }

func build() (string, error) {
	root, err := testenv.ModuleRoot()
	if err != nil {
		return "", err
	}
	binary := filepath.Join(root, ".sandbox", "provider", "terraform-provider-tazuna")
	if err := os.MkdirAll(filepath.Dir(binary), 0o750); err != nil {
		return "", err
	}
	// Test packages run side by side, and build to the same place.
	lock, err := os.Open(filepath.Dir(binary))
	if err != nil {
		return "", err
	}
	defer func() { _ = lock.Close() }()
	if err := syscall.Flock(int(lock.Fd()), syscall.LOCK_EX); err != nil {
		return "", err
	}
	cmd := exec.Command("go", "build", "-buildvcs=false", "-ldflags=-s -w", "-o", binary, ".")
	cmd.Dir, cmd.Env = root, startEnv
	if output, err := cmd.CombinedOutput(); err != nil {
		return "", fmt.Errorf("building the provider: %w\n%s", err, output)
	}
	return binary, nil
}
