// Command up keeps a sandbox cluster running until it is interrupted.
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"

	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox"
	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox/testenv"
)

const usage = `The sandbox is up at %s, as the context %q. In another terminal:

  export PATH="%s:$PATH"
  export KUBECONFIG="%s" KUBE_CONFIG_PATH="%[4]s"
  kubectl get nodes

  make install
  terraform -chdir=examples/quickstart init
  terraform -chdir=examples/quickstart apply

No container runs: pods only report that they do. Ctrl-C discards the cluster.
`

func main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run() error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	root, err := testenv.ModuleRoot()
	if err != nil {
		return err
	}
	fmt.Println("Starting etcd, the API server, the controllers and a node...")
	cluster, err := sandbox.Start(ctx, sandbox.Options{Controllers: true})
	if err != nil {
		return err
	}
	defer cluster.Stop()
	dir := filepath.Join(root, ".sandbox")
	if err := testenv.Write(dir, map[string]string{"kubeconfig": cluster.Kubeconfig()}); err != nil {
		return err
	}
	kubeconfig := filepath.Join(dir, "kubeconfig")
	fmt.Printf(usage, cluster.Host, sandbox.DefaultContext, filepath.Join(testenv.ToolsDir(), "bin"), kubeconfig)
	<-ctx.Done()
	return os.Remove(kubeconfig)
}
