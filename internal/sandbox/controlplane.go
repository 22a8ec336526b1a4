package sandbox

import (
	"context"
	_ "embed"
	"fmt"
	"net"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox/testenv"
)

// PodAnnotation picks what the node does with a pod. With no value a
// pod becomes ready, and one that does not restart always then succeeds.
const PodAnnotation = "sandbox.tazuna.dev/pod"

// The values of PodAnnotation. Changing it on a live pod moves the pod on.
const (
	// PodStuck stays Pending, in ImagePullBackOff.
	PodStuck = "stuck"
	// PodFail exits with code 1: it ends Failed, or if it restarts always, it
	// stays in CrashLoopBackOff.
	PodFail = "fail"
	// PodRun becomes ready and keeps running, even in a Job.
	PodRun = "run"
)

const nodeName = "sandbox"

//go:embed stages.yaml
var stages string

// No endpoint controller is among these. So no Service has a backend, and the
// API server never dials a registered webhook or APIService.
const controllers = `clusterrole-aggregation cronjob daemonset deployment disruption garbage-collector job
namespace persistentvolume-binder persistentvolume-protection persistentvolumeclaim-protection replicaset
replicationcontroller resourcequota root-ca-certificate-publisher serviceaccount serviceaccount-token statefulset
ttl-after-finished`

func (c *Cluster) startAPIServer(ctx context.Context) error {
	err := testenv.Write(c.dir, map[string]string{
		"ca.crt":      c.CA,
		"server.crt":  c.credentials.server.certPEM,
		"server.key":  c.credentials.server.keyPEM,
		"tokens.csv":  c.tokenFile(),
		"kubeconfig":  c.Kubeconfig(),
		"stages.yaml": stages,
	})
	if err != nil {
		return err
	}
	etcd, err := c.startEtcd(ctx)
	if err != nil {
		return err
	}
	// Each of these plugins leaves work for a controller that is not running.
	disabled := "TaintNodesByCondition"
	if !c.options.Controllers {
		disabled += ",ServiceAccount,StorageObjectInUseProtection"
	}
	err = c.launch("kube-apiserver", append([]string{
		"--etcd-servers=" + etcd,
		"--bind-address=127.0.0.1",
		"--advertise-address=127.0.0.1",
		"--secure-port=" + strconv.Itoa(c.Port),
		"--service-cluster-ip-range=127.96.0.0/16",
		"--endpoint-reconciler-type=none",
		"--enable-aggregator-routing=true",
		"--tls-cert-file=server.crt",
		"--tls-private-key-file=server.key",
		"--client-ca-file=ca.crt",
		"--token-auth-file=tokens.csv",
		"--authorization-mode=RBAC",
		"--service-account-issuer=" + c.Host,
		"--service-account-key-file=server.key",
		"--service-account-signing-key-file=server.key",
		"--disable-admission-plugins=" + disabled,
		// This etcd is too old to stream lists. Left on, that breaks some plain watches.
		"--feature-gates=WatchList=false",
		"--allow-privileged=true",
		"--profiling=false",
	}, c.options.APIServerArgs...)...)
	if err != nil {
		return err
	}
	return c.await(ctx, "the API server", func(ctx context.Context) error {
		for _, path := range []string{"/readyz", "/api/v1/namespaces/kube-system", "/api/v1/namespaces/default/services/kubernetes"} {
			if err := c.get(ctx, path, nil); err != nil {
				return err
			}
		}
		return nil
	})
}

func (c *Cluster) startEtcd(ctx context.Context) (url string, err error) {
	clientPort, err := freePort()
	if err != nil {
		return "", err
	}
	peerPort, err := freePort()
	if err != nil {
		return "", err
	}
	url, peer := "http://"+loopback(clientPort), "http://"+loopback(peerPort)
	err = c.launch("etcd",
		"--data-dir=etcd",
		"--listen-client-urls="+url, "--advertise-client-urls="+url,
		"--listen-peer-urls="+peer, "--initial-advertise-peer-urls="+peer, "--initial-cluster=default="+peer,
		// The data is thrown away, and a lone member need not wait to be elected.
		"--unsafe-no-fsync", "--heartbeat-interval=20", "--election-timeout=100",
	)
	if err != nil {
		return "", err
	}
	// The API server backs off for a second if its first dial fails.
	return url, c.await(ctx, "etcd", func(ctx context.Context) error {
		connection, err := new(net.Dialer).DialContext(ctx, "tcp", loopback(clientPort))
		if err != nil {
			return err
		}
		return connection.Close()
	})
}

func (c *Cluster) startControllers(ctx context.Context) error {
	if err := c.post(ctx, "/api/v1/nodes", node(), nil); err != nil {
		return err
	}
	if err := c.post(ctx, "/apis/storage.k8s.io/v1/storageclasses", storageClass(), nil); err != nil {
		return err
	}
	shared := []string{"--kubeconfig=kubeconfig", "--secure-port=0", "--leader-elect=false", "--kube-api-qps=2000", "--kube-api-burst=4000"}
	err := c.launch("kube-controller-manager", append([]string{
		"--controllers=" + strings.Join(strings.Fields(controllers), "-controller,") + "-controller",
		"--root-ca-file=ca.crt",
		"--service-account-private-key-file=server.key",
		"--flex-volume-plugin-dir=" + c.path("plugins"),
		"--concurrent-namespace-syncs=30",
		"--pvclaimbinder-sync-period=2s",
	}, shared...)...)
	if err != nil {
		return err
	}
	if err := c.launch("kube-scheduler", shared...); err != nil {
		return err
	}
	err = c.launch("kwok", "--kubeconfig="+c.path("kubeconfig"), "--config="+c.path("stages.yaml"),
		"--manage-all-nodes", "--node-ip=127.0.0.1", "--cidr=127.128.0.0/16", "--node-lease-duration-seconds=0")
	if err != nil {
		return err
	}
	return c.await(ctx, "the controllers", c.controllersReady)
}

func (c *Cluster) controllersReady(ctx context.Context) error {
	if err := c.get(ctx, "/api/v1/namespaces/default/serviceaccounts/default", nil); err != nil {
		return err
	}
	var view rbacv1.ClusterRole
	if err := c.get(ctx, "/apis/rbac.authorization.k8s.io/v1/clusterroles/view", &view); err != nil {
		return err
	}
	var live corev1.Node
	if err := c.get(ctx, "/api/v1/nodes/"+nodeName, &live); err != nil {
		return err
	}
	if len(view.Rules) == 0 || len(live.Status.Conditions) == 0 {
		return fmt.Errorf("role aggregation and the node: %w", errNotYet)
	}
	return nil
}

func node() corev1.Node {
	room := corev1.ResourceList{
		corev1.ResourceCPU:              resource.MustParse("100k"),
		corev1.ResourceMemory:           resource.MustParse("1Pi"),
		corev1.ResourceEphemeralStorage: resource.MustParse("1Pi"),
		corev1.ResourcePods:             resource.MustParse("60k"),
	}
	return corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: nodeName, Labels: map[string]string{
			corev1.LabelHostname: nodeName, corev1.LabelOSStable: "linux", corev1.LabelArchStable: "amd64",
			corev1.LabelTopologyZone: nodeName,
		}},
		Status: corev1.NodeStatus{
			Capacity: room, Allocatable: room,
			Addresses: []corev1.NodeAddress{{Type: corev1.NodeInternalIP, Address: "127.0.0.1"}},
		},
	}
}

func storageClass() storagev1.StorageClass {
	return storagev1.StorageClass{
		ObjectMeta: metav1.ObjectMeta{
			Name:        "standard",
			Annotations: map[string]string{"storageclass.kubernetes.io/is-default-class": "true"},
		},
		Provisioner:          "sandbox.tazuna.dev/volume",
		AllowVolumeExpansion: new(true),
	}
}
