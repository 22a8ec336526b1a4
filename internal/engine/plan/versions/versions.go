// Package versions decides what to do about a CRD whose source lacks a version that the cluster may hold resources at.
// The API server refuses such a CRD for as long as the version is in its status.storedVersions.
package versions

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tazuna/terraform-provider-tazuna/internal/object"
)

// Conflict is a CRD whose source lacks stored versions.
type Conflict struct {
	CRD object.Key
	// Dropped are the stored versions that the source lacks, and Storage is the version that it stores.
	Dropped []string
	Storage string
}

// MayDrop reports whether the source may lack a version of the CRD as it was last seen, so that the live one has to be read.
func MayDrop(source, seen object.Object) bool {
	had := names(seen)
	return len(had) == 0 || len(missing(had, names(source))) > 0
}

// Check compares a CRD's source with the live CRD, which may be nil. It returns nil if there is no conflict.
func Check(source, live object.Object) *Conflict {
	var stored []string
	list, _ := live.Field("status", "storedVersions").([]any)
	for _, version := range list {
		stored = append(stored, fmt.Sprint(version))
	}
	conflict := &Conflict{CRD: source.Key(), Dropped: missing(stored, names(source))}
	for _, version := range source.Items("spec", "versions") {
		if version["storage"] == true {
			conflict.Storage = version.Text("name")
		}
	}
	// A source with no storage version is invalid, and the server says so.
	if len(conflict.Dropped) == 0 || conflict.Storage == "" {
		return nil
	}
	return conflict
}

// IsRevert is false for an upgrade that retires only older versions. That one has to stop, because
// the new controller would run against the old CRD. A revert must not be stopped.
func (c *Conflict) IsRevert() bool {
	return slices.ContainsFunc(c.Dropped, func(version string) bool { return !isOlder(version, c.Storage) })
}

// Explain says what the conflict is, and how to migrate.
func (c *Conflict) Explain() string {
	return fmt.Sprintf("its source lacks %[1]s, at which resources may be stored (status.storedVersions). To migrate, make %[2]s the "+
		"storage version with `kubectl edit crd %[3]s`, rewrite the resources with `kubectl get %[3]s -A -o json | kubectl replace -f -`, "+
		"run `kubectl patch crd %[3]s --subresource=status --type=merge -p '{\"status\":{\"storedVersions\":[\"%[2]s\"]}}'`, and apply again",
		strings.Join(c.Dropped, ", "), c.Storage, c.CRD.Name)
}

func names(crd object.Object) (versions []string) {
	for _, version := range crd.Items("spec", "versions") {
		versions = append(versions, version.Text("name"))
	}
	return versions
}

func missing(wanted, have []string) []string {
	return slices.DeleteFunc(slices.Clone(wanted), func(version string) bool { return slices.Contains(have, version) })
}

var conventionalName = regexp.MustCompile(`^v(\d+)(?:(alpha|beta)(\d+))?$`)

// isOlder orders versions by when they appear: v1beta1, v1, v2alpha1, v2. Kubernetes' own order is
// by stability, which would put v2alpha1 before v1. It is false if a name does not follow the convention.
func isOlder(a, b string) bool {
	rankA, rankB := rank(a), rank(b)
	return rankA != nil && rankB != nil && slices.Compare(rankA, rankB) < 0
}

func rank(version string) []int {
	parts := conventionalName.FindStringSubmatch(version)
	if parts == nil {
		return nil
	}
	major, _ := strconv.Atoi(parts[1])
	minor, _ := strconv.Atoi(parts[3]) // A stable version has none.
	return []int{major, slices.Index([]string{"alpha", "beta", ""}, parts[2]), minor}
}
