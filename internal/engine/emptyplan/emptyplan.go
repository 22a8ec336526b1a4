// Package emptyplan remembers a stack's last plan that changed nothing, so that a plan with the same inputs renders no chart.
//
// A plan follows from three things, and all of them have to be the same:
//
//	the basis    the arguments, tazuna.yaml, the records, what the refresh saw, and the provider's build
//	the inputs   each chart and its values, and the objects of every other manifest
//	the lookups  what the cluster answers to the charts
//
// The entry holds no object. Its digests cover secrets, so it is encrypted with the key of the stack's vault.
// That also keeps whoever can write to the cache from making up an empty plan.
package emptyplan

import (
	"context"
	"maps"
	"time"

	"github.com/tazuna/terraform-provider-tazuna/internal/engine/desired"
	"github.com/tazuna/terraform-provider-tazuna/internal/engine/model"
	"github.com/tazuna/terraform-provider-tazuna/internal/engine/plan"
	"github.com/tazuna/terraform-provider-tazuna/internal/engine/report"
	"github.com/tazuna/terraform-provider-tazuna/internal/engine/review"
	"github.com/tazuna/terraform-provider-tazuna/internal/render"
)

// Outcome is all that a plan gives.
type Outcome struct {
	Plan     model.Plan
	Warnings []report.Line
	Account  *review.Account
}

// entry is what is stored. Its plan has no objects, because they are those of Terraform's state.
type entry struct {
	InputDigest string
	Lookups     []lookup
	Outcome     Outcome
}

// Cache is one plan's access to its stack's entry.
type Cache struct {
	file   sealedFile
	prior  *model.Prior
	reader *recordingReader
}

// Suits reports whether a plan can use the cache: its stack has charts, a refresh to go by, and a vault.
func Suits(basis *plan.Basis) bool {
	return basis.WasRefreshed() && len(basis.Records.Receipt.Releases) > 0 && !basis.Records.Vault.IsEmpty()
}

// Open is for a basis that Suits. warnings are those that the plan has given so far.
// It sets view up to record what the render then finds, for Store.
func Open(files *render.Cache, basis *plan.Basis, input *desired.Input, view *desired.ClusterView, warnings []report.Line) *Cache {
	// A plan warns of a certificate that will soon expire, so an entry lasts for a day.
	today := time.Now().UTC().Format(time.DateOnly)
	c := &Cache{
		prior:  basis.Prior,
		reader: &recordingReader{Reader: view.Reader},
		file: sealedFile{
			files: files, name: "empty plan " + basis.Records.Receipt.ID, key: basis.Records.Vault.Key,
			boundTo: render.DeepDigest(digestOfBasis(basis), input.Config, warnings, today, providerBuild()),
		},
	}
	view.Reader, view.Want = c.reader, render.ObjectsAndDigest
	return c
}

// Recall returns the last empty plan if nothing has changed since, and otherwise nil. digestInputs is called only if the basis is the same.
func (c *Cache) Recall(ctx context.Context, digestInputs func() string) *Outcome {
	var last entry
	if !c.file.read(&last) {
		return nil
	}
	sameAnswers := make(chan bool)
	go func() { sameAnswers <- answersHold(ctx, c.reader.Reader, last.Lookups) }()
	if sameInputs := last.InputDigest == digestInputs(); !<-sameAnswers || !sameInputs {
		return nil
	}
	last.Outcome.Plan.View.Objects = c.prior.View.Objects
	return &last.Outcome
}

// CanStore reports whether a plan changes nothing, and follows from nothing but what an entry covers.
func (c *Cache) CanStore(changes *plan.ChangeSet, planned *model.Plan) bool {
	sameObjects := maps.EqualFunc(planned.View.Objects, c.prior.View.Objects, maps.Equal)
	return changes.IsEmpty() && sameObjects && changes.Desired.InputDigest != "" && !c.reader.hasFailed()
}

// Store replaces the entry with a plan that CanStore accepts.
func (c *Cache) Store(changes *plan.ChangeSet, outcome Outcome) {
	outcome.Plan.View.Objects = nil
	c.file.write(entry{InputDigest: changes.Desired.InputDigest, Lookups: c.reader.recorded(), Outcome: outcome})
}
