package disruption

import (
	"cmp"
	"fmt"
	"path"
	"testing"

	"github.com/tazuna/terraform-provider-tazuna/internal/object"
)

func TestChangesAreClassified(t *testing.T) {
	kind := func(apiVersion, kind, shape string) func(string) object.Object {
		return func(fields string) object.Object {
			o, err := object.Parse(fmt.Sprintf(`{"apiVersion": %q, "kind": %q, "metadata": {"name": "a"}, `+shape+`}`, apiVersion, kind, fields))
			if err != nil {
				t.Fatal(err)
			}
			return o
		}
	}
	var (
		podSpec   = kind("apps/v1", "Deployment", `"spec": {"template": {"spec": {%s}}}`)
		container = kind("apps/v1", "Deployment", `"spec": {"template": {"spec": {"containers": [{%s}]}}}`)
		selector  = kind("apps/v1", "DaemonSet", `"spec": {"selector": {"matchLabels": {%s}}}`)
		template  = kind("apps/v1", "StatefulSet", `"spec": {"volumeClaimTemplates": [{"spec": {%s}}]}`)
		job       = kind("batch/v1", "Job", `"spec": {%s}`)
		cron      = kind("batch/v1", "CronJob", `"spec": {"jobTemplate": {"spec": {"template": {"spec": {%s}}}}}`)
		pod       = kind("v1", "Pod", `"spec": {%s}`)
		service   = kind("v1", "Service", `"spec": {%s}`)
		claim     = kind("v1", "PersistentVolumeClaim", `"spec": {%s}`)
		frozen    = kind("v1", "ConfigMap", `"immutable": true, "data": {%s}`)
		binding   = kind("rbac.authorization.k8s.io/v1", "RoleBinding", `"roleRef": {%s}`)
	)
	const adopted = "(adopted)"
	// live is before unless it is given. want is the class and the end of the field.
	for _, c := range []struct {
		make                      func(string) object.Object
		before, after, live, want string
	}{
		{container, `"image": "a:1"`, `"image": "a:2"`, "", "restart image"},
		{container, `"image": "a:1"`, `"image": "a:1", "imagePullPolicy": "IfNotPresent"`, "", ""},
		{container, `"image": "a:1"`, `"image": "a:1", "imagePullPolicy": "Always"`, "", "restart imagePullPolicy"},
		{container, `"image": "host:5000/a"`, `"image": "host:5000/a", "imagePullPolicy": "IfNotPresent"`, "", "restart imagePullPolicy"},
		{container, `"resources": {"limits": {"memory": "1Gi"}}`, `"resources": {"limits": {"memory": "1024Mi"}}`, "", ""},
		{container, ``, `"resources": {}, "env": [], "tty": false`, "", ""},
		{container, ``, `"securityContext": {"runAsUser": 0}`, "", "restart runAsUser"},
		{container, `"livenessProbe": {"periodSeconds": 10, "initialDelaySeconds": 0}`, `"livenessProbe": {}`, "", ""},
		{container, `"env": [{"name": "A", "value": ""}]`, `"env": [{"name": "A"}]`, "", ""},
		{container, `"args": ["(sensitive #1)"]`, `"args": ["(sensitive #2)"]`, "", "restart 0"},
		{podSpec, `"nodeSelector": {"role": ""}`, ``, "", "restart role"},
		{podSpec, `"tolerations": [{"key": "a"}]`, `"tolerations": [{"key": "a", "tolerationSeconds": 0}]`, "", "restart tolerationSeconds"},
		{podSpec, `"terminationGracePeriodSeconds": 30`, `"terminationGracePeriodSeconds": 0`, "", "restart terminationGracePeriodSeconds"},
		{podSpec, adopted, `"hostNetwork": false`, `"dnsPolicy": "ClusterFirst"`, ""},
		{podSpec, adopted, `"automountServiceAccountToken": false`, `"dnsPolicy": "ClusterFirst"`, "restart automountServiceAccountToken"},
		{cron, `"hostname": "a"`, `"hostname": "b"`, "", ""},
		{selector, `"a": "1"`, `"a": "1", "b": ""`, "", "recreate b"},
		{selector, `"a": "1", "b": "2"`, `"a": "1"`, "", "recreate b"},
		{selector, adopted, `"a": "1"`, `"a": "1", "b": "2"`, "recreate b"},
		{template, `"volumeMode": "Filesystem"`, ``, "", ""},
		{template, `"volumeMode": "Block"`, ``, "", "recreate volumeMode"},
		{template, `"resources": {"requests": {"storage": "1Gi"}}`, `"resources": {"requests": {"storage": "1024Mi"}}`, "", ""},
		{template, ``, `"storageClassName": ""`, "", "recreate storageClassName"},
		{job, `"completions": 1, "backoffLimit": 1`, `"backoffLimit": 2`, "", ""},
		{job, `"completions": 2`, ``, "", "recreate completions"},
		{pod, adopted, `"volumes": [{"name": "a"}]`, `"volumes": [{"name": "token"}, {"name": "a"}]`, ""},
		{pod, adopted, `"volumes": [{"name": "b"}]`, `"volumes": [{"name": "token"}, {"name": "a"}]`, "recreate volumes"},
		{service, `"clusterIP": "10.0.0.1"`, ``, "", ""},
		{service, ``, `"clusterIP": "10.0.0.1"`, `"clusterIP": "10.0.0.1"`, ""},
		{service, ``, `"clusterIP": "None"`, `"clusterIP": "10.0.0.1"`, "recreate clusterIP"},
		{service, `"clusterIP": "None"`, ``, "", "recreate clusterIP"},
		{claim, ``, `"storageClassName": "standard"`, `"storageClassName": "standard"`, ""},
		{claim, ``, `"storageClassName": "fast"`, `"storageClassName": "standard"`, "recreate storageClassName"},
		{claim, ``, `"volumeName": "disk"`, "", ""},
		{frozen, `"a": "1", "b": ""`, `"a": "1"`, "", "recreate b"},
		{binding, adopted, `"apiGroup": "", "name": "a"`, `"apiGroup": "rbac.authorization.k8s.io", "name": "a"`, ""},
		{binding, `"name": "a"`, `"name": "b"`, "", "recreate name"},
	} {
		change := Transition{After: c.make(c.after), Body: c.make(c.after), Live: c.make(cmp.Or(c.live, c.before))}
		if c.before != adopted {
			change.Before = c.make(c.before)
		}
		got := ""
		if disruption, field := change.Classify(); disruption != "" {
			got = string(disruption) + " " + path.Base(string(field))
		}
		if got != c.want {
			t.Errorf("%s {%s} to {%s}: got %q, want %q", change.After.Kind(), c.before, c.after, got, c.want)
		}
	}
}
