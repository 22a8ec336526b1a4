package state

import (
	"bytes"
	"reflect"
	"slices"
	"testing"

	"github.com/tazuna/terraform-provider-tazuna/internal/cluster"
	"github.com/tazuna/terraform-provider-tazuna/internal/object"
	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox"
)

func TestEachReadOfAReceiptGivesItsOwnCopyOfWhatIsStored(t *testing.T) {
	key, stored := object.Key{Type: object.ConfigMap, Name: t.Name()}, frozen(t, "receipt")
	read := func(text []byte) *Receipt {
		receipt := &Receipt{}
		if err := unpackReceipt(key, zipped(t, text), receipt); err != nil {
			t.Fatal(err)
		}
		return receipt
	}
	want := &Receipt{}
	if err := unpack(zipped(t, stored), want); err != nil {
		t.Fatal(err)
	}
	for i := range 3 {
		receipt := read(stored)
		if !reflect.DeepEqual(receipt, want) {
			t.Errorf("read %d gives %+v", i+1, receipt)
		}
		clear(receipt.Objects)
	}
	if name := read(bytes.Replace(stored, []byte(`"name": "shop"`), []byte(`"name": "till"`), 1)).Name; name != "till" {
		t.Errorf("a receipt that has changed is read with the name %q", name)
	}
}

// The receipt is filled by reflection, so that a field which is added later cannot be left out of clone.
func TestACloneOfAReceiptSharesNothing(t *testing.T) {
	receipt := &Receipt{}
	fill(reflect.ValueOf(receipt).Elem())
	clone := receipt.clone()
	if !reflect.DeepEqual(clone, receipt) {
		t.Fatalf("the clone is %+v", clone)
	}
	checkApart(t, "receipt", reflect.ValueOf(receipt), reflect.ValueOf(clone))
}

// fill gives every pointer, list and map one element.
func fill(v reflect.Value) {
	switch v.Kind() {
	case reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		fill(v.Elem())
	case reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 1, 1))
		fill(v.Index(0))
	case reflect.Map:
		element := reflect.New(v.Type().Elem()).Elem()
		fill(element)
		v.Set(reflect.MakeMap(v.Type()))
		v.SetMapIndex(reflect.Zero(v.Type().Key()), element)
	case reflect.Struct:
		for i := range v.NumField() {
			fill(v.Field(i))
		}
	}
}

func checkApart(t *testing.T, at string, a, b reflect.Value) {
	switch a.Kind() {
	case reflect.Struct:
		for i := range a.NumField() {
			checkApart(t, at+"."+a.Type().Field(i).Name, a.Field(i), b.Field(i))
		}
		return
	case reflect.Pointer:
		checkApart(t, at, a.Elem(), b.Elem())
	case reflect.Slice:
		checkApart(t, at+"[]", a.Index(0), b.Index(0))
	case reflect.Map:
		checkApart(t, at+"[]", a.MapIndex(a.MapKeys()[0]), b.MapIndex(a.MapKeys()[0]))
	default:
		return
	}
	if a.Pointer() == b.Pointer() {
		t.Errorf("%s is shared", at)
	}
}

func TestAReceiptIsFetchedAgainOnlyIfItHasChanged(t *testing.T) {
	ctx, server := t.Context(), sandbox.StartForTest(t, sandbox.Options{})
	proxy := sandbox.ProxyForTest(t, server)
	client, err := cluster.New(cluster.Connection{ConfigContent: proxy.Kubeconfig()}, 0)
	must(t, err)
	at := Address{"default", "fetched"}
	writer, stored := NewStore(client, at), NewReceipt(at.Name)
	check := func(when string, want *Receipt, wantFetches int) *Store {
		t.Helper()
		proxy.Clear()
		reader := NewStore(client, at)
		got, err := reader.Receipt(ctx)
		must(t, err)
		fetches := slices.DeleteFunc(proxy.Requests(), func(r sandbox.Request) bool { return r.MetadataOnly })
		if !reflect.DeepEqual(got, want) || len(fetches) != wantFetches {
			t.Errorf("%s: got %+v after the fetches %v; want %+v after %d", when, got, fetches, want, wantFetches)
		}
		return reader
	}

	must(t, save(t, writer, stored, nil))
	check("at first", stored, 1)
	check("with no change", stored, 0)

	stored.Tested = "by another run"
	must(t, save(t, writer, stored, nil))
	check("after a save", stored, 1)

	_, err = server.Kubectl(ctx, "", "label", "configmap", "-n", at.Namespace, receiptPrefix+at.Name, "backup=yes")
	must(t, err)
	check("after an edit that keeps the digest", stored, 1)

	reader := check("before a save", stored, 0)
	stored.Tested = "by the reader"
	must(t, save(t, reader, stored, nil))

	must(t, reader.Remove(ctx))
	check("after a destroy", nil, 0)
}

func TestAHeadFromAnotherClusterIsNotTheSame(t *testing.T) {
	head := object.Object{"metadata": map[string]any{"uid": "a", "resourceVersion": "7", "annotations": map[string]any{digestAnnotation: "x"}}}
	for name, c := range map[string]struct {
		live object.Meta
		same bool
	}{
		"the same":                 {object.Meta{UID: "a", ResourceVersion: "7", Annotations: map[string]string{digestAnnotation: "x"}}, true},
		"a copy of the object":     {object.Meta{UID: "b", ResourceVersion: "7", Annotations: map[string]string{digestAnnotation: "x"}}, false},
		"a copy of the whole etcd": {object.Meta{UID: "a", ResourceVersion: "7", Annotations: map[string]string{digestAnnotation: "y"}}, false},
	} {
		if got := isSameHead(head, &c.live); got != c.same {
			t.Errorf("%s: isSameHead is %t", name, got)
		}
	}
}
