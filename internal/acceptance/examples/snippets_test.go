package examples_test

import (
	"io/fs"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox"
)

func TestManualSnippetsValidate(t *testing.T) {
	t.Parallel()
	files := published(t)
	snippet := regexp.MustCompile(`^(provider|resources|data-sources|ephemeral-resources)/.*\.tf$`)
	names := slices.DeleteFunc(slices.Sorted(maps.Keys(files)), func(name string) bool { return !snippet.MatchString(name) })
	if len(names) == 0 {
		t.Fatal("there are no snippets")
	}
	for _, name := range names {
		t.Run(name, func(t *testing.T) {
			text := files[name]
			if strings.HasPrefix(path.Base(name), "import") {
				text += files[path.Dir(name)+"/resource.tf"]
			}
			if !strings.Contains(text, "required_providers") {
				text += sandbox.RequiredProviders
			}
			tf := sandbox.TerraformForTest(t, "terraform", map[string]string{"main.tf": text})
			if err := tf.Run(t.Context(), "validate").Err(); err != nil {
				t.Fatal(err)
			}
		})
	}
}

func TestManualLinksLeadToAPageAndHeading(t *testing.T) {
	t.Parallel()
	pages := []string{"README.md", "CHANGELOG.md", "examples/README.md", "docs/index.md"}
	more, err := fs.Glob(repository(t), "docs/*/*.md")
	if err != nil || len(more) == 0 {
		t.Fatalf("the manual has no pages: %v", err)
	}
	link, punctuation := regexp.MustCompile(`\]\(([^):#\s]*)(?:#([^)]*))?\)`), regexp.MustCompile(`[^\w\s-]`)
	for _, page := range append(pages, more...) {
		for _, match := range link.FindAllStringSubmatch(read(t, page), -1) {
			target, anchor := page, match[2]
			if match[1] != "" {
				target = path.Join(path.Dir(page), match[1])
			}
			if _, err := fs.Stat(repository(t), target); err != nil {
				t.Errorf("%s: %v", page, err)
			} else if anchor != "" && !slices.ContainsFunc(strings.Split(read(t, target), "\n"), func(line string) bool {
				words := strings.Fields(punctuation.ReplaceAllString(strings.ToLower(line), ""))
				return strings.HasPrefix(line, "#") && strings.Join(words, "-") == anchor || strings.Contains(line, `id="`+anchor+`"`)
			}) {
				t.Errorf("%s: %s has no heading %q", page, target, anchor)
			}
		}
	}
}
