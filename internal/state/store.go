package state

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/tazuna/terraform-provider-tazuna/internal/cluster"
	"github.com/tazuna/terraform-provider-tazuna/internal/object"
)

// DefaultNamespace is where the Tazuna CLI keeps its state, and we ours.
const DefaultNamespace = "tazuna"

const receiptPrefix = "tazuna-receipt-"

// Address is where a stack's records are.
type Address struct {
	Namespace, Name string
}

func (a Address) String() string { return a.Namespace + "/" + a.Name }

// MaxNameLength leaves room in an object's name for our prefixes and suffixes.
const MaxNameLength = 200

// CheckName says whether a stack can have this name.
func CheckName(name string) error {
	if ok, _ := regexp.MatchString(`^[a-z0-9]([a-z0-9-]*[a-z0-9])?$`, name); !ok || len(name) > MaxNameLength {
		return fmt.Errorf("%q cannot be a name: use up to %d lower-case letters, digits and inner hyphens", name, MaxNameLength)
	}
	return nil
}

// Store reads and writes one stack's receipt and vault. A save fails if
// another run has written the record since this Store read it.
type Store struct {
	Address
	client         *cluster.Client
	receipt, vault *blob
}

// NewStore sends no request.
func NewStore(client *cluster.Client, at Address) *Store {
	return &Store{
		Address: at, client: client,
		receipt: &blob{client: client, role: "receipt", key: object.Key{Type: object.ConfigMap, Namespace: at.Namespace, Name: receiptPrefix + at.Name}},
		vault:   &blob{client: client, role: "vault", key: object.Key{Type: object.Secret, Namespace: at.Namespace, Name: "tazuna-vault-" + at.Name}},
	}
}

// Receipt returns the receipt, or nil if there is definitely none.
func (s *Store) Receipt(ctx context.Context) (*Receipt, error) {
	receipt := &Receipt{}
	if found, err := s.receipt.load(ctx, receipt); err != nil || !found {
		return nil, err
	}
	return receipt, nil
}

// IsCopy reports whether the receipt that was read is not the object that a run last wrote, as one from a backup is not.
func (s *Store) IsCopy() bool {
	written := s.receipt.head.Annotation(uidAnnotation)
	return written != "" && written != s.receipt.head.UID()
}

// Vault returns the vault, or a new one if there is none.
func (s *Store) Vault(ctx context.Context) (*Vault, error) {
	vault := &Vault{}
	found, err := s.vault.load(ctx, vault)
	if err != nil {
		return nil, err
	}
	if !found {
		return NewVault(), nil
	}
	return vault, nil
}

// Packed is a receipt and a vault, frozen for a save.
type Packed struct {
	id             string
	receipt, vault []byte
}

// Pack freezes the records, so that they can change again while the save runs.
// The vault may be nil, to leave it as it is.
func (s *Store) Pack(receipt *Receipt, vault *Vault) (packed Packed, err error) {
	packed.id = receipt.ID
	if vault != nil && (s.vault.head != nil || !vault.IsEmpty()) {
		if packed.vault, err = pack(vault); err != nil {
			return packed, err
		}
	}
	packed.receipt, err = pack(receipt)
	return packed, err
}

// Save writes the vault first: a receipt must not name a value that is not kept.
func (s *Store) Save(ctx context.Context, packed Packed) error {
	if packed.vault != nil {
		if err := s.vault.save(ctx, packed.id, packed.vault); err != nil {
			return fmt.Errorf("saving the stack's vault: %w", err)
		}
	}
	if err := s.receipt.save(ctx, packed.id, packed.receipt); err != nil {
		return fmt.Errorf("saving the stack's receipt: %w", err)
	}
	return nil
}

// Remove deletes the records that were read. The receipt goes first: found
// without its vault, it would have every generated value made anew.
func (s *Store) Remove(ctx context.Context) error {
	if err := s.receipt.remove(ctx); err != nil {
		return err
	}
	return s.vault.remove(ctx)
}

// Stack is a receipt and where it is.
type Stack struct {
	Address
	Receipt *Receipt
}

// Scope says how far a search for records reached.
type Scope struct {
	// Everywhere is false when only Namespaces could be searched.
	Everywhere bool
	Namespaces []string
	// Unreadable has the stacks that were found, and whose receipts cannot be read.
	Unreadable map[Address]error
}

// search lists records in all namespaces or, where that is forbidden, in those of the fallbacks that it may.
func search(ctx context.Context, client *cluster.Client, query cluster.Query, fallbacks ...string) (map[object.Key]object.Object, Scope, error) {
	query.Type = object.ConfigMap
	page, err := client.List(ctx, query)
	if !cluster.IsForbidden(err) {
		return page.Items, Scope{Everywhere: true}, err
	}
	found, scope := map[object.Key]object.Object{}, Scope{}
	for _, query.Namespace = range slices.Compact(fallbacks) {
		if page, err = client.List(ctx, query); err == nil {
			maps.Copy(found, page.Items)
			scope.Namespaces = append(scope.Namespaces, query.Namespace)
		} else if !cluster.IsForbidden(err) {
			return nil, scope, err
		}
	}
	if len(scope.Namespaces) == 0 {
		return nil, scope, err
	}
	return found, scope, nil
}

// Stacks returns every stack on the cluster whose receipt can be read, in order. The Scope names the others.
func Stacks(ctx context.Context, client *cluster.Client, fallback string) ([]Stack, Scope, error) {
	heads, scope, err := search(ctx, client, cluster.Query{Labels: recordLabel + "=receipt"}, fallback)
	if err != nil {
		return nil, scope, fmt.Errorf("looking for other stacks: %w", err)
	}
	var stacks []Stack
	scope.Unreadable = map[Address]error{}
	for _, key := range object.SortedKeys(heads) {
		store := NewStore(client, Address{key.Namespace, strings.TrimPrefix(key.Name, receiptPrefix)})
		store.receipt.head = heads[key]
		receipt := &Receipt{}
		if store.receipt.open(ctx, receipt) != nil {
			// Its stack may have been saving it just then, so read it again.
			receipt, err = store.Receipt(ctx)
			if _, unreadable := errors.AsType[*UnreadableError](err); unreadable || cluster.IsForbidden(err) {
				scope.Unreadable[store.Address] = err
			} else if err != nil {
				return nil, scope, fmt.Errorf("reading stack %s: %w", store.Address, err)
			}
		}
		if receipt != nil {
			stacks = append(stacks, Stack{store.Address, receipt})
		}
	}
	return stacks, scope, nil
}

// PrepareNamespace creates the state namespace if it is missing, because the API server is slow to refuse a write there:
// it first waits for its cache to catch up. A failure is left for the first write to meet, and to explain.
func (s *Store) PrepareNamespace(ctx context.Context) {
	key := object.Key{Type: object.Namespace, Name: s.Namespace}
	if meta, err := s.client.GetMeta(ctx, object.Ref{Key: key}); err == nil && meta == nil {
		_, _ = s.client.Create(ctx, newObject(key, nil), cluster.Commit)
	}
}

// createIn runs create, and again after making the namespace if that is missing.
func createIn(ctx context.Context, client *cluster.Client, o object.Object) (object.Object, error) {
	created, err := client.Create(ctx, o, cluster.Commit)
	if !cluster.IsNotFound(err) {
		return created, err
	}
	namespace := newObject(object.Key{Type: object.Namespace, Name: o.Namespace()}, nil)
	if _, err := client.Create(ctx, namespace, cluster.Commit); err != nil && !cluster.IsConflict(err) {
		return nil, fmt.Errorf("creating the state namespace: %w. Create it, or set state_namespace to one that exists", err)
	}
	return client.Create(ctx, o, cluster.Commit)
}
