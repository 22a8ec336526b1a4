package kinds

import "github.com/tazuna/terraform-provider-tazuna/internal/object"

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
)

// table has a row for each kind that departs from the general rules in Of.
var table = map[object.Type]Kind{
	object.Namespace: {Stage: Definitions, ClusterScoped: true, Protected: true, NoStatus: true},
	object.CRD: {
		Stage: Definitions, ClusterScoped: true, Protected: true,
		Immutable: []object.Pointer{"/spec/scope", "/spec/names/kind"},
		CABundles: []object.Pointer{"/spec/conversion/webhook/clientConfig/caBundle"},
	},

	core("ServiceAccount"):               {Stage: Rules, NoStatus: true},
	in(rbacGroup, "Role"):                {Stage: Rules, NoStatus: true},
	in(rbacGroup, "ClusterRole"):         {Stage: Rules, ClusterScoped: true, NoStatus: true, Normalise: dropAggregatedRules},
	core("ResourceQuota"):                {Stage: Rules, Immutable: fieldsOf("/spec", "scopes")},
	core("LimitRange"):                   {Stage: Rules},
	in(networkingGroup, "NetworkPolicy"): {Stage: Rules},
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
		Immutable: fieldsOf("/spec", "storageClassName", "accessModes", "volumeMode", "volumeName", "selector", "dataSource", "dataSourceRef"),
		SetOnce:   fieldsOf("/spec", "volumeName", "storageClassName"),
		Defaults:  Defaults{"/spec/volumeMode": "Filesystem"},
	},
	object.Service: {Stage: Inputs, Ready: serviceReadiness, Immutable: fieldsOf("/spec", "clusterIP"), SetOnce: fieldsOf("/spec", "clusterIP"), MayChange: keepsClusterIP},

	in("apps", "Deployment"):      {Stage: Workloads, Pods: LongRunning, Ready: deploymentReadiness, Immutable: fieldsOf("/spec", "selector")},
	in("apps", "DaemonSet"):       {Stage: Workloads, Pods: LongRunning, Ready: daemonSetReadiness, Immutable: fieldsOf("/spec", "selector")},
	in("apps", "ReplicaSet"):      {Stage: Workloads, Pods: LongRunning, Immutable: fieldsOf("/spec", "selector")},
	core("ReplicationController"): {Stage: Workloads, Pods: LongRunning},
	object.StatefulSet: {
		Stage: Workloads, Pods: LongRunning,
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
		Stage: Workloads, Pods: RunOnce, Ready: jobReadiness,
		Immutable: fieldsOf("/spec", "template", "selector", "completions", "completionMode", "podFailurePolicy", "backoffLimitPerIndex", "successPolicy"),
		Defaults:  Defaults{"/spec/completionMode": "NonIndexed", "/spec/completions": int64(1)},
	},
	object.Pod: {
		Stage: Workloads, Pods: RunOnce, Ready: podReadiness,
		Immutable: fieldsOf("", "spec"),
		Defaults:  Defaults{"/spec/enableServiceLinks": true},
	},
	object.Ingress:                          {Stage: Workloads, Ready: addressReadiness},
	object.Autoscaler:                       {Stage: Workloads, Ready: autoscalerReadiness},
	in("batch", "CronJob"):                  {Stage: Workloads, Pods: Scheduled},
	in("discovery.k8s.io", "EndpointSlice"): {Stage: Workloads, Immutable: fieldsOf("", "addressType")},
	in(storageGroup, "CSIDriver"): {
		Stage: Workloads, ClusterScoped: true,
		Immutable: fieldsOf("/spec", "attachRequired", "volumeLifecycleModes"),
		Defaults:  Defaults{"/spec/attachRequired": true, "/spec/volumeLifecycleModes": []any{"Persistent"}},
	},
	in(storageGroup, "VolumeAttributesClass"): {Stage: Workloads, ClusterScoped: true, Immutable: fieldsOf("", "driverName", "parameters")},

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

	in(admissionGroup, "MutatingWebhookConfiguration"):     {Stage: Interceptors, ClusterScoped: true, CABundles: webhookBundles},
	in(admissionGroup, "ValidatingWebhookConfiguration"):   {Stage: Interceptors, ClusterScoped: true, CABundles: webhookBundles},
	in(admissionGroup, "MutatingAdmissionPolicy"):          {Stage: Interceptors, ClusterScoped: true},
	in(admissionGroup, "MutatingAdmissionPolicyBinding"):   {Stage: Interceptors, ClusterScoped: true},
	in(admissionGroup, "ValidatingAdmissionPolicy"):        {Stage: Interceptors, ClusterScoped: true},
	in(admissionGroup, "ValidatingAdmissionPolicyBinding"): {Stage: Interceptors, ClusterScoped: true},
	object.APIService: {Stage: Interceptors, ClusterScoped: true, CABundles: fieldsOf("/spec", "caBundle"), Ready: apiServiceReadiness},

	// A paused Rollout waits for a person to promote it, and a degraded one can recover.
	in("argoproj.io", "Rollout"):  {Stage: CustomResources, Ready: byPhase([]string{"Healthy", "Paused"}, nil)},
	in("argoproj.io", "Workflow"): {Stage: CustomResources, Ready: byPhase([]string{"Succeeded"}, []string{"Failed", "Error"})},
}

// keepsClusterIP reports whether a Service can be updated in place: the server
// keeps an address that is left out, and an ExternalName Service needs none.
func keepsClusterIP(field object.Pointer, after, live object.Object) bool {
	wanted := after.Value(field)
	addressLeftOut := wanted == nil && live.Value(field) != "None"
	return wanted == "" || addressLeftOut || after.Text("spec", "type") == "ExternalName"
}
