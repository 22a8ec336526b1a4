package chart

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"maps"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sync/errgroup"
	helm "helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/releaseutil"

	"github.com/tazuna/terraform-provider-tazuna/internal/object"
	"github.com/tazuna/terraform-provider-tazuna/internal/render"
)

// entry is a rendered object, with what its order depends on.
type entry struct {
	render.Item
	// kind is that of its document, which for an item of a list is the list's.
	kind   string
	weight int
	// generatedName means that a generated or looked-up value feeds its name or namespace.
	generatedName bool
}

// decodedFile is what one file of a chart gives.
type decodedFile struct {
	entries  []*entry
	warnings []string
	err      error
}

// decodeFiles decodes side by side, because one chart's CRDs can be most of a stack, and the charts of later layers wait for it.
// The result is in the order of the files, and has the error of the first that fails.
func decodeFiles[File any](files []File, decode func(File) decodedFile) (all decodedFile) {
	decoded := make([]decodedFile, len(files))
	var workers errgroup.Group
	workers.SetLimit(runtime.GOMAXPROCS(0))
	for i, file := range files {
		workers.Go(func() error {
			decoded[i] = decode(file)
			return nil
		})
	}
	_ = workers.Wait() // Each file keeps its own error.
	for _, one := range decoded {
		if one.err != nil {
			return one
		}
		all.entries, all.warnings = append(all.entries, one.entries...), append(all.warnings, one.warnings...)
	}
	return all
}

func (r *release) crds() ([]*entry, error) {
	if !r.IncludeCRDs {
		return nil, nil
	}
	all := decodeFiles(r.chart.root.CRDObjects(), func(crd helm.CRD) (file decodedFile) {
		source := filepath.ToSlash(crd.Filename)
		// These files are not templates, so no secret reaches them.
		objects, _, err := object.DecodeWith(crd.File.Data, converter{r.loaded.cache}.lenient)
		if err != nil {
			return decodedFile{err: fmt.Errorf("%s: %w", source, err)}
		}
		for _, o := range objects {
			file.entries = append(file.entries, &entry{Item: render.Item{Object: o, Source: source}})
		}
		return file
	})
	return all.entries, all.err
}

func (r *release) decodeTemplates(p *pass) decodedFile {
	toJSON := r.converterFor(p)
	return decodeFiles(slices.Sorted(maps.Keys(p.texts)), func(name string) (file decodedFile) {
		file.entries, file.warnings, file.err = decodeTemplate(name, p.texts[name], toJSON)
		return file
	})
}

// decodeTemplate reads a template's output, leaving out the hooks that never run.
func decodeTemplate(name, text string, toJSON converter) (entries []*entry, warnings []string, err error) {
	// Helm takes any line that starts with --- for a separator, and trims each document.
	for document := range strings.SplitSeq("\n"+strings.TrimSpace(text), "\n---") {
		if document = strings.TrimSpace(document); document == "" {
			continue
		}
		content := []byte(document + "\n")
		if converted, err := toJSON.strict(content); err == nil {
			content = converted
		} else if strings.Contains(err.Error(), "already set in map") && !strings.Contains(document, "<<:") {
			warnings = append(warnings, "template "+name+" repeats a key in a map; as under Helm, the last one counts")
		}
		objects, kindless, err := object.Decode(content)
		if err != nil {
			return nil, nil, invalidYAML{name, strings.TrimPrefix(err.Error(), "document 1: ")}
		}
		if kindless > 0 {
			warnings = append(warnings, "template "+name+" gives a document with no kind, which is left out")
		}
		for _, o := range objects {
			e := &entry{Item: render.Item{Object: o, Source: name}, kind: cmp.Or(listKind(document), o.Kind())}
			runs, unknown := e.readHook()
			if unknown {
				warnings = append(warnings, "template "+name+" has a hook of a phase that Helm 3 does not know; as under Helm, it is left out")
			}
			if runs {
				e.nameHook(entries)
				entries = append(entries, e)
			}
		}
	}
	return entries, warnings, nil
}

func listKind(document string) string {
	_, rest, _ := strings.Cut("\n"+document, "\nkind:")
	kind, _, _ := strings.Cut(rest, "\n")
	if kind = strings.Trim(kind, " \t\r\"'"); strings.HasSuffix(kind, "List") {
		return kind
	}
	return ""
}

func (e *entry) annotationWords(name string) (words []string) {
	if value := e.Object.Field("metadata", "annotations", name); value != nil {
		for word := range strings.SplitSeq(fmt.Sprint(value), ",") {
			words = append(words, strings.ToLower(strings.TrimSpace(word)))
		}
	}
	return words
}

// readHook fills in Hook, and says whether the object is ever applied.
func (e *entry) readHook() (runs, unknown bool) {
	phases := e.annotationWords("helm.sh/hook")
	if phases == nil {
		return true, false
	}
	e.Hook = &render.Hook{}
	for _, word := range phases {
		switch phase := render.Phase(word); phase {
		case render.PreInstall, render.PostInstall, render.PreUpgrade, render.PostUpgrade, render.PreDelete, render.PostDelete,
			render.PreRollback, render.PostRollback:
			if !slices.Contains(e.Hook.Phases, phase) {
				e.Hook.Phases = append(e.Hook.Phases, phase)
			}
		case "test", "test-success", "test-failure":
		default:
			return false, true
		}
	}
	policies := e.annotationWords("helm.sh/hook-delete-policy")
	e.Hook.DeleteBefore = policies == nil || slices.Contains(policies, "before-hook-creation")
	e.Hook.DeleteOnSuccess = slices.Contains(policies, "hook-succeeded")
	e.Hook.DeleteOnFailure = slices.Contains(policies, "hook-failed")
	e.weight, _ = strconv.Atoi(strings.Join(e.annotationWords("helm.sh/hook-weight"), ",")) // Helm reads nonsense as 0.
	return len(e.Hook.Phases) > 0, false
}

// nameHook names a hook that has only generateName, apart from the earlier
// objects of its template. Its last run then has to make way for the next.
func (e *entry) nameHook(earlier []*entry) {
	const maxPrefix = 58 // As the API server cuts it.
	prefix := e.Object.Text("metadata", "generateName")
	if e.Hook == nil || e.Object.Name() != "" || prefix == "" {
		return
	}
	// Rollback hooks are numbered apart, so that they do not shift the names of the hooks that a plan shows.
	series := e.Source
	if e.Hook.RollbackOnly() {
		series += " rollback"
	}
	for n := 0; ; n++ {
		sum := sha256.Sum256(fmt.Append(nil, series, prefix, n))
		name := fmt.Sprintf("%.*s%.5s", maxPrefix, prefix, fmt.Sprintf("%x", sum))
		if !slices.ContainsFunc(earlier, func(other *entry) bool { return other.Object.Name() == name }) {
			e.Object.SetMeta("name", name)
			break
		}
	}
	delete(e.Object.Map("metadata"), "generateName")
	e.Hook.DeleteBefore = true
}

// installOrder sorts objects by kind, and puts the hooks after them by weight
// and name.
func installOrder(entries []*entry) []*entry {
	rank := func(e *entry) int {
		if i := slices.Index(releaseutil.InstallOrder, e.kind); i >= 0 {
			return i
		}
		return len(releaseutil.InstallOrder)
	}
	return slices.SortedStableFunc(slices.Values(entries), func(a, b *entry) int {
		byKind := cmp.Or(rank(a)-rank(b), strings.Compare(a.kind, b.kind))
		switch {
		case a.Hook != nil && b.Hook != nil:
			return cmp.Or(cmp.Compare(a.weight, b.weight), strings.Compare(a.Object.Name(), b.Object.Name()), byKind)
		case a.Hook != nil:
			return 1
		case b.Hook != nil:
			return -1
		}
		return byKind
	})
}
