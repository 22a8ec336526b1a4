package object

import (
	"slices"
	"strings"
)

// role is what a field manager is to a stack that applies an object.
type role int

const (
	// self is our own apply.
	self role = iota
	// installer applied the whole object before we did. We take its place, and what only it states goes.
	installer
	// formerWriter wrote most of what we state, and more besides. It gives up what we state, and keeps the rest.
	formerWriter
	// sharer is a controller that declares some fields, or sets the replicas. It would put back what we took.
	sharer
	// editor changed some fields once.
	editor
)

func isOurs(entry Object) bool {
	return entry.Text("manager") == Manager && entry.Text("operation") == "Apply" && entry.Text("subresource") == ""
}

func isOurUpdate(entry Object) bool {
	return entry.Text("manager") == Manager && entry.Text("operation") == "Update" && entry.Text("subresource") == ""
}

// UpdatedByUs reports whether we own fields through an update, apart from our apply.
func (o Object) UpdatedByUs() bool {
	return slices.ContainsFunc(o.Items("metadata", "managedFields"), isOurUpdate)
}

// roleOf judges one entry of a live object's managed fields, by how much of an applied object it holds.
// A tool can call its manager anything, and a controller may share a name with one.
func roleOf(entry, live, applied Object, adopting bool) role {
	switch {
	case isOurs(entry):
		return self
	case isOurUpdate(entry):
		return installer
	case entry.Text("subresource") == "scale":
		return sharer
	case entry.Text("subresource") != "":
		return editor
	}
	declares, fields := entry.Text("operation") == "Apply", owned{fieldsOf(entry)}
	content := contentOf(applied)
	held, stated := countHeld(fields, content), countHeld(live.ownedBy(func(Object) bool { return true }), content)
	holdsMost := 2*held > stated
	statesMost := 2*held > countLeaves(contentFields(entry, content))
	installedIt := isKnownInstaller(entry) || leftInstallersMark(fields) && (holdsMost || stated == 0) || declares && holdsMost && statesMost
	// Fields that were recorded under another version may mean something else in this one.
	switch comparable := entry.APIVersion() == live.APIVersion(); {
	case installedIt && adopting && comparable:
		return installer
	case (installedIt || holdsMost) && comparable:
		return formerWriter
	case declares && !installedIt && !holdsMost:
		return sharer
	}
	return editor
}

// isKnownInstaller reports whether a manager's name belongs to a tool that does nothing but install objects.
func isKnownInstaller(entry Object) bool {
	manager := entry.Text("manager")
	if manager == "kubectl" {
		return entry.Text("operation") == "Apply"
	}
	installers := []string{"helm", "before-first-apply", "kubectl-client-side-apply", "kubectl-last-applied"}
	return slices.Contains(installers, manager) || strings.HasPrefix(manager, "terraform-provider-helm")
}

// leftInstallersMark reports whether a manager holds the mark by which kubectl, Helm, Argo CD or Flux knows its objects.
func leftInstallersMark(fields owned) bool {
	metadata := fields.child("f:metadata")
	marks := slices.Concat(metadata.child("f:annotations"), metadata.child("f:labels"))
	return slices.ContainsFunc([]string{
		LastApplied, "meta.helm.sh/release-name", "argocd.argoproj.io/tracking-id", "kustomize.toolkit.fluxcd.io/name",
	}, func(mark string) bool { return len(marks.child("f:"+mark)) > 0 })
}

// fieldsOf returns a copy of an entry's fields. A Secret's stringData counts as the data that the server made of it.
func fieldsOf(entry Object) map[string]any {
	fields := cloneMap(entry.Map("fieldsV1"))
	if stringData, ok := fields["f:stringData"].(map[string]any); ok && entry.APIVersion() == "v1" {
		delete(fields, "f:stringData")
		mergeFields(fields, map[string]any{"f:data": stringData})
	}
	return fields
}

func mergeFields(into, from map[string]any) {
	for name, value := range from {
		existing, exists := into[name].(map[string]any)
		if child, ok := value.(map[string]any); ok && exists {
			mergeFields(existing, child)
		} else {
			into[name] = value
		}
	}
}

// contentOf returns what an object states beside its metadata, or its metadata if that is all.
func contentOf(o Object) map[string]any {
	content := map[string]any{}
	for name, value := range o {
		if name != "apiVersion" && name != "kind" && name != "metadata" {
			content[name] = value
		}
	}
	if len(content) == 0 {
		content["metadata"] = o["metadata"]
	}
	return content
}

// contentFields returns an entry's fields, without its metadata unless that is the content.
func contentFields(entry Object, content map[string]any) map[string]any {
	fields := fieldsOf(entry)
	if content["metadata"] == nil {
		delete(fields, "f:metadata")
	}
	return fields
}

func countLeaves(fields map[string]any) (count int) {
	for name, value := range fields {
		if child, _ := value.(map[string]any); name != "." {
			count += max(1, countLeaves(child))
		}
	}
	return count
}

// countHeld returns how many of the fields that a value states are held by one of a node's managers.
func countHeld(node owned, value any) int {
	all := map[string]any{}
	for _, fields := range node {
		mergeFields(all, cloneMap(fields))
	}
	stated, _ := splitFields(all, value)
	return countLeaves(stated)
}

// splitFields divides managed fields into those that a value states, and the rest.
func splitFields(fields map[string]any, value any) (stated, rest map[string]any) {
	stated, rest = map[string]any{}, map[string]any{}
	for name, node := range fields {
		children, _ := node.(map[string]any)
		part, isStated := statedPart(name, value)
		if !isStated {
			rest[name] = children
			continue
		}
		statedChildren, otherChildren := splitFields(children, part)
		if len(children) == 0 || len(statedChildren) > 0 {
			stated[name] = statedChildren
		}
		if len(otherChildren) > 0 {
			rest[name] = otherChildren
		}
	}
	return stated, rest
}

// statedPart returns the part of a value that one name in managed fields stands for.
func statedPart(name string, value any) (part any, isStated bool) {
	fields, _ := value.(map[string]any)
	items, _ := value.([]any)
	var isIt func(item any) bool
	switch prefix, text, _ := strings.Cut(name, ":"); prefix {
	case "f":
		return fields[text], fields[text] != nil
	case "k":
		key, _ := Parse(text)
		keyed := ownedItem{key: key}
		isIt = func(item any) bool { return keyed.matches(item) && len(keyed.beyond(item)) == 0 }
	case "v":
		isIt = func(item any) bool { return string(encode(item)) == text }
	default:
		return value, true
	}
	if i := slices.IndexFunc(items, isIt); i >= 0 {
		return items[i], true
	}
	return nil, false
}

// managers are the entries of a live object's managed fields, each with its role.
type managers struct {
	live  Object
	roles []role
}

func judgeManagers(live, applied Object, adopting bool) managers {
	m := managers{live: live}
	for _, entry := range m.entries() {
		m.roles = append(m.roles, roleOf(entry, live, applied, adopting))
	}
	return m
}

func (m managers) entries() []Object { return m.live.Items("metadata", "managedFields") }

func (m managers) ownedBy(roles ...role) (node owned) {
	for i, entry := range m.entries() {
		if slices.Contains(roles, m.roles[i]) {
			node = append(node, fieldsOf(entry))
		}
	}
	return node
}

// handedOver returns the managed fields as they are once we alone hold what body states, apart from
// controllers and editors, and hold nothing else. changed means that someone had to give up a field.
func (m managers) handedOver(body Object) (entries []any, changed bool) {
	ours := map[string]any{}
	for i, entry := range m.entries() {
		stated, rest := splitFields(fieldsOf(entry), map[string]any(body))
		switch m.roles[i] {
		case self, installer:
			changed = changed || m.roles[i] == installer || entry.Field("fieldsV1", "f:stringData") != nil && body.Key().Type == Secret
			mergeFields(ours, stated)
		case formerWriter:
			changed = changed || countLeaves(stated) > 0
			mergeFields(ours, stated)
			entry = entry.Clone()
			entry["fieldsV1"] = rest
			entries = append(entries, map[string]any(entry))
		default:
			entries = append(entries, map[string]any(entry))
		}
	}
	return append(entries, map[string]any{
		"manager": Manager, "operation": "Apply", "apiVersion": m.live.APIVersion(), "fieldsType": "FieldsV1", "fieldsV1": ours,
	}), changed
}

// WithoutOurUpdate returns the managed fields with those of our update given to our apply, so that a later one can remove them.
func (o Object) WithoutOurUpdate(body Object) []any {
	m := managers{live: o}
	for _, entry := range m.entries() {
		if isOurs(entry) || isOurUpdate(entry) {
			m.roles = append(m.roles, self)
		} else {
			m.roles = append(m.roles, editor)
		}
	}
	entries, _ := m.handedOver(body)
	return entries
}

// WithManagersAtOwnVersion returns a copy whose managed fields are all recorded under the object's own API version.
func (o Object) WithManagersAtOwnVersion() Object {
	o = o.Clone()
	for _, entry := range o.Items("metadata", "managedFields") {
		entry["apiVersion"] = o.APIVersion()
	}
	return o
}
