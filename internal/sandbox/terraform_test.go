package sandbox

import (
	"bufio"
	"io"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox/testenv"
)

func TestTerraformPlansAppliesAndInheritsNoCluster(t *testing.T) {
	t.Setenv("KUBE_CONFIG_PATH", "inherited")
	for _, tool := range []string{"terraform", "tofu"} {
		t.Run(tool, func(t *testing.T) {
			testenv.Tool(t, tool)
			tf, err := NewTerraform(tool, t.TempDir(), map[string]string{})
			if err != nil {
				t.Fatal(err)
			}
			defer tf.Close()
			testenv.WriteFiles(t, tf.Dir, map[string]string{"main.tf": `resource "terraform_data" "a" {
  provisioner "local-exec" { command = "echo cluster=$KUBE_CONFIG_PATH." }
}`})
			if plan := tf.Plan(t.Context(), "saved"); plan.ExitCode != 2 || strings.Contains(plan.Output, "\x1b") {
				t.Fatal(plan.Output)
			}
			var plan struct {
				Changes []struct{ Address string } `json:"resource_changes"`
			}
			if err := tf.Show(t.Context(), "saved", &plan); err != nil || len(plan.Changes) != 1 {
				t.Fatal(plan, err)
			}
			if apply := tf.Apply(t.Context(), "saved"); apply.ExitCode != 0 || !apply.Says("cluster=.") {
				t.Fatal(apply.Output)
			}
			if state, err := tf.State(); err != nil || !strings.Contains(state, "terraform_data") {
				t.Fatal(state, err)
			}
		})
	}
}

// The test runs itself as the parent, whose child holds a pipe open while it lives.
func TestChildrenDieWithTheirParent(t *testing.T) {
	if os.Getenv("SANDBOX_TEST_PARENT") != "" {
		child := exec.Command("sleep", "3600")
		child.Stdout = os.Stdout
		p, err := startProcess(child)
		if err != nil {
			t.Fatal(err)
		}
		_, _ = os.Stdout.WriteString("started\n")
		<-p.done
	}
	parent := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	parent.Env = append(os.Environ(), "SANDBOX_TEST_PARENT=1")
	pipe, err := parent.StdoutPipe()
	if err == nil {
		err = parent.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = parent.Wait() }()
	line, _ := bufio.NewReader(pipe).ReadString('\n')
	if err := parent.Process.Kill(); err != nil || line != "started\n" {
		t.Fatal(line, err)
	}
	if _, err := io.Copy(io.Discard, pipe); err != nil {
		t.Fatal(err)
	}
}
