package chart

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox/testenv"
)

// These charts need no corpus, so a workflow that has none still compares real ones with Helm.
func TestChartsFromGoModulesRenderAsUnderHelm(t *testing.T) {
	list, err := os.ReadFile(filepath.Join("testdata", "modules.txt"))
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(list)) {
		if strings.HasPrefix(line, "#") {
			continue
		}
		fields := strings.Fields(line)
		module, dir, values := fields[0], fields[1], strings.Join(fields[2:], " ")
		t.Run(dir, func(t *testing.T) { equalsHelm(t, filepath.Join(testenv.Module(t, module), dir), values) })
	}
}
