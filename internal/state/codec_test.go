package state

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"os"
	"reflect"
	"testing"
)

func frozen(t testing.TB, name string) []byte {
	t.Helper()
	text, err := os.ReadFile("testdata/format1/" + name + ".json")
	if err != nil {
		t.Fatal(err)
	}
	return text
}

func zipped(t testing.TB, text []byte) []byte {
	t.Helper()
	var packed bytes.Buffer
	zip := gzip.NewWriter(&packed)
	_, err := zip.Write(text)
	if err := errors.Join(err, zip.Close()); err != nil {
		t.Fatal(err)
	}
	return packed.Bytes()
}

// Whatever opens must be usable, and the same after a save.
func FuzzReceipt(f *testing.F) {
	f.Add(frozen(f, "receipt"))
	for _, seed := range []string{
		"", "null", "{}", `{"id":"a","manifests":{"m":null},"objects":{}}`, `{"id":"a","manifests":{},"objects":{"A/b":null}}`,
		`{"id":"a","manifests":{},"objects":{},"releases":[null]}`, `{"id":"a","manifests":{},"objects":{"b":{}}}`,
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		_ = unpack(text, &Receipt{})
		receipt, again := &Receipt{}, &Receipt{}
		if unpack(zipped(t, text), receipt) != nil {
			return
		}
		first, err := pack(receipt)
		if err := errors.Join(err, unpack(first, again)); err != nil {
			t.Fatal(err)
		}
		if second, err := pack(again); err != nil || !bytes.Equal(first, second) || receipt.Complete() != again.Complete() || len(again.Refs()) != len(receipt.Objects) {
			t.Fatalf("a save changes the receipt (%v)", err)
		}
	})
}

// pack writes with version 1 of encoding/json, and unpack reads with version 2. Whatever the one can write, the other must read as it would.
func FuzzRecordsOpenAsEncodingJSONReadsThem(f *testing.F) {
	f.Add(frozen(f, "receipt"), frozen(f, "vault"), "a", "b")
	f.Add(frozen(f, "receipt"), frozen(f, "vault"), "\xfe", "\xff")
	f.Add(frozen(f, "receipt"), frozen(f, "vault"), "<\u2028\x00", "\xed\xa0\xbd")
	f.Fuzz(func(t *testing.T, receiptText, vaultText []byte, name, otherName string) {
		receipt, vault := &Receipt{}, &Vault{}
		if errors.Join(json.Unmarshal(receiptText, receipt), json.Unmarshal(vaultText, vault), receipt.validate(), vault.validate()) != nil {
			return
		}
		receipt.Sources = map[string]string{name: otherName, otherName: name}
		checkOpensAlike(t, receipt, &Receipt{}, &Receipt{})
		checkOpensAlike(t, vault, &Vault{}, &Vault{})
	})
}

func checkOpensAlike(t *testing.T, written, got, want record) {
	t.Helper()
	packed, packErr := pack(written)
	text, err := json.Marshal(written)
	if err := errors.Join(packErr, err, json.Unmarshal(text, want), want.validate(), unpack(packed, got)); err != nil {
		t.Fatal(err)
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
}
