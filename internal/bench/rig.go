package main

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"time"

	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox"
	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox/testenv"
)

// contextName is one that the corpus platform accepts for staging.
const contextName = "staging-tokyo"

// sample is one timed command.
type sample struct {
	took                      time.Duration
	requests, writes, dryRuns int
	// peak is the resident bytes of the largest provider process, if known.
	peak int64
	// server is the processor time that the API server and etcd spent, if known.
	server time.Duration
}

func (s *sample) countRequests(proxy *sandbox.Proxy) {
	requests := proxy.Requests()
	s.requests, s.writes = len(requests), len(proxy.Writes())
	s.dryRuns = len(slices.DeleteFunc(requests, func(r sandbox.Request) bool { return !r.DryRun }))
}

// rig is one tool with a new cluster, directory and HOME.
type rig struct {
	tool    tool
	dir     string
	cluster *sandbox.Cluster
	proxy   *sandbox.Proxy
	tf      *sandbox.Terraform
}

func (b *bench) newRig(ctx context.Context, t tool, options sandbox.Options) (*rig, error) {
	r := &rig{tool: t}
	if err := r.open(ctx, options, b.direct); err != nil {
		r.close()
		return nil, err
	}
	r.proxy.SetLatency(b.latency)
	return r, nil
}

func (r *rig) open(ctx context.Context, options sandbox.Options, direct bool) (err error) {
	if r.dir, err = os.MkdirTemp("", "tazuna-bench-"); err != nil {
		return err
	}
	if r.tool.source != "" {
		binary, err := r.tool.binary()
		if err != nil {
			return err
		}
		if r.tf, err = sandbox.NewTerraform("terraform", r.dir, map[string]string{r.tool.source: binary}); err != nil {
			return err
		}
		r.tf.Env = []string{"KUBE_CONFIG_PATH=" + filepath.Join(r.dir, "kubeconfig")}
	}
	if r.cluster, err = sandbox.Start(ctx, options); err != nil {
		return err
	}
	if r.proxy, err = sandbox.NewProxy(r.cluster); err != nil {
		return err
	}
	endpoint := r.proxy.Endpoint
	if direct {
		endpoint = r.cluster.Endpoint
	}
	return testenv.Write(r.dir, map[string]string{"kubeconfig": endpoint.Kubeconfig(contextName)})
}

func (r *rig) close() {
	if r.proxy != nil {
		r.proxy.Close()
	}
	if r.cluster != nil {
		r.cluster.Stop()
	}
	if r.tf != nil {
		r.tf.Close()
	}
	_ = os.RemoveAll(r.dir)
}

// step writes files and then times the tool. A plan that is not empty fails.
func (r *rig) step(ctx context.Context, step string, files map[string]string) (sample, error) {
	if err := testenv.Write(r.dir, files); err != nil {
		return sample{}, err
	}
	if step == coldPlan {
		if err := os.RemoveAll(filepath.Join(r.tf.Home, ".cache")); err != nil {
			return sample{}, err
		}
	}
	awaitIdle(r.cluster.PIDs())
	r.proxy.Clear()
	before := processorTime(r.cluster.PIDs())
	var run *sandbox.Run
	var err error
	switch {
	case r.tf != nil && (step == plan || step == coldPlan):
		run, err = r.tf.Start(ctx, "plan", "-detailed-exitcode")
	case r.tf != nil:
		run, err = r.tf.Start(ctx, "apply", "-auto-approve")
	case step == plan:
		run, err = r.command(ctx, "kubectl", "diff", "--server-side", "-k", ".")
	default:
		run, err = r.command(ctx, "kubectl", "apply", "--server-side", "-k", ".")
	}
	if err != nil {
		return sample{}, err
	}
	peak := providerPeak(run)
	result := run.Wait()
	const keep = 4000
	result.Output = result.Output[max(0, len(result.Output)-keep):]
	s := sample{took: result.Duration, peak: peak, server: processorTime(r.cluster.PIDs()) - before}
	s.countRequests(r.proxy)
	return s, result.Err()
}

func (r *rig) command(ctx context.Context, name string, args ...string) (*sandbox.Run, error) {
	program, err := testenv.Find(name)
	if err != nil {
		return nil, err
	}
	cmd := exec.Command(program, args...)
	cmd.Dir = r.dir
	cmd.Env = append(sandbox.CleanEnv(r.dir), "KUBECONFIG="+filepath.Join(r.dir, "kubeconfig"), "HELMFILE_UPGRADE_NOTICE_DISABLED=1")
	return sandbox.StartCommand(ctx, cmd, nil)
}
