package kinds

import (
	"cmp"

	"github.com/tazuna/terraform-provider-tazuna/internal/object"
)

const (
	admissionGroup   = "admissionregistration.k8s.io"
	certificateGroup = "certificates.k8s.io"
	flowControlGroup = "flowcontrol.apiserver.k8s.io"
	networkingGroup  = "networking.k8s.io"
	rbacGroup        = "rbac.authorization.k8s.io"
	resourceGroup    = "resource.k8s.io"
	storageGroup     = "storage.k8s.io"
)

func core(kind string) object.Type { return object.Type{Kind: kind} }

func in(group, kind string) object.Type { return object.Type{Group: group, Kind: kind} }

func fieldsOf(parent object.Pointer, names ...string) (fields []object.Pointer) {
	for _, name := range names {
		fields = append(fields, parent.Child(name))
	}
	return fields
}

var (
	webhookBundles  = []object.Pointer{"/webhooks/*/clientConfig/caBundle"}
	roleRefDefaults = Defaults{"/roleRef/apiGroup": rbacGroup}
	podTemplate     = core("PodTemplate")
	rollingUpdate   = []Derived{{In: "/spec/updateStrategy", Field: "/rollingUpdate", Cause: valueOf("/type")}}
	deviceDefaults  = Defaults{"/devices/requests/*/exactly/allocationMode": "ExactCount", "/devices/requests/*/exactly/count": int64(1),
		"/devices/requests/*/firstAvailable/*/allocationMode": "ExactCount", "/devices/requests/*/firstAvailable/*/count": int64(1),
		"/devices/requests/*/exactly/tolerations/*/operator": "Equal", "/devices/requests/*/firstAvailable/*/tolerations/*/operator": "Equal"}
)

// table has a row for each kind that departs from the general rules in Of.
var table = map[object.Type]Kind{
	object.Namespace: {Stage: Definitions, ClusterScoped: true, Protected: true, NoStatus: true},
	object.CRD: {
		Stage: Definitions, ClusterScoped: true, Protected: true,
		Immutable: []object.Pointer{"/spec/scope", "/spec/names/kind"},
		CABundles: []object.Pointer{"/spec/conversion/webhook/clientConfig/caBundle"},
	},

	core("ServiceAccount"):               {Stage: Rules, NoStatus: true, Rewrites: []Rewrite{openShiftPullSecret}},
	in(rbacGroup, "Role"):                {Stage: Rules, NoStatus: true},
	in(rbacGroup, "ClusterRole"):         {Stage: Rules, ClusterScoped: true, NoStatus: true, Normalise: dropAggregatedRules},
	core("ResourceQuota"):                {Stage: Rules, Immutable: fieldsOf("/spec", "scopes")},
	core("LimitRange"):                   {Stage: Rules},
	in(networkingGroup, "NetworkPolicy"): {Stage: Rules, Derived: []Derived{{In: "/spec", Field: "/policyTypes", Cause: hasItems("/egress")}}},
	in(networkingGroup, "IngressClass"):  {Stage: Rules, ClusterScoped: true, Immutable: fieldsOf("/spec", "controller")},
	in("node.k8s.io", "RuntimeClass"):    {Stage: Rules, ClusterScoped: true, Immutable: fieldsOf("", "handler")},
	in("scheduling.k8s.io", "PriorityClass"): {
		Stage: Rules, ClusterScoped: true,
		Immutable: fieldsOf("", "value", "preemptionPolicy"),
		Defaults:  Defaults{"/preemptionPolicy": "PreemptLowerPriority"},
	},
	in(storageGroup, "StorageClass"): {
		Stage: Rules, ClusterScoped: true,
		Immutable: fieldsOf("", "provisioner", "parameters", "reclaimPolicy", "volumeBindingMode"),
		Defaults:  Defaults{"/reclaimPolicy": "Delete", "/volumeBindingMode": "Immediate"},
	},
	object.Volume: {
		Stage: Rules, ClusterScoped: true, Protected: true,
		Immutable: fieldsOf("/spec", "volumeMode", "nodeAffinity", "csi", "nfs", "hostPath", "local", "iscsi", "fc"),
		SetOnce:   fieldsOf("/spec", "nodeAffinity"),
		Defaults:  Defaults{"/spec/volumeMode": "Filesystem", "/spec/hostPath/type": ""},
	},

	in(rbacGroup, "RoleBinding"): {Stage: Inputs, NoStatus: true, Immutable: fieldsOf("", "roleRef"), Defaults: roleRefDefaults},
	in(rbacGroup, "ClusterRoleBinding"): {
		Stage: Inputs, ClusterScoped: true, NoStatus: true, Immutable: fieldsOf("", "roleRef"), Defaults: roleRefDefaults,
	},
	object.ConfigMap: {Stage: Inputs, NoStatus: true, Freezable: true},
	object.Secret: {
		Stage: Inputs, NoStatus: true, Freezable: true, Normalise: foldStringData,
		Immutable: fieldsOf("", "type"),
		Defaults:  Defaults{"/type": "Opaque"},
	},
	object.Claim: {
		Stage: Inputs, Protected: true,
		Immutable: append(fieldsOf("/spec", "storageClassName", "accessModes", "volumeMode", "volumeName", "selector", "dataSource", "dataSourceRef"),
			"/spec/resources/limits"),
		SetOnce:  fieldsOf("/spec", "volumeName", "storageClassName"),
		Defaults: Defaults{"/spec/volumeMode": "Filesystem"},
	},
	object.Service: {
		Stage: Inputs, Ready: serviceReadiness,
		Immutable: fieldsOf("/spec", "clusterIP", "clusterIPs", "loadBalancerClass", "healthCheckNodePort"),
		MayChange: serviceAllowsChange,
		Exclusive: []object.Pointer{"/spec/ports/*/nodePort", "/spec/healthCheckNodePort", "/spec/clusterIP"},
		Derived: []Derived{
			{In: "/spec", Field: "/sessionAffinityConfig", Cause: valueOf("/sessionAffinity")},
			{In: "/spec", Field: "/clusterIPs", Cause: equals("/clusterIP", "None")},
			{In: "/spec", Field: "/internalTrafficPolicy", Cause: equals("/type", "ExternalName")},
		},
	},

	in("apps", "Deployment"): {
		Stage: Workloads, Pods: LongRunning, Ready: deploymentReadiness, HoldsPods: whilePaused,
		Immutable: fieldsOf("/spec", "selector"),
		Derived:   []Derived{{In: "/spec/strategy", Field: "/rollingUpdate", Cause: valueOf("/type")}},
	},
	in("apps", "DaemonSet"): {
		Stage: Workloads, Pods: LongRunning, Ready: daemonSetReadiness, HoldsPods: whileOnDelete, Derived: rollingUpdate,
		Immutable: fieldsOf("/spec", "selector"),
	},
	in("apps", "ReplicaSet"):      {Stage: Workloads, Pods: LongRunning, HoldsPods: untilDeleted, Immutable: fieldsOf("/spec", "selector")},
	core("ReplicationController"): {Stage: Workloads, Pods: LongRunning, HoldsPods: untilDeleted, CopiesPodLabels: true},
	object.StatefulSet: {
		Stage: Workloads, Pods: LongRunning, HoldsPods: whileOnDelete, Derived: rollingUpdate,
		Immutable: fieldsOf("/spec", "selector", "volumeClaimTemplates", "serviceName", "podManagementPolicy"),
		Defaults: Defaults{
			"/spec/podManagementPolicy":                    "OrderedReady",
			"/spec/volumeClaimTemplates/*/apiVersion":      "v1",
			"/spec/volumeClaimTemplates/*/kind":            "PersistentVolumeClaim",
			"/spec/volumeClaimTemplates/*/spec/volumeMode": "Filesystem",
			"/spec/volumeClaimTemplates/*/status/phase":    "Pending",
		},
	},
	object.Job: {
		Stage: Workloads, Pods: RunOnce, Ready: jobReadiness, FillDefaults: fillCompletions, CopiesPodLabels: true,
		Immutable: fieldsOf("/spec", "template", "selector", "completions", "completionMode", "podFailurePolicy", "backoffLimitPerIndex", "successPolicy", "managedBy"),
		Defaults: Defaults{
			"/spec/completionMode": "NonIndexed", "/spec/podFailurePolicy/rules/*/onPodConditions/*/status": "True",
		},
	},
	object.Pod: {
		Stage: Workloads, Pods: RunOnce, Ready: podReadiness, FillDefaults: fillContainerDefaults,
		Immutable: fieldsOf("", "spec"),
		Defaults:  Defaults{"/spec/enableServiceLinks": true},
	},
	in("batch", "CronJob"):                  {Stage: Workloads, Pods: Scheduled},
	object.Ingress:                          {Stage: Workloads, Ready: addressReadiness},
	object.Autoscaler:                       {Stage: Workloads, Ready: autoscalerReadiness},
	in("discovery.k8s.io", "EndpointSlice"): {Stage: Workloads, Immutable: fieldsOf("", "addressType")},
	in(storageGroup, "CSIDriver"): {
		Stage: Workloads, ClusterScoped: true,
		Immutable: fieldsOf("/spec", "attachRequired", "volumeLifecycleModes"),
		Defaults:  Defaults{"/spec/attachRequired": true, "/spec/volumeLifecycleModes": []any{"Persistent"}},
	},
	in(storageGroup, "VolumeAttributesClass"): {Stage: Workloads, ClusterScoped: true, Immutable: fieldsOf("", "driverName", "parameters")},

	in(resourceGroup, "ResourceClaim"):         {Stage: Workloads, Immutable: fieldsOf("", "spec"), Defaults: deviceDefaults.under("/spec")},
	in(resourceGroup, "ResourceClaimTemplate"): {Stage: Workloads, Immutable: fieldsOf("", "spec"), Defaults: deviceDefaults.under("/spec/spec")},

	core("ComponentStatus"): {Stage: Workloads, ClusterScoped: true},
	core("Node"):            {Stage: Workloads, ClusterScoped: true},
	in(certificateGroup, "CertificateSigningRequest"):  {Stage: Workloads, ClusterScoped: true},
	in(certificateGroup, "ClusterTrustBundle"):         {Stage: Workloads, ClusterScoped: true},
	in(flowControlGroup, "FlowSchema"):                 {Stage: Workloads, ClusterScoped: true},
	in(flowControlGroup, "PriorityLevelConfiguration"): {Stage: Workloads, ClusterScoped: true},
	in(networkingGroup, "IPAddress"):                   {Stage: Workloads, ClusterScoped: true},
	in(networkingGroup, "ServiceCIDR"):                 {Stage: Workloads, ClusterScoped: true},
	in("extensions", "PodSecurityPolicy"):              {Stage: Workloads, ClusterScoped: true},
	in("policy", "PodSecurityPolicy"):                  {Stage: Workloads, ClusterScoped: true},
	in(resourceGroup, "DeviceClass"):                   {Stage: Workloads, ClusterScoped: true},
	in(resourceGroup, "DeviceTaintRule"):               {Stage: Workloads, ClusterScoped: true},
	in(resourceGroup, "ResourceSlice"):                 {Stage: Workloads, ClusterScoped: true},
	in(storageGroup, "CSINode"):                        {Stage: Workloads, ClusterScoped: true},
	in(storageGroup, "VolumeAttachment"):               {Stage: Workloads, ClusterScoped: true},

	in(admissionGroup, "MutatingWebhookConfiguration"): {
		Stage: Interceptors, ClusterScoped: true, CABundles: webhookBundles, Rewrites: []Rewrite{aksNamespaceSelector},
	},
	in(admissionGroup, "ValidatingWebhookConfiguration"): {
		Stage: Interceptors, ClusterScoped: true, CABundles: webhookBundles, Rewrites: []Rewrite{aksNamespaceSelector, istioFailurePolicy},
	},
	in(admissionGroup, "MutatingAdmissionPolicy"):          {Stage: Interceptors, ClusterScoped: true},
	in(admissionGroup, "MutatingAdmissionPolicyBinding"):   {Stage: Interceptors, ClusterScoped: true},
	in(admissionGroup, "ValidatingAdmissionPolicy"):        {Stage: Interceptors, ClusterScoped: true},
	in(admissionGroup, "ValidatingAdmissionPolicyBinding"): {Stage: Interceptors, ClusterScoped: true},
	object.APIService: {Stage: Interceptors, ClusterScoped: true, CABundles: fieldsOf("/spec", "caBundle"), Ready: apiServiceReadiness},

	// A paused Rollout waits for a person to promote it, and a degraded one can recover.
	in("argoproj.io", "Rollout"):  {Stage: CustomResources, Ready: byPhase([]string{"Healthy", "Paused"}, nil)},
	in("argoproj.io", "Workflow"): {Stage: CustomResources, Ready: byPhase([]string{"Succeeded"}, []string{"Failed", "Error"})},
}

// serviceAllowsChange reports whether a Service can be updated in place. The server keeps an allocated
// value that is left out, and a field is free to change along with the type that needs it.
func serviceAllowsChange(field object.Pointer, after, live object.Object) bool {
	staysBalanced := after.Text("spec", "type") == "LoadBalancer" && live.Text("spec", "type") == "LoadBalancer"
	switch field {
	case "/spec/loadBalancerClass":
		return !staysBalanced
	case "/spec/healthCheckNodePort":
		return after.Int("spec", "healthCheckNodePort") == 0 || live.Value(field) == nil
	}
	wanted, have := clusterIPOf(after), clusterIPOf(live)
	addressLeftOut := wanted == "" && have != "None"
	return wanted == have || have == "" || addressLeftOut || after.Text("spec", "type") == "ExternalName"
}

// clusterIPOf returns a Service's first address, which either of two fields can state.
func clusterIPOf(service object.Object) string {
	first, _ := service.Value("/spec/clusterIPs/0").(string)
	return cmp.Or(service.Text("spec", "clusterIP"), first)
}

const deleted = "they are deleted"

func untilDeleted(object.Object) string { return deleted }

func whileOnDelete(workload object.Object) string {
	if workload.Text("spec", "updateStrategy", "type") == "OnDelete" {
		return deleted + ", because its update strategy is OnDelete"
	}
	return ""
}

func whilePaused(deployment object.Object) string {
	if deployment.Field("spec", "paused") == true {
		return "it is resumed, because it is paused"
	}
	return ""
}
