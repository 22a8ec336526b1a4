package cluster_test

import (
	"context"
	"net/http"
	"testing"
	"time"

	"github.com/tazuna/terraform-provider-tazuna/internal/cluster"
	"github.com/tazuna/terraform-provider-tazuna/internal/kinds"
	"github.com/tazuna/terraform-provider-tazuna/internal/object"
	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox"
)

func TestAWaitForOneJobEndsWithOrWithoutItsWatch(t *testing.T) {
	server := sandbox.StartForTest(t, sandbox.Options{})
	for name, fault := range map[string]sandbox.Fault{"served": {}, "forbidden": {Status: http.StatusForbidden}, "hanging": {Hang: true}} {
		t.Run(name, func(t *testing.T) {
			ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
			defer cancel()
			proxy := sandbox.ProxyForTest(t, server)
			client, job := createJob(t, proxy, name)
			watched := make(chan struct{}, 1)
			proxy.SetHook(func(r sandbox.Request) sandbox.Fault {
				if !r.Watch {
					return sandbox.Fault{}
				}
				watched <- struct{}{}
				return fault
			})
			ended := make(chan error, 1)
			go func() {
				ended <- client.WaitReady(ctx, []cluster.Awaited{cluster.AwaitedOf(job)}, func(live object.Object) kinds.Readiness {
					return kinds.Readiness{Ready: live.Annotation("ended") != ""}
				})
			}()
			select {
			case <-watched:
			case err := <-ended:
				t.Fatalf("the Job was never watched: %v", err)
			}
			annotate(t, server, job)
			if err := <-ended; err != nil {
				t.Fatal(err)
			}
		})
	}
}

func TestAChangeOfTheAwaitedJobEndsThePause(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	server := sandbox.StartForTest(t, sandbox.Options{})
	client, job := createJob(t, sandbox.ProxyForTest(t, server), "hook")
	pace := client.PaceOf(ctx, []cluster.Awaited{cluster.AwaitedOf(job)})
	pace.Next = time.Hour
	annotate(t, server, job)
	if err := pace.Sleep(ctx); err != nil {
		t.Fatal(err)
	}
}

func createJob(t *testing.T, proxy *sandbox.Proxy, name string) (*cluster.Client, object.Object) {
	t.Helper()
	client, err := cluster.New(cluster.Connection{ConfigContent: proxy.Kubeconfig()}, 0)
	if err != nil {
		t.Fatal(err)
	}
	job, err := object.Parse(`{"apiVersion": "batch/v1", "kind": "Job", "metadata": {"namespace": "default", "name": "` + name + `"},
		"spec": {"template": {"spec": {"restartPolicy": "Never", "containers": [{"name": "main", "image": "hook:1"}]}}}}`)
	if err == nil {
		job, err = client.Apply(t.Context(), job, cluster.Commit)
	}
	if err != nil {
		t.Fatal(err)
	}
	return client, job
}

func annotate(t *testing.T, server *sandbox.Cluster, job object.Object) {
	t.Helper()
	if _, err := server.Kubectl(t.Context(), "", "annotate", "job", job.Name(), "ended=yes"); err != nil {
		t.Fatal(err)
	}
}
