// Command demo takes a copy of examples/quickstart through its whole life on a
// sandbox cluster.
package main

import (
	"context"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox"
	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox/testenv"
)

func main() {
	tool := flag.String("tool", "terraform", "terraform or tofu")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	info, err := os.Stdout.Stat()
	color := err == nil && info.Mode()&os.ModeCharDevice != 0 && os.Getenv("NO_COLOR") == ""
	err = run(ctx, os.Stdout, *tool, color)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

type demo struct {
	out     io.Writer
	cluster *sandbox.Cluster
	tf      *sandbox.Terraform
}

func run(ctx context.Context, out io.Writer, tool string, color bool) error {
	d := demo{out: out}
	root, err := testenv.ModuleRoot()
	if err != nil {
		return err
	}
	dir, err := os.MkdirTemp("", "tazuna-demo-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	if err := copyExample(filepath.Join(root, "examples", "quickstart"), dir); err != nil {
		return err
	}

	d.step("Building the provider (minutes the first time)")
	if d.tf, err = sandbox.NewTerraform(tool, dir, nil); err != nil {
		return err
	}
	defer d.tf.Close()
	if err := d.tf.Install(ctx); err != nil {
		return err
	}

	d.step("Starting a Kubernetes control plane on loopback")
	if d.cluster, err = sandbox.Start(ctx, sandbox.Options{Controllers: true}); err != nil {
		return err
	}
	defer d.cluster.Stop()
	if err := testenv.Write(dir, map[string]string{"kubeconfig": d.cluster.Kubeconfig()}); err != nil {
		return err
	}
	d.tf.Env, d.tf.Color = []string{"KUBE_CONFIG_PATH=" + filepath.Join(dir, "kubeconfig")}, color

	for _, act := range []func(context.Context) error{d.create, d.edit, d.drift, d.review, d.destroy} {
		if err := act(ctx); err != nil {
			return err
		}
	}
	d.step("Done. `make sandbox` leaves a cluster up to try this by hand")
	return nil
}

// copyExample leaves out what an earlier run by hand left in the example.
func copyExample(from, to string) error {
	for _, name := range []string{"namespace", "shop"} {
		if err := os.CopyFS(filepath.Join(to, name), os.DirFS(filepath.Join(from, name))); err != nil {
			return err
		}
	}
	for _, name := range []string{"main.tf", "tazuna.yaml"} {
		text, err := os.ReadFile(filepath.Join(from, name))
		if err == nil {
			err = testenv.Write(to, map[string]string{name: string(text)})
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (d *demo) print(text string) { _, _ = io.WriteString(d.out, text) }

func (d *demo) step(title string) { d.print("\n==> " + title + "\n") }

// summarise prints the closing line of a command that succeeded.
func (d *demo) summarise(result sandbox.Result) error {
	if err := result.Err(); err != nil {
		return err
	}
	for line := range strings.Lines(result.Stdout) {
		if strings.Contains(line, "complete!") {
			d.print(line)
		}
	}
	return nil
}

func (d *demo) kubectl(ctx context.Context, args ...string) error {
	output, err := d.cluster.Kubectl(ctx, "", args...)
	d.print(output)
	return err
}

// planAndApply shows a plan, which must have changes, and applies it.
func (d *demo) planAndApply(ctx context.Context) error {
	const hasChanges = 2
	plan := d.tf.Plan(ctx, "saved.tfplan")
	if plan.ExitCode != hasChanges {
		return fmt.Errorf("expected a plan with changes, but got exit code %d:\n%s", plan.ExitCode, plan.Output)
	}
	d.print(plan.Output)
	return d.summarise(d.tf.Apply(ctx, "saved.tfplan"))
}

func (d *demo) create(ctx context.Context) error {
	d.step("Applying examples/quickstart")
	if err := d.summarise(d.tf.Apply(ctx)); err != nil {
		return err
	}
	return d.kubectl(ctx, "get", "deployments,services,configmaps", "--namespace=shop")
}

func (d *demo) edit(ctx context.Context) error {
	const file = "shop/deployment.yaml"
	d.step("Changing the image in " + file + ", and planning")
	text, err := os.ReadFile(filepath.Join(d.tf.Dir, file))
	if err != nil {
		return err
	}
	if err := testenv.Write(d.tf.Dir, map[string]string{file: strings.Replace(string(text), "web:1", "web:2", 1)}); err != nil {
		return err
	}
	return d.planAndApply(ctx)
}

func (d *demo) drift(ctx context.Context) error {
	d.step("Scaling the Deployment by hand, and planning")
	if err := d.kubectl(ctx, "scale", "deployment/web", "--replicas=5", "--namespace=shop"); err != nil {
		return err
	}
	return d.planAndApply(ctx)
}

// review changes several things at once, and shows the account of that in place of the attributes.
func (d *demo) review(ctx context.Context) error {
	d.step(`Setting plan_detail = "review"`)
	override := "resource \"tazuna_stack\" \"shop\" {\n  plan_detail = \"review\"\n}\n"
	if err := testenv.Write(d.tf.Dir, map[string]string{"review_override.tf": override}); err != nil {
		return err
	}
	if err := d.summarise(d.tf.Apply(ctx)); err != nil {
		return err
	}
	d.step("Planning a new image, the host's network and a Role in place of the Service, after a change by hand")
	deployment, err := os.ReadFile(filepath.Join(d.tf.Dir, "shop", "deployment.yaml"))
	if err != nil {
		return err
	}
	edits := strings.NewReplacer("web:2", "web:3", "      containers:", "      hostNetwork: true\n      containers:")
	if err := testenv.Write(d.tf.Dir, map[string]string{
		"shop/deployment.yaml": edits.Replace(string(deployment)),
		"shop/service.yaml": "{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: web}, " +
			`rules: [{apiGroups: [""], resources: [secrets], verbs: [get, list]}]}`,
	}); err != nil {
		return err
	}
	if err := d.kubectl(ctx, "scale", "deployment/web", "--replicas=1", "--namespace=shop"); err != nil {
		return err
	}
	const hasChanges = 2
	plan := d.tf.Plan(ctx, "saved.tfplan")
	if d.print(plan.Output); plan.ExitCode != hasChanges {
		return fmt.Errorf("expected a plan with changes, but got exit code %d", plan.ExitCode)
	}
	return nil
}

func (d *demo) destroy(ctx context.Context) error {
	d.step("Destroying the stack")
	return d.summarise(d.tf.Destroy(ctx))
}
