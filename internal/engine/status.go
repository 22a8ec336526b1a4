package engine

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/tazuna/terraform-provider-tazuna/internal/cluster"
	"github.com/tazuna/terraform-provider-tazuna/internal/object"
	"github.com/tazuna/terraform-provider-tazuna/internal/secret"
	"github.com/tazuna/terraform-provider-tazuna/internal/state"
)

// ObjectStatus is how one recorded object is doing.
type ObjectStatus struct {
	Manifest                string
	Ready, Drifted, Missing bool
	Reason                  string
	// Status is the object's live status as JSON.
	Status string
}

// Status is how a stack, or some manifests, are doing.
type Status struct {
	Objects map[string]ObjectStatus
	// Incomplete means that an apply is running, or has work left.
	Incomplete bool
}

// Status reads the stack at a place, or with no name the manifests, whoever applied them. It never writes.
func (e *Engine) Status(ctx context.Context, place Place, manifests []string, report *Report) (*Status, error) {
	s, err := e.session(place.Context)
	if err != nil {
		return nil, err
	}
	records, err := findRecords(ctx, s.Client, place, manifests)
	if err != nil {
		return nil, err
	}
	status := &Status{Objects: map[string]ObjectStatus{}}
	for _, rec := range records {
		status.Incomplete = status.Incomplete || !rec.receipt.Complete()
		maps.DeleteFunc(rec.receipt.Objects, func(_ object.Key, entry *state.Entry) bool {
			return entry.Leftover || manifests != nil && !slices.Contains(manifests, entry.Manifest)
		})
		if err := status.add(ctx, s.Client, rec, report); err != nil {
			return nil, report.clean(onCluster(s.Client, err))
		}
	}
	return status, nil
}

// findRecords stands a receipt in for the manifests that only the Tazuna CLI has applied.
func findRecords(ctx context.Context, client *cluster.Client, place Place, manifests []string) (records []*record, _ error) {
	stacks := []string{place.Name}
	if place.Name == "" {
		found, _, err := state.Stacks(ctx, client, place.StateNamespace)
		if ignoreForbidden(err) != nil {
			return nil, onCluster(client, err)
		}
		stacks = nil
		for _, stack := range found {
			if stack.Namespace == place.StateNamespace && slices.ContainsFunc(manifests, func(name string) bool { return stack.Receipt.Manifests[name] != nil }) {
				stacks = append(stacks, stack.Name)
			}
		}
	}
	rest := slices.Clone(manifests)
	for _, name := range stacks {
		rec, err := openRecord(ctx, client, Place{Name: name, StateNamespace: place.StateNamespace}, nil)
		if err != nil {
			return nil, err
		}
		if !rec.stored {
			return nil, fmt.Errorf("%s has no stack %q in namespace %q; if it is made in the same apply, refer to its id or add depends_on", client, name, place.StateNamespace)
		}
		rest = slices.DeleteFunc(rest, func(manifest string) bool { return rec.receipt.Manifests[manifest] != nil })
		if records = append(records, rec); place.Name != "" && len(rest) > 0 {
			return nil, fmt.Errorf("stack %q has no manifest %q%s", name, rest[0], suggest(rest[0], slices.Sorted(maps.Keys(rec.receipt.Manifests))))
		}
	}
	rec, err := cliRecord(ctx, client, place.StateNamespace, rest)
	return append(records, rec), err
}

func cliRecord(ctx context.Context, client *cluster.Client, namespace string, manifests []string) (*record, error) {
	states, err := state.LoadCLI(ctx, client, namespace, manifests)
	if err != nil {
		return nil, onCluster(client, err)
	}
	catalog, err := client.Catalog(ctx)
	if err != nil {
		return nil, err
	}
	rec := &record{receipt: state.NewReceipt(""), vault: state.NewVault()}
	for _, manifest := range manifests {
		if states[manifest] == nil {
			return nil, fmt.Errorf("%s has no state of manifest %q in namespace %q", client, manifest, namespace)
		}
		maps.Copy(rec.receipt.Objects, cliEntries(manifest, states[manifest], catalog))
	}
	return rec, nil
}

// cliEntries turns the CLI's keys into records. The CLI puts a namespace on cluster-scoped objects too.
func cliEntries(manifest string, recorded state.CLIState, catalog *cluster.Catalog) map[object.Key]*state.Entry {
	entries := map[object.Key]*state.Entry{}
	for text := range recorded {
		ref, _ := state.ParseCLIKey(text)
		kind := catalog.Kinds[ref.Type]
		if kind != nil && !kind.Namespaced {
			ref.Namespace = ""
		}
		if kind == nil || !kind.Namespaced || ref.Namespace != "" {
			entries[ref.Key] = &state.Entry{Manifest: manifest, Version: ref.Version, Shown: stub(ref.Key), Adopted: true, CLIKey: text}
		}
	}
	return entries
}

func (s *Status) add(ctx context.Context, client *cluster.Client, rec *record, report *Report) error {
	seen, err := observe(ctx, client, rec, report)
	if err != nil {
		return err
	}
	live, err := client.GetAll(ctx, slices.DeleteFunc(rec.receipt.Refs(), func(ref cluster.Ref) bool {
		return seen.metas[ref.Key] == nil || alwaysReady(ref.Type) && ref.Type != object.Namespace
	}))
	for key, entry := range rec.receipt.Objects {
		shown, drifted := seen.Drift[key]
		one := ObjectStatus{Manifest: entry.Manifest, Drifted: drifted, Missing: drifted && shown == "" && seen.metas[key] == nil, Status: "{}"}
		switch o := live[key]; {
		case o != nil:
			verdict := cluster.Assess(o)
			one.Ready, one.Reason = verdict.Ready, verdict.Reason
			scrub(&one, o, entry)
		case one.Missing:
			one.Reason = cluster.Assess(nil).Reason
		case drifted && shown == "":
			one.Reason = "it is being deleted"
		case key.Type == object.Job:
			one.Ready, one.Reason = true, "the Job has finished and was removed"
		default:
			one.Ready, one.Reason = true, "it has no status to wait for"
		}
		s.Objects[key.String()] = one
	}
	return err
}

// scrub sets a status with none of its object's secret values, which controllers can quote.
func scrub(one *ObjectStatus, live object.Object, entry *state.Entry) {
	var secrets secret.Tracker
	shown, _ := object.Parse(entry.Shown)
	for _, p := range entry.Masked {
		value, _ := shown.Counterpart(p, live)
		secrets.Add(value)
	}
	status := object.Object(live.Map("status"))
	for _, p := range status.Strings(func(text string) bool { return len(entry.Masked) > 0 && secrets.Scrub(text) != text }) {
		status.Set(p, secret.Placeholder)
	}
	if one.Reason = secrets.Scrub(one.Reason); status != nil {
		one.Status = status.JSON()
	}
}
