package state

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/tazuna/terraform-provider-tazuna/internal/cluster"
	"github.com/tazuna/terraform-provider-tazuna/internal/object"
)

const markerKey = "environment.json"

// Environment is the marker of an environment that a cluster hosts.
type Environment struct {
	Format      int               `json:"format"`
	Name        string            `json:"name"`
	DisplayName string            `json:"displayName,omitempty"`
	Owner       string            `json:"owner,omitempty"`
	Values      map[string]string `json:"values,omitempty"`

	// Namespace is where the marker is, and UID its ConfigMap's.
	Namespace string `json:"-"`
	UID       string `json:"-"`
}

// markerRef names a marker. An environment's name can be any text, and an object's cannot.
func markerRef(at Address) object.Ref {
	name := at.Name
	if CheckName(name) != nil {
		name = "x." + object.Digest(name)
	}
	return object.Ref{Key: object.Key{Type: object.ConfigMap, Namespace: at.Namespace, Name: "tazuna-environment-" + name}}
}

func decodeEnvironment(marker object.Object) (*Environment, error) {
	environment := &Environment{Namespace: marker.Namespace(), UID: marker.UID()}
	err := json.Unmarshal([]byte(marker.Text("data", markerKey)), environment)
	if err == nil {
		err = checkFormat(environment.Format)
	}
	if err != nil {
		return nil, fmt.Errorf("the environment marker %s cannot be read: %w. Repair or delete it", marker.Key(), err)
	}
	return environment, nil
}

// Environments returns the environments that a cluster hosts. With cached,
// the answer may be a moment old.
func Environments(ctx context.Context, client *cluster.Client, fallback string, cached bool) ([]*Environment, Scope, error) {
	// Most markers are in the default namespace, which a confined user can be allowed to list.
	markers, scope, err := search(ctx, client, cluster.Query{Labels: recordLabel + "=environment", Cached: cached}, fallback, DefaultNamespace)
	if err != nil {
		return nil, scope, fmt.Errorf("looking for environment markers: %w", err)
	}
	var environments []*Environment
	for _, key := range object.SortedKeys(markers) {
		environment, err := decodeEnvironment(markers[key])
		if err != nil {
			return nil, scope, err
		}
		environments = append(environments, environment)
	}
	return environments, scope, nil
}

// LoadEnvironment returns one marker, or nil if there is definitely none.
func LoadEnvironment(ctx context.Context, client *cluster.Client, at Address) (*Environment, error) {
	marker, err := client.Get(ctx, markerRef(at))
	if err != nil || marker == nil {
		return nil, err
	}
	return decodeEnvironment(marker)
}

// SaveEnvironment creates or replaces a marker, and returns its UID.
func SaveEnvironment(ctx context.Context, client *cluster.Client, environment Environment) (uid string, _ error) {
	environment.Format = FormatVersion
	text, err := json.Marshal(environment)
	if err != nil {
		return "", err
	}
	marker := newObject(markerRef(Address{environment.Namespace, environment.Name}).Key, map[string]any{recordLabel: "environment"})
	marker["data"] = map[string]any{markerKey: string(text)}
	saved, err := createIn(ctx, client, marker)
	if cluster.IsConflict(err) {
		saved, err = client.Update(ctx, marker, cluster.Commit)
	}
	return saved.UID(), err
}

// RemoveEnvironment deletes the marker that was read.
func RemoveEnvironment(ctx context.Context, client *cluster.Client, marker *Environment) error {
	return client.Delete(ctx, markerRef(Address{marker.Namespace, marker.Name}), cluster.Removal{UID: marker.UID})
}
