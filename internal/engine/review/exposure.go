package review

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/tazuna/terraform-provider-tazuna/internal/engine/review/fielddiff"
	"github.com/tazuna/terraform-provider-tazuna/internal/kinds"
	"github.com/tazuna/terraform-provider-tazuna/internal/object"
)

// gainedPrivileges says what an object's Pods may do that they could not before, and which protections they lose.
// before is nil for a new object.
func gainedPrivileges(before, after object.Object) (messages []string) {
	if after.Key().Type == object.Namespace {
		return podSecurityChange(before, after)
	}
	old, next := securityOf(before), securityOf(after)
	for _, holder := range fielddiff.SortedUnion(next, nil) {
		var parts []string
		if gained := missingFrom(next[holder].privileges, old[holder].privileges); len(gained) > 0 {
			parts = append(parts, "gains "+strings.Join(gained, ", "))
		}
		if lost := missingFrom(old[holder].protections, next[holder].protections); len(lost) > 0 {
			parts = append(parts, "loses "+strings.Join(lost, ", "))
		}
		if len(parts) > 0 {
			messages = append(messages, holder+" "+strings.Join(parts, "; "))
		}
	}
	return messages
}

func missingFrom(items, others []string) []string {
	return slices.DeleteFunc(slices.Clone(items), func(item string) bool { return slices.Contains(others, item) })
}

func podSecurityChange(before, after object.Object) []string {
	const label = "pod-security.kubernetes.io/enforce"
	strictness := []string{"privileged", "baseline", "restricted"}
	was, is := before.Text("metadata", "labels", label), after.Text("metadata", "labels", label)
	isLooser := slices.Index(strictness, is) < slices.Index(strictness, was)
	if was == is || !isLooser && is != "privileged" {
		return nil
	}
	return []string{fmt.Sprintf("the Pod Security level goes from %s to %s", cmp.Or(was, "unset"), cmp.Or(is, "unset"))}
}

// security is what a Pod or a container is allowed, and what it gives up, in the terms of the Pod Security Standards.
type security struct{ privileges, protections []string }

// securityOf has an entry for "the Pod", and one for each container.
func securityOf(o object.Object) map[string]security {
	at, hasPods := kinds.PodSpec(o.Key().Type)
	if !hasPods {
		return nil
	}
	spec, _ := o.Value(at).(map[string]any)
	pod := object.Object(spec)
	all := map[string]security{"the Pod": podSecurity(pod)}
	for _, container := range slices.Concat(pod.Items("initContainers"), pod.Items("containers")) {
		all["container "+container.Text("name")] = containerSecurity(pod, container)
	}
	return all
}

func podSecurity(pod object.Object) (s security) {
	for _, name := range []string{"hostNetwork", "hostPID", "hostIPC"} {
		if pod[name] == true {
			s.privileges = append(s.privileges, name)
		}
	}
	for _, volume := range pod.Items("volumes") {
		if volume["hostPath"] != nil {
			s.privileges = append(s.privileges, "hostPath "+volume.Text("hostPath", "path"))
		}
	}
	if pod["hostUsers"] == false {
		s.protections = append(s.protections, "hostUsers: false")
	}
	return s
}

func containerSecurity(pod, container object.Object) (s security) {
	// A container takes from its Pod each setting that it does not have.
	setting := func(names ...string) any {
		names = append([]string{"securityContext"}, names...)
		if own := container.Field(names...); own != nil {
			return own
		}
		return pod.Field(names...)
	}
	note := func(list *[]string, holds bool, name string) {
		if holds {
			*list = append(*list, name)
		}
	}
	seccomp := setting("seccompProfile", "type")
	note(&s.privileges, setting("privileged") == true, "privileged")
	note(&s.privileges, setting("allowPrivilegeEscalation") == true, "allowPrivilegeEscalation")
	note(&s.privileges, setting("runAsUser") == int64(0), "runAsUser 0")
	note(&s.privileges, setting("procMount") == "Unmasked", "an unmasked /proc")
	note(&s.privileges, setting("windowsOptions", "hostProcess") == true, "hostProcess")
	note(&s.privileges, setting("appArmorProfile", "type") == "Unconfined", "unconfined AppArmor")
	note(&s.privileges, seccomp == "Unconfined", "unconfined seccomp")
	for _, capability := range textsOf(setting("capabilities", "add")) {
		s.privileges = append(s.privileges, "CAP_"+strings.TrimPrefix(capability, "CAP_"))
	}
	for _, port := range container.Items("ports") {
		note(&s.privileges, port.Int("hostPort") != 0, fmt.Sprint("hostPort ", port.Int("hostPort")))
	}
	note(&s.protections, setting("runAsNonRoot") == true, "runAsNonRoot")
	note(&s.protections, setting("readOnlyRootFilesystem") == true, "readOnlyRootFilesystem")
	note(&s.protections, setting("allowPrivilegeEscalation") == false, "allowPrivilegeEscalation: false")
	note(&s.protections, seccomp != nil && seccomp != "Unconfined", "its seccomp profile")
	for _, capability := range textsOf(setting("capabilities", "drop")) {
		dropsAll := strings.EqualFold(capability, "ALL")
		note(&s.protections, dropsAll, "drop ALL")
	}
	return s
}

func textsOf(value any) (texts []string) {
	items, _ := value.([]any)
	for _, item := range items {
		texts = append(texts, fmt.Sprint(item))
	}
	return texts
}

// changedWebhooks says how an object comes to intercept requests, or intercepts others than before. before is nil for a new object.
func changedWebhooks(before, after object.Object) (messages []string) {
	switch t := after.Key().Type; {
	case t == object.CRD && usesConversionWebhook(after) && !usesConversionWebhook(before):
		return []string{"its versions are converted by a webhook"}
	case t == object.APIService && before == nil && after.Map("spec", "service") != nil:
		return []string{"new: the API server passes this group to the Service " + serviceName(after.Map("spec", "service"))}
	case t.Group != "admissionregistration.k8s.io":
		return nil
	case !strings.HasSuffix(t.Kind, "WebhookConfiguration") && before == nil:
		return []string{"new"}
	case !strings.HasSuffix(t.Kind, "WebhookConfiguration") && !object.Equal(before["spec"], after["spec"]):
		return []string{"its spec changes"}
	}
	old, next := webhooksOf(before), webhooksOf(after)
	for _, name := range fielddiff.SortedUnion(old, next) {
		switch {
		case next[name] == nil:
			messages = append(messages, name+" is removed")
		case old[name] == nil:
			messages = append(messages, fmt.Sprintf("%s is new, with failurePolicy %s, on %s", name, failurePolicy(next[name]), intercepted(next[name])))
		default:
			if changes := webhookChanges(old[name], next[name]); len(changes) > 0 {
				messages = append(messages, name+": "+strings.Join(changes, "; "))
			}
		}
	}
	return messages
}

func usesConversionWebhook(definition object.Object) bool {
	return definition.Text("spec", "conversion", "strategy") == "Webhook"
}

func serviceName(service object.Object) string {
	return service.Text("namespace") + "/" + service.Text("name")
}

func webhooksOf(configuration object.Object) map[string]object.Object {
	webhooks := map[string]object.Object{}
	for _, webhook := range configuration.Items("webhooks") {
		webhooks[webhook.Text("name")] = webhook
	}
	return webhooks
}

func failurePolicy(webhook object.Object) string {
	return cmp.Or(webhook.Text("failurePolicy"), "Fail")
}

// intercepted is such as "CREATE, UPDATE of pods; DELETE of secrets".
func intercepted(webhook object.Object) string {
	var rules []string
	for _, rule := range webhook.Items("rules") {
		rules = append(rules, strings.Join(textsOf(rule["operations"]), ", ")+" of "+strings.Join(textsOf(rule["resources"]), ", "))
	}
	return cmp.Or(strings.Join(rules, "; "), "nothing")
}

// webhookChanges names what changes and shows only new values, because the old ones may be the cluster's.
func webhookChanges(before, after object.Object) (changes []string) {
	if failurePolicy(before) != failurePolicy(after) {
		changes = append(changes, "failurePolicy becomes "+failurePolicy(after))
	}
	if intercepted(before) != intercepted(after) {
		changes = append(changes, "it comes to be on "+intercepted(after))
	}
	for _, name := range []string{"namespaceSelector", "objectSelector", "matchConditions"} {
		// The server fills in an empty selector.
		if len(object.Uncovered("", before[name], after[name]))+len(object.Uncovered("", after[name], before[name])) > 0 {
			changes = append(changes, name+" changes")
		}
	}
	backend := func(webhook object.Object) string {
		return cmp.Or(webhook.Text("clientConfig", "url"), "the Service "+serviceName(webhook.Map("clientConfig", "service")))
	}
	if backend(before) != backend(after) {
		changes = append(changes, "it comes to call "+backend(after))
	}
	return changes
}
