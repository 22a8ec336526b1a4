package engine

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/tazuna/terraform-provider-tazuna/internal/cluster"
	"github.com/tazuna/terraform-provider-tazuna/internal/object"
	"github.com/tazuna/terraform-provider-tazuna/internal/state"
)

// lastSave is how long a run that has failed or was stopped may take to record how far it came.
const lastSave = 8 * time.Second

// journal is a stack's records while a run holds its lock.
type journal struct {
	*record
	engine *Engine
	client *cluster.Client
	report *Report
	// commit is for the CLI's state ConfigMaps.
	commit string

	// mu guards the receipt and the vault, and saving orders the saves.
	mu, saving sync.Mutex
}

func (j *journal) progress(ctx context.Context, format string, arguments ...any) {
	j.engine.options.Progress(ctx, fmt.Sprintf("stack %s: ", j.receipt.Name)+fmt.Sprintf(format, arguments...))
}

// edit changes or reads the records in memory.
func (j *journal) edit(change func()) {
	j.mu.Lock()
	defer j.mu.Unlock()
	change()
}

func (j *journal) save(ctx context.Context) (err error) {
	j.saving.Lock()
	defer j.saving.Unlock()
	var packed state.Packed
	j.edit(func() { packed, err = j.store.Pack(j.receipt, j.vault) })
	if err == nil {
		err = j.store.Save(ctx, packed)
	}
	j.stored = j.stored || err == nil
	return err
}

// abandon records the progress of a run that ends with cause, even if ctx has ended.
func (j *journal) abandon(ctx context.Context, cause error) error {
	if errors.Is(cause, state.ErrChanged) || !j.stored {
		return cause
	}
	ctx, cancel := context.WithTimeout(cluster.Urgent(context.WithoutCancel(ctx)), lastSave)
	defer cancel()
	// The intent was saved before, so a failure here loses nothing but progress.
	if j.save(ctx) == nil && j.saveCLIStates(ctx) == nil {
		_ = j.save(ctx)
	}
	return cause
}

// saveCLIStates writes the state ConfigMaps whose entries have changed.
func (j *journal) saveCLIStates(ctx context.Context) error {
	states := map[string]state.CLIState{}
	for name := range j.receipt.Manifests {
		states[name] = state.CLIState{}
	}
	for _, entry := range j.receipt.Objects {
		if entries := states[entry.Manifest]; entries != nil && entry.CLIKey != "" {
			entries[entry.CLIKey] = entry.CLIHash
		}
	}
	return cluster.Each(j.client.Parallelism(), slices.Sorted(maps.Keys(states)), func(name string) error {
		manifest, digest := j.receipt.Manifests[name], object.Digest(states[name])
		// A manifest that has not begun must not wipe what the CLI recorded.
		if manifest.CLIState == digest || manifest.CLIState == "" && manifest.Settled == "" {
			return nil
		}
		omitted, err := state.SaveCLI(ctx, j.client, state.CLIConfigMap(j.store.Namespace, name), name, states[name], j.commit)
		if omitted > 0 {
			j.report.warn(topicRecords, "manifest %q: the Tazuna CLI's state format cannot hold %d of its objects (keys of 253 characters, "+
				"1 MiB in all). They are managed as usual, but the CLI will not list them.", name, omitted)
		}
		if err == nil {
			manifest.CLIState = digest
		}
		return err
	})
}

// removeCLIStates deletes the state ConfigMaps of manifests that the stack gives up.
func (j *journal) removeCLIStates(ctx context.Context, namespace string, manifests []string, others *claims) error {
	return cluster.Each(j.client.Parallelism(), manifests, func(name string) error {
		if slices.ContainsFunc(others.stacks, func(s state.Stack) bool { return s.Namespace == namespace && s.Receipt.Manifests[name] != nil }) {
			return nil
		}
		return j.client.Delete(ctx, cluster.Ref{Key: state.CLIConfigMap(namespace, name)}, cluster.Removal{})
	})
}

// forget drops objects from the records.
func (j *journal) forget(keys ...object.Key) {
	j.edit(func() {
		for _, key := range keys {
			delete(j.receipt.Objects, key)
			delete(j.vault.Objects, key)
		}
	})
}

// lock takes the locks of all the addresses, and returns how to release them.
func (e *Engine) lock(ctx context.Context, client *cluster.Client, addresses ...state.Address) (context.Context, func(), error) {
	var locks []*state.Lock
	release := func() {
		for _, lock := range slices.Backward(locks) {
			lock.Release(ctx)
		}
	}
	held := ctx
	for i, address := range addresses {
		if slices.Index(addresses, address) < i {
			continue
		}
		lock, next, err := state.Acquire(held, client, address, e.options.LeaseDuration)
		if err != nil {
			release()
			return ctx, nil, err
		}
		locks, held = append(locks, lock), next //nolint:fatcontext // Losing either lock ends the run.
	}
	return held, release, nil
}
