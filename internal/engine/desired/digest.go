package desired

import (
	"context"
	"encoding/json"

	"github.com/tazuna/terraform-provider-tazuna/internal/render"
)

// DigestInputs returns the InputDigest that Render would give its Set, and renders no chart.
// It is "" after any fault, which is left for Render to report. The Rendering cannot be used again.
func (r *Rendering) DigestInputs(ctx context.Context, history History) string {
	r.history, r.view.Want = history, render.DigestOnly
	if r.renderJobs(ctx, r.jobs) != nil {
		return ""
	}
	return r.inputDigest()
}

// inputDigest is "" unless every manifest has one.
func (r *Rendering) inputDigest() string {
	var digests []string
	for _, j := range r.jobs {
		if j.digest == "" || !j.manifest.Known() {
			return ""
		}
		digests = append(digests, j.digest)
	}
	return render.DeepDigest(digests)
}

// digestOf covers what goes into a helmfile's charts. Other manifests are quick to render, so it covers their objects.
func digestOf(result *render.Result, sawCluster bool) string {
	if result.InputDigest != "" {
		return render.DeepDigest(result.InputDigest, result.Sources)
	}
	// DigestInputs could not repeat such a render, which has seen the objects of earlier manifests.
	if sawCluster {
		return ""
	}
	encoded, err := json.Marshal(result)
	if err != nil {
		return ""
	}
	return render.Digest(encoded)
}
