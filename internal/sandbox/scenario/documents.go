package scenario

import "fmt"

// Namespace is the Namespace of a Case.
const Namespace = "{apiVersion: v1, kind: Namespace, metadata: {name: NS_}}"

// ConfigMap has one key, "value".
func ConfigMap(name, value string) string {
	return fmt.Sprintf("{apiVersion: v1, kind: ConfigMap, metadata: {name: %q}, data: {value: %q}}", name, value)
}

// Secret has one key, "password".
func Secret(name, password string) string {
	return fmt.Sprintf("{apiVersion: v1, kind: Secret, metadata: {name: %q}, stringData: {password: %q}}", name, password)
}

// Deployment has one replica of one container, "main".
func Deployment(name, image string) string {
	return fmt.Sprintf(`apiVersion: apps/v1
kind: Deployment
metadata: {name: %s}
spec:
  replicas: 1
  selector: {matchLabels: {app: %[1]s}}
  template:
    metadata: {labels: {app: %[1]s}}
    spec:
      containers:
        - name: main
          image: %q`, name, image)
}

// Job has one container, "main", and is not retried.
func Job(name, image string) string {
	return fmt.Sprintf(`apiVersion: batch/v1
kind: Job
metadata: {name: %s}
spec:
  backoffLimit: 0
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: main
          image: %q`, name, image)
}

// Service has port 80.
func Service(name string) string {
	return fmt.Sprintf("{apiVersion: v1, kind: Service, metadata: {name: %s}, spec: {selector: {app: %[1]s}, ports: [{name: http, port: 80}]}}", name)
}

// Claim is a PersistentVolumeClaim.
func Claim(name string) string {
	return fmt.Sprintf("{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: %s}, "+
		"spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}", name)
}

// WidgetCRD defines the namespaced kind Widget.NS_.example.org, whose spec has
// the string "colour" and any further properties given in flow style.
func WidgetCRD(properties string) string {
	return `apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.NS_.example.org}
spec:
  group: NS_.example.org
  scope: Namespaced
  names: {kind: Widget, plural: widgets}
  versions:
    - name: v1
      served: true
      storage: true
      schema: {openAPIV3Schema: {type: object, properties: {spec: {type: object, properties: {colour: {type: string}, ` + properties + `}}}}}`
}

// Widget is a resource of WidgetCRD, with a spec in flow style.
func Widget(name, spec string) string {
	return fmt.Sprintf("{apiVersion: NS_.example.org/v1, kind: Widget, metadata: {name: %s}, spec: %s}", name, spec)
}
