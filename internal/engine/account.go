package engine

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/tazuna/terraform-provider-tazuna/internal/cluster"
	"github.com/tazuna/terraform-provider-tazuna/internal/engine/plan"
	"github.com/tazuna/terraform-provider-tazuna/internal/engine/report"
	"github.com/tazuna/terraform-provider-tazuna/internal/engine/review"
	"github.com/tazuna/terraform-provider-tazuna/internal/object"
)

// Account is the JSON report of a plan.
type Account = review.Account

// AccountFormat is the version of that report.
const AccountFormat = review.Format

// maxResourcesChecked is how many custom resources of one kind are checked against their changed CRD.
const maxResourcesChecked = 2000

// accountDraft is the account of a change, apart from the plan's warnings.
type accountDraft struct {
	draft *review.Draft
	facts review.Facts
	// digest is that of the change, or "" if the account is given in every plan.
	digest string
}

// draftAccount reads what the account of a change needs. What cannot be read is said in it, and fails no plan.
// It returns nil if no account is wanted.
func (p *planner) draftAccount(ctx context.Context, changes *plan.ChangeSet, planned *Plan) *accountDraft {
	d := &accountDraft{facts: review.Facts{Listings: map[review.Resources]review.Listing{}, Secrets: p.report.Secrets()}}
	// `terraform apply` plans twice, and an account is slow to make, because it reads every changed CRD.
	// Where it only adds warnings, a second plan that equals the first would only repeat them.
	if onlyAddsWarnings := !p.stack.Review && p.engine.options.ReportDir == ""; onlyAddsWarnings {
		if d.digest = digestOfChange(changes, planned); p.checklist().Has(d.digest) {
			return nil
		}
	}
	d.draft = review.NewDraft(changes)
	var live map[object.Key]object.Object
	live, d.facts.Unreadable = p.readEach(ctx, d.draft.Objects())
	var mu sync.Mutex
	wanted := d.draft.Compare(live)
	_ = cluster.Each(len(wanted), wanted, func(resources review.Resources) error {
		listing := p.list(ctx, resources)
		mu.Lock()
		defer mu.Unlock()
		d.facts.Listings[resources] = listing
		return nil
	})
	return d
}

// finishAccount is for a plan that has passed, and has given all its warnings.
func (p *planner) finishAccount(d *accountDraft) *Account {
	if d.digest != "" {
		p.checklist().Add(d.digest)
	}
	d.facts.Warnings = p.report.Lines()
	return d.draft.Account(d.facts)
}

func (p *planner) publish(account *review.Account) {
	p.engine.publish(account, p.stack.Place, p.stack.Review, p.report)
	// Whoever asks for a summary wants no fields in the plan. The reports still have them.
	if p.stack.Summary {
		p.report.Drop(func(line report.Line) bool { return line.Topic == report.Buried })
	}
}

// digestOfChange covers both sides of a change: the objects as they are, and as they are planned.
func digestOfChange(changes *plan.ChangeSet, planned *Plan) string {
	var before []string
	for _, c := range changes.Writes {
		before = append(before, c.Key.String(), c.Before)
	}
	return object.Digest([]any{changes.Basis.Access, before, planned})
}

// PlanDestroy gives the account of a destroy. It sends no request.
func (e *Engine) PlanDestroy(prior *Prior, teardown Teardown, out *Report) {
	e.publish(review.OfDestroy(prior, teardown, out.Lines()), prior.Place, prior.Review, out)
}

// readEach returns the objects that exist, and why each of those that could not be read was not.
func (p *planner) readEach(ctx context.Context, refs []object.Ref) (live map[object.Key]object.Object, unreadable map[object.Key]string) {
	if len(refs) == 0 {
		return nil, nil
	}
	live, err := p.inventory.ReadForPlan(ctx, refs)
	if err == nil {
		return live, nil
	}
	unreadable = map[object.Key]string{}
	for _, ref := range refs {
		if live[ref.Key] == nil {
			unreadable[ref.Key] = p.whyUnread(err)
		}
	}
	return live, unreadable
}

func (p *planner) list(ctx context.Context, resources review.Resources) review.Listing {
	page, err := p.client().List(ctx, cluster.Query{Type: resources.Type, Version: resources.Version, Limit: maxResourcesChecked})
	listing := review.Listing{Items: page.Items}
	switch {
	case err != nil:
		listing.Problem = p.whyUnread(err)
	case page.Partial:
		listing.Problem = fmt.Sprintf("only the first %d were read", maxResourcesChecked)
	}
	return listing
}

func (p *planner) whyUnread(err error) string {
	if cluster.IsForbidden(err) {
		return "this user may not read it"
	}
	reason, _, _ := strings.Cut(p.report.Scrub(err.Error()), "\n")
	return reason
}

// publish adds an account to the plan's warnings, and writes it to Options.ReportDir. whole is for plan_detail = "review".
func (e *Engine) publish(account *review.Account, place Place, whole bool, out *Report) {
	if whole {
		out.Drop(func(line report.Line) bool { return line.Topic == report.Changes })
	}
	out.Add(account.Warnings(whole)...)
	base := e.reportPath(place)
	if base == "" {
		return
	}
	encoded, err := account.JSON()
	if err == nil {
		err = os.MkdirAll(filepath.Dir(base), 0o777)
	}
	if err == nil {
		err = errors.Join(os.WriteFile(base+".md", []byte(account.Markdown()), 0o666), os.WriteFile(base+".json", encoded, 0o666))
	}
	if err != nil {
		out.Warn(report.Output, "report_dir: %v", err)
	}
}

// withdrawReports removes a stack's reports as its plan starts, so that a plan that fails leaves no earlier one's to be approved.
func (e *Engine) withdrawReports(place Place, out *Report) {
	base := e.reportPath(place)
	if base == "" {
		return
	}
	for _, file := range []string{base + ".md", base + ".json"} {
		if _, err := os.Lstat(file); err != nil {
			continue
		}
		if err := os.Remove(file); err != nil && !errors.Is(err, fs.ErrNotExist) {
			out.Warn(report.Output, "report_dir: %v", err)
		}
	}
}

// reportPath is that of a stack's reports without their extension, or "" if none is wanted.
// The name is the stack's ID, with "_" after its state namespace and with its context escaped.
func (e *Engine) reportPath(place Place) string {
	if e.options.ReportDir == "" {
		return ""
	}
	name := place.Name
	if name == "" {
		name = "unnamed" // The name is not known until apply.
	}
	if place.StateNamespace != DefaultStateNamespace && place.StateNamespace != "" {
		name = place.StateNamespace + "_" + name
	}
	if place.Context != "" {
		name += "@" + url.QueryEscape(place.Context)
	}
	path, server := filepath.Join(cluster.ExpandHome(e.options.ReportDir), name), e.serverOf(place)
	if !e.command.Claim(path, server) {
		path += "." + object.Digest(server)[:8]
	}
	return path
}
