package engine

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestAContextChoosesItsConnection(t *testing.T) {
	file := &Connection{ConfigContent: "text", ConfigContext: "own"}
	host := &Connection{Host: "own", ContextName: "own"}
	fleet := map[string]*Connection{"east": {Host: "east"}, "west": nil}
	for name, one := range map[string]struct {
		options Options
		context string
		want    Connection
		refusal string
	}{
		"the provider's own":           {Options{Connection: file, Clusters: fleet}, "", *file, ""},
		"one of the kubeconfig":        {Options{Connection: file, Clusters: fleet}, "north", Connection{ConfigContent: "text", ConfigContext: "north"}, ""},
		"clusters before a kubeconfig": {Options{Connection: file, Clusters: fleet}, "east", Connection{Host: "east", Alias: "east"}, ""},
		"beside an unknown default":    {Options{Clusters: fleet}, "east", Connection{Host: "east", Alias: "east"}, ""},
		"a host by its context_name":   {Options{Connection: host}, "own", *host, ""},
		"an unknown member":            {Options{Connection: file, Clusters: fleet}, "west", Connection{}, "not known until apply"},
		"unknown members":              {Options{Connection: file, ClustersUnknown: true}, "east", Connection{}, "not known until apply"},
		"no member":                    {Options{Connection: host, Clusters: fleet}, "north", Connection{}, "clusters: east, west"},
		"no default in a fleet":        {Options{Connection: &Connection{}, Clusters: fleet}, "", Connection{}, "clusters: east, west"},
		"a host over a kubeconfig":     {Options{Connection: &Connection{ConfigContent: "text", Host: "own"}}, "north", Connection{}, "would be sent to the provider's host"},
	} {
		got, err := one.options.connection(one.context)
		if (err == nil) != (one.refusal == "") || err != nil && !strings.Contains(err.Error(), one.refusal) || err == nil && !cmp.Equal(got, one.want) {
			t.Errorf("%s: %+v, %v", name, got, err)
		}
	}
}
