// Package workload generates the stack that the benchmark and the
// request-count tests apply.
package workload

import (
	"fmt"
	"path/filepath"
	"strings"

	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox/testenv"
)

// Workload is a stack of kustomize manifests. Each holds a Namespace, a Secret
// and some apps of a Deployment, Service, ConfigMap and ServiceAccount.
type Workload struct {
	Manifests, Apps int
	// Revision, when raised, changes one object: the image of the first app of
	// the first manifest, which is web:1 at revision 0.
	Revision int
}

// OfSize returns a workload of that many objects, rounded up to manifests of 50.
func OfSize(objects int) Workload { return Workload{Manifests: (objects + 49) / 50, Apps: 12} }

// Objects returns how many objects the workload holds.
func (w Workload) Objects() int { return w.Manifests * (2 + 4*w.Apps) }

// Name returns the name of a manifest, of its directory and of its Namespace.
func Name(manifest int) string { return fmt.Sprintf("team-%03d", manifest) }

// Documents returns a manifest's objects as YAML, the Namespace first.
func (w Workload) Documents(manifest int) []string {
	namespace := Name(manifest)
	documents := []string{fmt.Sprintf(namespaceYAML, namespace), fmt.Sprintf(secretYAML, namespace)}
	for app := range w.Apps {
		tag := 1
		if manifest == 0 && app == 0 {
			tag += w.Revision
		}
		documents = append(documents, strings.Split(fmt.Sprintf(appYAML, fmt.Sprintf("app-%02d", app), namespace, tag), "---\n")...)
	}
	return documents
}

// Files returns tazuna.yaml, a directory for each manifest, and a kustomization
// of them all for kubectl, keyed by relative path.
func (w Workload) Files() map[string]string {
	files := map[string]string{}
	var config, all strings.Builder
	for manifest := range w.Manifests {
		name := Name(manifest)
		fmt.Fprintf(&config, "    - {name: %s, type: kustomize, path: ./%[1]s}\n", name)
		fmt.Fprintf(&all, "  - %s\n", name)
		files[name+"/kustomization.yaml"] = "resources:\n  - objects.yaml\n"
		files[name+"/objects.yaml"] = strings.Join(w.Documents(manifest), "---\n")
	}
	files["tazuna.yaml"] = "apiVersion: tazuna.pepabo.com/v1\nkind: Tazuna\nspec:\n  manifests:\n" + config.String()
	files["kustomization.yaml"] = "resources:\n" + all.String()
	return files
}

// Write writes Files under dir and returns the path of tazuna.yaml.
func (w Workload) Write(dir string) (string, error) {
	return filepath.Join(dir, "tazuna.yaml"), testenv.Write(dir, w.Files())
}

const namespaceYAML = `apiVersion: v1
kind: Namespace
metadata:
  name: %s
`

const secretYAML = `apiVersion: v1
kind: Secret
metadata:
  name: database
  namespace: %s
data:
  password: YmVuY2htYXJrLW9ubHk=
`

const appYAML = `apiVersion: v1
kind: ServiceAccount
metadata:
  name: %[1]s
  namespace: %[2]s
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: %[1]s
  namespace: %[2]s
data:
  LOG_LEVEL: info
  PORT: "8080"
---
apiVersion: v1
kind: Service
metadata:
  name: %[1]s
  namespace: %[2]s
spec:
  selector:
    app: %[1]s
  ports:
    - name: http
      port: 80
      targetPort: 8080
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: %[1]s
  namespace: %[2]s
  labels:
    app: %[1]s
spec:
  replicas: 2
  selector:
    matchLabels:
      app: %[1]s
  template:
    metadata:
      labels:
        app: %[1]s
    spec:
      serviceAccountName: %[1]s
      containers:
        - name: web
          image: web:%[3]d
          ports:
            - containerPort: 8080
          envFrom:
            - configMapRef:
                name: %[1]s
            - secretRef:
                name: database
          resources:
            requests:
              cpu: 100m
              memory: 64Mi
`
