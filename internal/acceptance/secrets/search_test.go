package secrets_test

import (
	"archive/zip"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox/canary"
	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox/scenario"
)

// watch searches everything that a run leaves for the values that it was told of.
type watch struct {
	c      *scenario.Case
	values []string
}

func newWatch(c *scenario.Case, values ...string) *watch {
	c.TF.Env = append(c.TF.Env, "TF_LOG=TRACE", "TF_LOG_PATH=trace.log")
	// The reports and the progress file are put in the cache, all of which is searched.
	c.Provider("config_path = \"kubeconfig\"\ncache_dir = \"cache\"\nreport_dir = \"cache/reports-and-progress\"\nprogress_file = \"cache/reports-and-progress/progress\"")
	return &watch{c, values}
}

// after returns the outcome of a command, once nothing is found.
func (w *watch) after(outcome scenario.Outcome) scenario.Outcome {
	c := w.c
	c.T.Helper()
	places := map[string]string{
		// Terraform wraps its messages.
		"the output":           outcome.Output + strings.Join(strings.Fields(outcome.Output), ""),
		"the log":              c.Read("trace.log"),
		"the state ConfigMaps": c.Kubectl("-n", "NS_-state", "get", "configmaps,leases", "-o", "json"),
	}
	c.Remove("trace.log")
	err := fs.WalkDir(os.DirFS(c.TF.Dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && (strings.HasPrefix(name, "cache/") || strings.HasPrefix(name, "terraform.tfstate") || filepath.Ext(name) == ".tfplan") {
			places[name] = c.Read(name)
		}
		return err
	})
	if err != nil {
		c.T.Fatal(err)
	}
	for place, text := range places {
		data := canary.Unwrap([]byte(text))
		for _, value := range w.values {
			if found := canary.Leak(data, value); found != "" {
				c.T.Fatalf("after %s, %s gives away %q:\n%q", outcome.Command, place, value, found)
			}
		}
	}
	return outcome
}

func TestTheSearchFindsWhatIsPackedOrEncoded(t *testing.T) {
	const value = "a-value-to-look-for"
	sum := sha256.Sum256([]byte(value))
	texts := []string{value, hex.EncodeToString(sum[:])}
	for _, before := range []string{"", "a", "ab"} {
		texts = append(texts, base64.StdEncoding.EncodeToString([]byte(before+value+"!")))
	}
	for _, text := range texts {
		var packed, archive bytes.Buffer
		compressor := gzip.NewWriter(&packed)
		_, _ = compressor.Write([]byte(strings.Repeat(text+" ", 9)))
		_ = compressor.Close()
		archiver := zip.NewWriter(&archive)
		file, _ := archiver.Create("state")
		_, _ = file.Write([]byte(strconv.Quote(base64.StdEncoding.EncodeToString(packed.Bytes()))))
		_ = archiver.Close()
		if data := canary.Unwrap(archive.Bytes()); canary.Leak(data, value) == "" || canary.Leak(data, "another-value-entirely") != "" {
			t.Errorf("the search is wrong about %q", text)
		}
	}
}
