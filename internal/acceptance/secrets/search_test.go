package secrets_test

import (
	"archive/zip"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox/scenario"
)

// forms returns the texts that would give a value away.
func forms(value string) []string {
	all := []string{value}
	for shift := range 3 {
		// The characters at both ends also depend on what surrounds the value.
		encoded := base64.StdEncoding.EncodeToString([]byte(strings.Repeat(" ", shift) + value))
		all = append(all, encoded[4:len(encoded)-4])
	}
	encoded := base64.StdEncoding.EncodeToString([]byte(value))
	for _, text := range []string{value, encoded, strconv.Quote(value), strconv.Quote(encoded), strconv.Quote(value) + "\n", strconv.Quote(encoded) + "\n"} {
		sum := sha256.Sum256([]byte(text))
		all = append(all, hex.EncodeToString(sum[:6]), base64.StdEncoding.EncodeToString(sum[:9]))
	}
	return all
}

var base64Field = regexp.MustCompile(`"[A-Za-z0-9+/]{24,}={0,2}"`)

// unwrap returns data with all that is packed in it: zip, gzip and base64, at any depth.
func unwrap(data []byte) []byte {
	all := bytes.Clone(data)
	add := func(from io.Reader) {
		inner, _ := io.ReadAll(from)
		all = append(all, unwrap(inner)...)
	}
	if archive, err := zip.NewReader(bytes.NewReader(data), int64(len(data))); err == nil {
		for _, file := range archive.File {
			if content, err := file.Open(); err == nil {
				add(content)
			}
		}
	} else if content, err := gzip.NewReader(bytes.NewReader(data)); err == nil {
		add(content)
	}
	for _, field := range base64Field.FindAll(data, -1) {
		add(base64.NewDecoder(base64.StdEncoding, bytes.NewReader(field[1:len(field)-1])))
	}
	return all
}

// leak returns the surroundings of a value in data, or "".
func leak(data []byte, value string) string {
	for _, form := range forms(value) {
		if i := bytes.Index(data, []byte(form)); i >= 0 {
			return string(data[max(0, i-200):min(len(data), i+200)])
		}
	}
	return ""
}

// watch searches everything that a run leaves for the values that it was told of.
type watch struct {
	c      *scenario.Case
	values []string
}

func newWatch(c *scenario.Case, values ...string) *watch {
	c.TF.Env = append(c.TF.Env, "TF_LOG=TRACE", "TF_LOG_PATH=trace.log")
	c.Provider("config_path = \"kubeconfig\"\ncache_dir = \"cache\"")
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
		data := unwrap([]byte(text))
		for _, value := range w.values {
			if found := leak(data, value); found != "" {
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
		if data := unwrap(archive.Bytes()); leak(data, value) == "" || leak(data, "another-value-entirely") != "" {
			t.Errorf("the search is wrong about %q", text)
		}
	}
}
