package state

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/tazuna/terraform-provider-tazuna/internal/cluster"
	"github.com/tazuna/terraform-provider-tazuna/internal/object"
)

const (
	cliPrefix      = "tazuna-state-"
	cliMetadataKey = "_metadata"
	// Kubernetes' limits on a ConfigMap, with room for the metadata entry.
	maxDataKeyLength = 253
	maxDataBytes     = 1<<20 - 1<<10
)

// CLIState is one manifest's state in the Tazuna CLI's format: CLIKey to content hash.
type CLIState map[string]string

type cliEntry struct {
	ContentHash string `json:"contentHash"`
}

type cliMetadata struct {
	GitCommitHash string `json:"gitCommitHash"`
	LastSyncedAt  string `json:"lastSyncedAt"`
}

// CLIConfigMap is the key of a manifest's state ConfigMap.
func CLIConfigMap(namespace, manifest string) object.Key {
	return object.Key{Type: object.ConfigMap, Namespace: namespace, Name: cliPrefix + manifest}
}

// LoadCLI returns the states of those manifests that have one.
func LoadCLI(ctx context.Context, client *cluster.Client, namespace string, manifests []string) (map[string]CLIState, error) {
	refs := make([]object.Ref, len(manifests))
	for i, manifest := range manifests {
		refs[i] = object.Ref{Key: CLIConfigMap(namespace, manifest)}
	}
	configMaps, err := client.GetAll(ctx, refs)
	states := map[string]CLIState{}
	for i, manifest := range manifests {
		if configMap := configMaps[refs[i].Key]; configMap != nil {
			states[manifest] = decodeCLI(manifest, configMap.Map("data"))
		}
	}
	return states, err
}

// OtherCLI returns the states of all the manifests in a namespace but these.
func OtherCLI(ctx context.Context, client *cluster.Client, namespace string, except []string) (map[string]CLIState, error) {
	page, err := client.ListMeta(ctx, cluster.Query{Type: object.ConfigMap, Namespace: namespace})
	if err != nil {
		return nil, err
	}
	var manifests []string
	for key := range page.Items {
		if manifest, ok := strings.CutPrefix(key.Name, cliPrefix); ok && !slices.Contains(except, manifest) {
			manifests = append(manifests, manifest)
		}
	}
	return LoadCLI(ctx, client, namespace, manifests)
}

// decodeCLI passes over what is not an entry of this manifest.
func decodeCLI(manifest string, data map[string]any) CLIState {
	entries := CLIState{}
	for encoded, value := range data {
		key, ours := strings.CutPrefix(decodeDataKey(encoded), manifest+"/")
		text, _ := value.(string)
		var entry cliEntry
		if _, err := ParseCLIKey(key); ours && err == nil && json.Unmarshal([]byte(text), &entry) == nil {
			entries[key] = entry.ContentHash
		}
	}
	return entries
}

// encode returns the ConfigMap's entries, and how many of them it cannot hold.
func (s CLIState) encode(manifest string) (data map[string]any, omitted int) {
	data = make(map[string]any, len(s)+1)
	size := 0
	for _, key := range slices.Sorted(maps.Keys(s)) {
		encoded := encodeDataKey(manifest + "/" + key)
		value, _ := json.Marshal(cliEntry{s[key]}) // A string always encodes.
		if len(encoded) > maxDataKeyLength || size+len(encoded)+len(value) > maxDataBytes {
			omitted++
			continue
		}
		size += len(encoded) + len(value)
		data[encoded] = string(value)
	}
	return data, omitted
}

// SaveCLI replaces the data of a manifest's state ConfigMap, as the CLI does.
// It returns how many entries the format cannot hold.
func SaveCLI(ctx context.Context, client *cluster.Client, key object.Key, manifest string, entries CLIState, commit string) (omitted int, _ error) {
	data, omitted := entries.encode(manifest)
	metadata, _ := json.Marshal(cliMetadata{commit, time.Now().UTC().Format(time.RFC3339)}) // Strings always encode.
	data[cliMetadataKey] = string(metadata)
	_, err := client.SetFields(ctx, object.Ref{Key: key}, map[object.Pointer]any{"/data": data})
	if cluster.IsNotFound(err) {
		configMap := newObject(key, nil)
		configMap["data"] = data
		if _, err = client.Create(ctx, configMap, cluster.Commit); cluster.IsConflict(err) {
			return SaveCLI(ctx, client, key, manifest, entries, commit)
		}
	}
	if err != nil {
		return omitted, fmt.Errorf("saving the state of manifest %q: %w", manifest, err)
	}
	return omitted, nil
}
