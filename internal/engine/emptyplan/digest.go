package emptyplan

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"sync"

	"github.com/go-json-experiment/json"

	"github.com/tazuna/terraform-provider-tazuna/internal/engine/model"
	"github.com/tazuna/terraform-provider-tazuna/internal/engine/plan"
	"github.com/tazuna/terraform-provider-tazuna/internal/render"
)

// digestOfBasis takes the large parts as JSON, the form in which they are stored. That is far quicker than DeepDigest.
func digestOfBasis(basis *plan.Basis) string {
	rest, prior, current := *basis, *basis.Prior, *basis.Current
	rest.Prior, rest.Current, rest.Records.Receipt, prior.View.Objects = &prior, &current, nil, nil
	rest.Planned, prior.Snapshot, current.Snapshot = nil, nil, nil
	var ofReceipt, ofObjects string
	var large sync.WaitGroup
	large.Go(func() { ofReceipt = digestAsJSON(basis.Records.Receipt) })
	large.Go(func() { ofObjects = digestAsJSON(basis.Prior.View.Objects) })
	ofRest := render.DeepDigest(rest, digestAsJSON([]*model.Snapshot{basis.Planned, basis.Prior.Snapshot, basis.Current.Snapshot}))
	large.Wait()
	return render.DeepDigest(ofRest, ofReceipt, ofObjects)
}

// digestAsJSON is quicker than object.Digest, whose encoding cannot change because receipts hold its results.
// A value that has no JSON, such as text that is not UTF-8, gets a digest that matches no other.
func digestAsJSON[T any](value T) string {
	hash := sha256.New()
	if json.MarshalWrite(hash, value, json.Deterministic(true), json.FormatNilMapAsNull(true), json.FormatNilSliceAsNull(true)) != nil {
		return rand.Text()
	}
	return hex.EncodeToString(hash.Sum(nil))
}
