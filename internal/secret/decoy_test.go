package secret

import (
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"net/url"
	"reflect"
	"strings"
	"testing"
	"time"

	"go.yaml.in/yaml/v3"
)

// shape replaces each scalar with its type.
func shape(value any) any {
	switch v := value.(type) {
	case map[string]any:
		out := map[string]any{}
		for key, item := range v {
			out[key] = shape(item)
		}
		return out
	case []any:
		var out []any
		for _, item := range v {
			out = append(out, shape(item))
		}
		return out
	}
	return reflect.TypeOf(value)
}

func decoyText(text string) string { return decoys{}.text(text) }

func TestDecoyKeepsTypeAndShape(t *testing.T) {
	for _, value := range []any{
		"text", true, 0, int64(-9223372036854775808), uint8(255), 0.0, 1.5, 5432.0, json.Number("12"), []byte("raw"),
		[]string{"a"}, map[string]string{"k": "v"}, map[string]any{"a": []any{"x", nil, int64(1)}, "b": nil},
	} {
		decoy := Decoy(value)
		if reflect.DeepEqual(decoy, value) || !reflect.DeepEqual(shape(decoy), shape(value)) || !reflect.DeepEqual(decoy, Decoy(value)) {
			t.Errorf("%#v gives %#v", value, decoy)
		}
	}
	if Decoy("") != "" || Decoy(nil) != nil {
		t.Error("an empty value changed")
	}
}

func TestDecoyChangesEveryLetterAndDigit(t *testing.T) {
	const value = "Correct-Horse_42.BATTERY"
	decoy := decoyText(value)
	for i, r := range value {
		if (decoy[i] != value[i]) != isAlphanumeric(r) {
			t.Errorf("character %d of %s", i, decoy)
		}
	}
}

func TestDecoyParsesAsItsSecretDoes(t *testing.T) {
	for _, text := range []string{
		"true", "no", "null", "0", "007", "0644", "0x1F", "1e5", "-1.50", "65535", "2024-01-31", "2024-12-31T23:59:59Z", "ab", "e", "1a",
		`{"auths": {"host": {"auth": "dTpwYXNzd29yZA==", "n": 10, "on": true, "e": "a\nb"}}}`, "user: admin\nhosts:\n  - name: a\n    port: 80\n  - b\n",
	} {
		decoy := decoyText(text)
		var was, is any
		if err := yaml.Unmarshal([]byte(text), &was); err != nil {
			t.Fatal(err)
		}
		if err := yaml.Unmarshal([]byte(decoy), &is); err != nil || decoy == text || !reflect.DeepEqual(shape(was), shape(is)) {
			t.Errorf("%q gives %q (%v)", text, decoy, err)
		}
	}
	if u, err := url.Parse(decoyText("postgres://app:p%40ss@db.internal:5432/shop?ssl=on")); err != nil || u.Scheme != "postgres" || u.Port() == "" || u.User.Username() == "app" {
		t.Errorf("URL: %v, %v", u, err)
	}
	if _, err := time.ParseDuration(decoyText("1h30m")); err != nil {
		t.Error(err)
	}
	if data, err := base64.StdEncoding.DecodeString(decoyText(b64(`{"a":"secret"}`))); err != nil || !json.Valid(data) || strings.Contains(string(data), "secret") {
		t.Errorf("base64 of JSON: %s, %v", data, err)
	}
	key := &pem.Block{Type: "EC PRIVATE KEY", Bytes: []byte(strings.Repeat("\x01\xf3key", 25))}
	if block, _ := pem.Decode([]byte(decoyText(string(pem.EncodeToMemory(key))))); block == nil || block.Type != key.Type || len(block.Bytes) != len(key.Bytes) || reflect.DeepEqual(block.Bytes, key.Bytes) {
		t.Errorf("PEM: %v", block)
	}
}

func TestStrictDecoyKeepsOnlyWhatIsPublic(t *testing.T) {
	var public PublicText
	public.Add(`{{ .Values.db.password }} https://example.com`)
	for _, c := range []struct {
		value      any
		kept, gone string
	}{
		{map[string]any{"password": "x", "tok-3n": true}, "password", "tok-3n"},
		{`{"password": "x", "tok-3n" : 1}`, `"password"`, "tok-3n"},
		{b64(`{"password": "x", "tok-3n": 1}`), b64(`{"password":`), b64(`{"password": "x", "tok-3n": 1}`)[28:36]},
		{"password: x\n- tok-3n: y\n", "password: ", "tok-3n"},
		{"postgres://a:b@c", "://", "postgres"},
		{"https://a:b@c", "https://", "a:b"},
		{"!@#$%^&*abc", "", "#$%^"},
		{`\a\b\c\d1`, "", `\b\c`},
		{"-----BEGIN KEY-----\nabc\n", "", "BEGIN"},
	} {
		if decoy := fmt.Sprint(StrictDecoy(c.value, &public)); !strings.Contains(decoy, c.kept) || strings.Contains(decoy, c.gone) {
			t.Errorf("%v gives %s", c.value, decoy)
		}
	}
	if ordinary := "Correct-Horse_42"; StrictDecoy(ordinary, nil) != Decoy(ordinary) {
		t.Error("an ordinary password has two decoys, which costs a render")
	}
}

func FuzzDecoy(f *testing.F) {
	for _, seed := range []string{"!!!", " ", "{}", `{"a":1e5}`, "日本語", "a:\nb:\n", `\n`, "x", "https://", "\xff", "1.2.3.4"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		decoy := decoyText(text)
		if (decoy == text) != (text == "") || decoy != decoyText(text) {
			t.Fatalf("%q gives %q", text, decoy)
		}
		if strict := StrictDecoy(text, nil); (strict == text) != (text == "") {
			t.Fatalf("%q gives the strict decoy %q", text, strict)
		}
	})
}
