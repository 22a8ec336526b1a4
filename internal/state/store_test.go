package state

import (
	"crypto/rand"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/tazuna/terraform-provider-tazuna/internal/cluster"
	"github.com/tazuna/terraform-provider-tazuna/internal/object"
	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestRecordsInACluster(t *testing.T) {
	client, err := cluster.New(cluster.Connection{ConfigContent: sandbox.StartForTest(t, sandbox.Options{}).Kubeconfig()}, 0)
	must(t, err)
	t.Run("format 1 opens whole", func(t *testing.T) { testFormatOne(t, client) })
	t.Run("large records go in parts", func(t *testing.T) { testParts(t, client) })
	t.Run("a killed save's parts are removed", func(t *testing.T) { testStrayParts(t, client) })
	t.Run("a stale save is refused", func(t *testing.T) { testStaleSave(t, client) })
	t.Run("unreadable records are refused", func(t *testing.T) { testUnreadable(t, client) })
}

func put(t *testing.T, client *cluster.Client, text string) {
	t.Helper()
	o, err := object.Parse(text)
	must(t, err)
	_, err = createIn(t.Context(), client, o)
	must(t, err)
}

// putRecord spells out how format 1 stores a record, so that no change to the code can change it too.
func putRecord(t *testing.T, client *cluster.Client, namespace, role, format string, content []byte) {
	t.Helper()
	kind, field := "ConfigMap", "binaryData"
	if role == "vault" {
		kind, field = "Secret", "data"
	}
	put(t, client, fmt.Sprintf(`{"apiVersion":"v1","kind":%q,"metadata":{"name":"tazuna-%[2]s-shop","namespace":%[3]q,
		"labels":{"tazuna/record":%[2]q},"annotations":{"tazuna/format":%[4]q,"tazuna/parts":"1","tazuna/digest":"0"}},%[5]q:{"content.json.gz":%[6]q}}`,
		kind, role, namespace, format, field, base64.StdEncoding.EncodeToString(content)))
}

// Users' clusters hold records like those in testdata/format1, so the files are never edited.
func testFormatOne(t *testing.T, client *cluster.Client) {
	ctx := t.Context()
	putRecord(t, client, "frozen", "receipt", "1", zipped(t, frozen(t, "receipt")))
	putRecord(t, client, "frozen", "vault", "1", zipped(t, frozen(t, "vault")))
	put(t, client, fmt.Sprintf(`{"apiVersion":"v1","kind":"ConfigMap","data":{"environment.json":%q},
		"metadata":{"name":"tazuna-environment-staging","namespace":"frozen","labels":{"tazuna/record":"environment"}}}`, frozen(t, "environment")))

	store := NewStore(client, Address{"frozen", "shop"})
	receipt, err := store.Receipt(ctx)
	must(t, err)
	vault, err := store.Vault(ctx)
	must(t, err)
	marker, err := LoadEnvironment(ctx, client, Address{"frozen", "staging"})
	must(t, err)
	for name, opened := range map[string]any{"receipt": receipt, "vault": vault, "environment": marker} {
		var want, got any
		text, err := json.Marshal(opened)
		must(t, errors.Join(err, json.Unmarshal(text, &got), json.Unmarshal(frozen(t, name), &want)))
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
	recorded := vault.Objects[object.Key{Type: object.Job, Namespace: "shop", Name: "migrate"}].Rendered["/metadata/annotations/token"]
	if vault.Fingerprint("example") != recorded {
		t.Error("fingerprints have changed, so every secret would look rotated")
	}
	stacks, _, err := Stacks(ctx, client, DefaultNamespace)
	markers, _, markersErr := Environments(ctx, client, DefaultNamespace, false)
	if must(t, errors.Join(err, markersErr)); len(stacks) != 1 || len(markers) != 1 {
		t.Errorf("a search finds %d stacks and %d markers", len(stacks), len(markers))
	}
}

func save(t *testing.T, store *Store, receipt *Receipt, vault *Vault) error {
	t.Helper()
	packed, err := store.Pack(receipt, vault)
	must(t, err)
	return store.Save(t.Context(), packed)
}

func testParts(t *testing.T, client *cluster.Client) {
	ctx, at := t.Context(), Address{"default", "large"}
	parts := func(kind object.Type) []object.Key {
		page, err := client.ListMeta(ctx, cluster.Query{Type: kind, Labels: recordLabel + "=part"})
		must(t, err)
		return object.SortedKeys(page.Items)
	}
	store, receipt, vault := NewStore(client, at), NewReceipt(at.Name), NewVault()
	for _, further := range []int{2, 1, 0, 1} {
		noise := make([]byte, further*partBytes+1000)
		_, _ = rand.Read(noise)
		receipt.Tested, vault.Releases["a"] = base64.StdEncoding.EncodeToString(noise), ReleaseSecrets{Generated: noise}
		must(t, save(t, store, receipt, vault))
		gotReceipt, err := NewStore(client, at).Receipt(ctx)
		gotVault, vaultErr := NewStore(client, at).Vault(ctx)
		if must(t, errors.Join(err, vaultErr)); gotReceipt.Tested != receipt.Tested || string(gotVault.Releases["a"].Generated) != string(noise) {
			t.Fatalf("with %d further parts, the records come back changed", further)
		}
		if configMaps, secrets := parts(object.ConfigMap), parts(object.Secret); len(configMaps) != further || len(secrets) != further {
			t.Fatalf("want %d further parts, have %v and %v", further, configMaps, secrets)
		}
	}
	must(t, client.Delete(ctx, object.Ref{Key: parts(object.ConfigMap)[0]}, cluster.Removal{}))
	if _, err := NewStore(client, at).Receipt(ctx); !errors.Is(err, errPartGone) {
		t.Errorf("a receipt that lacks a part gives %v", err)
	}
	if must(t, store.Remove(ctx)); len(parts(object.Secret)) > 0 {
		t.Error("a part outlives its vault")
	}
}

func testStrayParts(t *testing.T, client *cluster.Client) {
	ctx, store, receipt := t.Context(), NewStore(client, Address{"default", "cut-short"}), NewReceipt("cut-short")
	must(t, save(t, store, receipt, nil))
	stray := store.receipt.partKey("0", 1)
	_, err := client.Create(ctx, store.receipt.object(stray, "part", receipt.ID, nil), cluster.Commit)
	must(t, errors.Join(err, store.Remove(ctx)))
	if left, err := client.Get(ctx, object.Ref{Key: stray}); left != nil || err != nil {
		t.Errorf("%s outlives its receipt, or %v", stray, err)
	}
}

func testStaleSave(t *testing.T, client *cluster.Client) {
	at := Address{"default", "contested"}
	first, second, receipt := NewStore(client, at), NewStore(client, at), NewReceipt(at.Name)
	must(t, save(t, first, receipt, nil))
	_, err := second.Receipt(t.Context())
	must(t, err)
	receipt.Tested = "second"
	must(t, save(t, second, receipt, nil))
	receipt.Tested = "first"
	if err := save(t, first, receipt, nil); !errors.Is(err, ErrChanged) {
		t.Fatalf("the save gives %v", err)
	}
}

func testUnreadable(t *testing.T, client *cluster.Client) {
	whole := zipped(t, frozen(t, "receipt"))
	for namespace, one := range map[string]struct {
		format  string
		content []byte
		says    string
	}{
		"later":   {"2", whole, "upgrade the provider"},
		"foreign": {"", whole, "not a record of this provider"},
		"cut":     {"1", whole[:len(whole)-1], "is damaged"},
	} {
		putRecord(t, client, namespace, "receipt", one.format, one.content)
		if _, err := NewStore(client, Address{namespace, "shop"}).Receipt(t.Context()); err == nil || !strings.Contains(err.Error(), one.says) {
			t.Errorf("%s: %v", namespace, err)
		}
	}
}
