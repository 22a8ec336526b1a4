package sops

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"regexp"
	"slices"
	"strings"
	"sync"

	getsops "github.com/getsops/sops/v3"
	"github.com/getsops/sops/v3/cmd/sops/formats"
	"github.com/getsops/sops/v3/config"
	"github.com/getsops/sops/v3/stores/dotenv"
	"github.com/getsops/sops/v3/stores/ini"
	sopsjson "github.com/getsops/sops/v3/stores/json"
	sopsyaml "github.com/getsops/sops/v3/stores/yaml"
	"go.yaml.in/yaml/v3"

	"github.com/tazuna/terraform-provider-tazuna/internal/textfile"
)

// ciphertextPrefix starts every value that sops has encrypted, and the file's MAC.
const ciphertextPrefix = "ENC[AES256_GCM,"

var ciphertext = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`ENC\[AES256_GCM,data:[\w+/=]*,[\w+/=,:]+\]`)
})

// metadataKey matches the start of the sops metadata. The name of the group that matches is the file's format.
var metadataKey = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?m)^(?:(?P<yaml>["']?sops["']? *:)|(?P<dotenv>sops_mac=)|(?P<ini>\[sops\]))`)
})

// HasCiphertext reports whether text holds a value that sops has encrypted.
func HasCiphertext(text string) bool {
	return strings.Contains(text, ciphertextPrefix) && ciphertext().MatchString(text)
}

// IsEncrypted reports whether content is a file that sops wrote, in any of its formats.
func IsEncrypted(content []byte) bool {
	_, _, encrypted := detect(content)
	return encrypted
}

// detect returns the text of an encrypted file and its format. It goes by the content, because such
// files have names like app.env.enc. A binary file is stored as JSON, and is reported as that.
func detect(content []byte) (text []byte, format formats.Format, encrypted bool) {
	text, err := textfile.Decode(content)
	if err != nil || !bytes.Contains(text, []byte(ciphertextPrefix)) {
		return nil, 0, false
	}
	var asJSON struct {
		Metadata json.RawMessage `json:"sops"`
	}
	if json.Unmarshal(text, &asJSON) == nil {
		return text, formats.Json, asJSON.Metadata != nil
	}
	// The metadata comes last, so a value in clear above it cannot be mistaken for it.
	matches := metadataKey().FindAllSubmatch(text, -1)
	if len(matches) == 0 {
		return nil, 0, false
	}
	group := 1 + slices.IndexFunc(matches[len(matches)-1][1:], func(found []byte) bool { return found != nil })
	return text, formats.FormatFromString(metadataKey().SubexpNames()[group]), true
}

// outputFormat returns the format in which a decrypted file is written. As in Flux, the
// name can turn YAML into JSON, or JSON into YAML.
func outputFormat(name string, input formats.Format, tree getsops.Tree) formats.Format {
	named := formats.FormatForPath(name)
	if strings.HasSuffix(name, ".dockerconfigjson") {
		named = formats.Json
	}
	isStructured := func(format formats.Format) bool { return format == formats.Yaml || format == formats.Json }
	switch {
	case input == formats.Json && named != formats.Json && isBinaryEnvelope(tree):
		return formats.Binary
	case isStructured(input) && isStructured(named) && len(tree.Branches) == 1:
		return named
	}
	return input
}

// isBinaryEnvelope reports whether a tree has the shape in which sops stores a binary file.
func isBinaryEnvelope(tree getsops.Tree) bool {
	if len(tree.Branches) != 1 || len(tree.Branches[0]) != 1 {
		return false
	}
	only := tree.Branches[0][0]
	_, isText := only.Value.(string)
	return only.Key == "data" && isText
}

// storeFor returns the reader and writer of a format, with the sops program's default layout.
func storeFor(format formats.Format) getsops.Store {
	layout := config.NewStoresConfig()
	switch format {
	case formats.Yaml:
		return sopsyaml.NewStore(&layout.YAML)
	case formats.Json:
		return sopsjson.NewStore(&layout.JSON)
	case formats.Dotenv:
		return dotenv.NewStore(&layout.Dotenv)
	case formats.Ini:
		return ini.NewStore(&layout.INI)
	default:
		return sopsjson.NewBinaryStore(&layout.JSONBinary)
	}
}

var errAlias = errors.New("it has a YAML alias")

// refuseAliases runs ahead of sops, which follows aliases with no limit. sops never writes one.
func refuseAliases(text []byte) error {
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	for {
		var document yaml.Node
		switch err := decoder.Decode(&document); {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		case hasAlias(&document):
			return errAlias
		}
	}
}

func hasAlias(node *yaml.Node) bool {
	return node.Kind == yaml.AliasNode || slices.ContainsFunc(node.Content, hasAlias)
}
