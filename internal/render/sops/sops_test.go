package sops

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox/fixture"
	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox/testenv"
	"github.com/tazuna/terraform-provider-tazuna/internal/secret"
)

const (
	canary = "canary-7Hq2xW"
	values = "# rotated in May\ndb:\n    password: " + canary + "\n    port: 5432\n    tls: true\nhost_unencrypted: db.example.com\n"
)

func decryptText(t *testing.T, name, content string) (*Plaintext, error) {
	t.Helper()
	return new(Decrypter).Decrypt(t.Context(), File{Name: name, Content: []byte(content)}, nil)
}

func TestEveryFormatDecryptsAsWithTheProgram(t *testing.T) {
	program := fixture.NewSOPS(t).Use()
	for name, text := range map[string]string{
		"values.yaml": values,
		"two.yaml":    "a: " + canary + "\n---\nb: [1.5, 2020-01-02T03:04:05Z, null, '']\n",
		"values.json": `{"password": "` + canary + `", "big": 9007199254740993}`,
		"data.json":   `{"data": "` + canary + `"}`,
		"app.env":     "# a comment\nPASSWORD=" + canary + "\nEMPTY=\n",
		"app.ini":     "[db]\npassword = " + canary + "\n",
		"key.pem":     "-----BEGIN KEY-----\n" + canary + "\n-----END KEY-----\n",
		"key.bin":     "\x00\xff" + canary,
	} {
		t.Run(name, func(t *testing.T) {
			encrypted := program.Encrypt(name, text)
			var secrets secret.Tracker
			plain, err := new(Decrypter).Decrypt(t.Context(), File{Name: name, Content: []byte(encrypted)}, &secrets)
			if err != nil {
				t.Fatal(err)
			}
			if want := program.Run(name, encrypted, "decrypt"); string(plain.Text) != want {
				t.Errorf("got %q, want %q", plain.Text, want)
			}
			if strings.Contains(secrets.Scrub(string(plain.Text)), canary) {
				t.Error("the tracker was not told of the value")
			}
			if len(plain.Decoy) == 0 || strings.Contains(string(plain.Decoy), canary) {
				t.Errorf("the decoy is %q", plain.Decoy)
			}
			if !IsEncrypted([]byte(encrypted)) || !HasCiphertext(encrypted) || IsEncrypted(plain.Text) || HasCiphertext(string(plain.Text)) {
				t.Error("the encrypted file is not told from the plain one")
			}
		})
	}
}

func TestOnlyEncryptedValuesAreSecret(t *testing.T) {
	plain, err := decryptText(t, "values.yaml", fixture.NewSOPS(t).Use().Encrypt("values.yaml", values))
	if err != nil {
		t.Fatal(err)
	}
	if got, want := fmt.Sprint(plain.Values), "["+canary+" 5432 true]"; got != want {
		t.Errorf("the values are %s, want %s", got, want)
	}
	decoy := string(plain.Decoy)
	if !strings.Contains(decoy, "host_unencrypted: db.example.com") || regexp.MustCompile(`5432|true|rotated`).MatchString(decoy) {
		t.Errorf("the decoy is:\n%s", decoy)
	}
}

func TestFilesDecryptHoweverTheyAreNamedOrSaved(t *testing.T) {
	program := fixture.NewSOPS(t).Use()
	const env = "PASSWORD=" + canary + "\n"
	encryptedEnv := program.Encrypt("app.env", env)
	inUTF16 := "\xff\xfe" + strings.Join(strings.Split(encryptedEnv, ""), "\x00") + "\x00"
	for _, test := range []struct{ about, name, content, want string }{
		{"another extension", "app.env.enc", encryptedEnv, env},
		{"BOM and CRLF", "app.env", "\ufeff" + strings.ReplaceAll(encryptedEnv, "\n", "\r\n"), env},
		{"redirected in PowerShell", "app.env", inUTF16, env},
		{"encrypted as binary", "app.yaml", program.Encrypt("app.txt", "a:   b\n"), "a:   b\n"},
		{"YAML wanted as JSON", ".dockerconfigjson", program.Encrypt("a.yaml", "a: b\n"), "{\n\t\"a\": \"b\"\n}\n"},
	} {
		if plain, err := decryptText(t, test.name, test.content); err != nil || string(plain.Text) != test.want {
			t.Errorf("%s: got %+v, %v; want %q", test.about, plain, err, test.want)
		}
	}
}

func TestChangedFileIsRefusedAndNotQuoted(t *testing.T) {
	program := fixture.NewSOPS(t).Use()
	encrypted := program.Encrypt("values.yaml", values)
	replace := func(pattern, with string) string {
		return regexp.MustCompile(pattern).ReplaceAllString(encrypted, with)
	}
	for about, test := range map[string]struct{ content, want string }{
		"a clear value changed": {replace(`db\.example`, "other.example"), "MAC does not match"},
		"a value removed":       {replace(`(?m)^ +tls: .*\n`, ""), "MAC does not match"},
		"the MAC removed":       {replace(`(?m)^ +mac: .*\n`, ""), "MAC does not match"},
		"a value added":         {replace(`(?m)^db:\n`, "db:\n    token: "+canary+"\n"), "the value of db.token was added"},
		"a number added":        {"pin: 1234\n" + encrypted, "added without sops"},
		"a key renamed":         {replace(`password:`, "secret:"), "the value of db.secret was added, moved or changed"},
		"broken YAML":           {"a: b\nc: d: " + canary + "\n" + encrypted, "line 2 is not valid yaml"},
		"an endless alias":      {encrypted + "---\na: &a [*a]\n", "YAML alias"},
		"a stray env line":      {canary + "\n" + program.Encrypt("a.env", "A=b\n"), "not valid dotenv"},
		"not encrypted":         {values, "not encrypted with SOPS"},
		"too large":             {encrypted + strings.Repeat("\n", MaxFileBytes), "limited to 5 MiB"},
	} {
		_, err := decryptText(t, "values.yaml", test.content)
		if err == nil || !strings.Contains(err.Error(), test.want) || regexp.MustCompile(`canary|[0-9A-F]{32}`).MatchString(err.Error()) {
			t.Errorf("%s: got %v, want %q", about, err, test.want)
		}
	}
}

func TestKeysAreFoundWhereSopsLooks(t *testing.T) {
	owner := fixture.NewSOPS(t)
	encrypted := owner.Encrypt("values.yaml", values)
	key, err := os.ReadFile(owner.KeyFile)
	if err != nil {
		t.Fatal(err)
	}
	configDir := t.TempDir()
	testenv.WriteFiles(t, configDir, map[string]string{"sops/age/keys.txt": string(key)})
	fixture.NewSOPS(t).Use()

	_, err = decryptText(t, "values.yaml", encrypted)
	if !errors.Is(err, ErrNoKey) || !strings.Contains(err.Error(), "age "+owner.Recipient) {
		t.Fatalf("with another key: %v", err)
	}
	for name, value := range map[string]string{"SOPS_AGE_KEY": string(key), "SOPS_AGE_KEY_FILE": owner.KeyFile, "XDG_CONFIG_HOME": configDir} {
		t.Run(name, func(t *testing.T) {
			t.Setenv(name, value)
			if _, err := decryptText(t, "values.yaml", encrypted); err != nil {
				t.Fatal(err)
			}
		})
	}
}

// encryptWithVault returns a file whose only key is in a stand-in for Vault's transit engine on loopback.
// The stand-in calls asked before it answers a request to decrypt.
func encryptWithVault(t *testing.T, asked func()) File {
	t.Helper()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var request struct{ Plaintext, Ciphertext string }
		if err := json.NewDecoder(r.Body).Decode(&request); err != nil {
			t.Error(err)
		}
		if request.Ciphertext != "" {
			asked()
		}
		_, _ = fmt.Fprintf(w, `{"data": {"ciphertext": %q, "plaintext": %q}}`, request.Plaintext, request.Ciphertext)
	}))
	t.Cleanup(server.Close)
	t.Setenv("VAULT_TOKEN", "test")
	t.Setenv("VAULT_AGENT_ADDR", "")
	program := fixture.NewSOPS(t).Use()
	program.Env = []string{"VAULT_TOKEN=test"}
	encrypted := program.Run("values.yaml", values, "encrypt", "--hc-vault-transit", server.URL+"/v1/transit/keys/test")
	return File{Name: "values.yaml", Content: []byte(encrypted)}
}

func TestKeyServiceIsAskedOnceAndOnlyWhenAllowed(t *testing.T) {
	var requests atomic.Int64
	file := encryptWithVault(t, func() { requests.Add(1) })
	inArtifact := file
	inArtifact.InArtifact = true
	online := new(Decrypter)

	_, offlineErr := (&Decrypter{Offline: true}).Decrypt(t.Context(), file, nil)
	_, artifactErr := online.Decrypt(t.Context(), inArtifact, nil)
	if !strings.Contains(fmt.Sprint(offlineErr), "provider is offline") || !strings.Contains(fmt.Sprint(artifactErr), "in an artifact") {
		t.Errorf("offline: %v\nin an artifact: %v", offlineErr, artifactErr)
	}
	if requests.Load() != 0 {
		t.Fatal("the key service was contacted")
	}
	for range 2 {
		if plain, err := online.Decrypt(t.Context(), file, nil); err != nil || string(plain.Text) != values {
			t.Fatal(plain, err)
		}
	}
	if requests.Load() != 1 {
		t.Errorf("the key service was asked %d times", requests.Load())
	}
}

func TestAgeKeyWorksOfflineAndInAnArtifact(t *testing.T) {
	file := File{Name: "values.yaml", Content: []byte(fixture.NewSOPS(t).Use().Encrypt("values.yaml", values)), InArtifact: true}
	if plain, err := (&Decrypter{Offline: true}).Decrypt(t.Context(), file, nil); err != nil || string(plain.Text) != values {
		t.Fatal(plain, err)
	}
}

func TestCancelStopsTheWaitForAKeyService(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	file := encryptWithVault(t, func() {
		cancel()
		<-t.Context().Done()
	})
	if _, err := new(Decrypter).Decrypt(ctx, file, nil); !errors.Is(err, context.Canceled) {
		t.Fatal(err)
	}
}

func FuzzDamagedFileGivesItsValueOrAnError(f *testing.F) {
	program := fixture.NewSOPS(f).Use()
	for name, text := range map[string]string{"a.yaml": "a: ", "a.env": "a=", "a.ini": "[s]\na = ", "a.txt": ""} {
		f.Add([]byte(program.Encrypt(name, text+canary+"\n")))
	}
	decrypter := &Decrypter{Offline: true}
	f.Fuzz(func(t *testing.T, content []byte) {
		plain, err := decrypter.Decrypt(t.Context(), File{Content: content}, nil)
		if err == nil && !strings.Contains(string(plain.Text), canary) || err != nil && strings.Contains(err.Error(), canary) {
			t.Fatal(plain, err)
		}
	})
}
