package secret

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"net/url"
	"strings"
	"sync"
	"testing"

	"go.yaml.in/yaml/v3"
)

func tracking(values ...any) *Tracker {
	tracker := &Tracker{}
	tracker.Add(values...)
	return tracker
}

func b64(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }

func TestScrubRemovesEverySpellingAndKeepsTheReason(t *testing.T) {
	const canary = `CANARY "it's" <a&b> é\?>>>~ZEBRA`
	asJSON, _ := json.Marshal(canary)
	asYAML, _ := yaml.Marshal(": " + canary)
	var number int
	spellings := map[string]string{
		"plain": canary, "go": fmt.Sprintf("%q", canary), "ascii": fmt.Sprintf("%+q", canary),
		"json": string(asJSON), "json in go": fmt.Sprintf("%q", asJSON), "yaml": string(asYAML),
		"query": url.QueryEscape(canary), "path": url.PathEscape(canary), "userinfo": url.UserPassword("u", canary).String(),
		"yaml error": yaml.Unmarshal([]byte(canary), &number).Error(),
	}
	for name, spelling := range spellings {
		got := tracking(canary).Scrub("invalid value " + spelling + ": too long")
		if strings.Contains(got, "CANAR") || strings.Contains(got, "ZEBRA") || !strings.HasPrefix(got, "invalid value ") || !strings.HasSuffix(got, ": too long") {
			t.Errorf("%s: %s", name, got)
		}
	}
	data := []byte(canary)
	for spelling, want := range map[string]string{
		b64(canary): Placeholder, b64("a" + canary + "z"): Placeholder, b64("ab" + canary + "yz"): Placeholder,
		base64.RawURLEncoding.EncodeToString(data): Placeholder, fmt.Sprintf("%x", data): Placeholder,
		fmt.Sprint(data): "[" + Placeholder + "]", fmt.Sprintf("%#v", data): "[]byte{" + Placeholder + "}",
	} {
		if got := tracking(canary).Scrub("got " + spelling + " here"); got != "got "+want+" here" {
			t.Errorf("%s: %s", spelling, got)
		}
	}
}

func TestScrubHandlesShortNestedAndOverlappingValues(t *testing.T) {
	for _, c := range []struct {
		value      any
		text, want string
	}{
		{"", "nothing", "nothing"},
		{" ", "a b", "a b"},
		{true, "is true", "is true"},
		{"a", `invalid value "a": bad`, `invalid value "(sensitive)": bad`},
		{"port", "port: unsupported", "(sensitive): unsupported"},
		{"abc", "data: YWJj", "data: (sensitive)"},
		{map[string]any{"key": []any{int64(5432), 1.5}}, "key 5432 15432 1.5", "key (sensitive) 15432 (sensitive)"},
		{int64(12345678), "got 1.2345678e+07", "got (sensitive)"},
		{[]string{"abcdefgh", "efghijkl"}, "<abcdefghijkl>", "<(sensitive)>"},
		{"first line\r\n  second line\n}\n", "near second line }", "near (sensitive) }"},
		{"padded-value\n", "<padded-value>", "<(sensitive)>"},
		{b64("inner-secret"), "bad inner-secret", "bad (sensitive)"},
	} {
		if got := tracking(c.value).Scrub(c.text); got != c.want {
			t.Errorf("%q in %q: got %q, want %q", c.value, c.text, got, c.want)
		}
	}
}

func TestContainsIgnoresWhatMayBeChance(t *testing.T) {
	body := strings.Repeat("MIIEvQ", 10)
	tracker := tracking("admin", "s3cr3t-value", "-----BEGIN CERTIFICATE-----\n"+body+"\nkind: Config\n")
	tracker.Hide("postgres-host")
	for text, want := range map[string]bool{
		"user admin here": false, "-----BEGIN CERTIFICATE-----\nother": false, "kind: Config": false, "postgres-host": false, "`s3cr3t-...`": false,
		"db://u:s3cr3t-value@h": true, b64("u:s3cr3t-value"): true, "key:\n  " + body: true,
	} {
		if got := tracker.Contains(text); got != want {
			t.Errorf("Contains(%q) = %t", text, got)
		}
	}
	if got := tracker.Scrub("postgres-host"); got != Placeholder {
		t.Errorf("a hidden value is not scrubbed: %s", got)
	}
	if tracker.Add("postgres-host"); !tracker.Contains("postgres-host") {
		t.Error("Add after Hide has no effect")
	}
}

func TestAnySecretIsFoundInsideAnyBase64(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	text := func(n int) string {
		data := make([]byte, n)
		for i := range data {
			data[i] = byte('!' + random.IntN(94))
		}
		return string(data)
	}
	for range 1000 {
		value := text(MinDistinctLength + random.IntN(30))
		encoded := b64(text(random.IntN(7)) + value + text(random.IntN(7)))
		if tracker := tracking(value); !tracker.Contains(encoded) || tracker.Scrub(encoded) != Placeholder {
			t.Fatalf("%q in %s: %s", value, encoded, tracker.Scrub(encoded))
		}
	}
}

func TestALongValueIsFoundInEverySpellingAndWhenCutShort(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	var long strings.Builder
	for long.Len() < 3*longValue {
		fmt.Fprintf(&long, `%x"é<`, random.Uint64())
	}
	value := long.String()
	tracker := tracking(value)
	asJSON, _ := json.Marshal(value)
	for name, spelling := range map[string]string{
		"plain": value, "go": fmt.Sprintf("%q", value), "json": string(asJSON), "base64": b64(value), "in base64": b64("a" + value + "z"),
		"query": url.QueryEscape(value), "bytes": fmt.Sprint([]byte(value)), "cut": value[:1000],
	} {
		if got := strings.Trim(tracker.Scrub(spelling), `"[]`); got != Placeholder {
			t.Errorf("%s: %.80s", name, got)
		}
		if whole := name != "bytes" && name != "cut"; tracker.Contains(spelling) != whole {
			t.Errorf("%s: Contains is %t", name, !whole)
		}
	}
}

func TestEachLineOfALongValueIsFoundPlainAndQuoted(t *testing.T) {
	const filler = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJ"
	lines := []string{"plain" + filler, `a"b` + filler, `a\b` + filler, "a\tb" + filler, "a\x7fb" + filler, "a\u200bb" + filler, "a\xffb" + filler}
	for _, lineEnd := range []string{"\n", "\r\n", "\r"} {
		tracker := tracking(strings.Join(lines, lineEnd) + strings.Repeat(lineEnd+"more", longValue))
		for _, line := range lines {
			if !tracker.Contains(line) || !tracker.Contains(fmt.Sprintf("%q", line)) {
				t.Errorf("with the line end %q, the line %q is not found", lineEnd, line)
			}
		}
	}
}

func BenchmarkValueOfManyLines(b *testing.B) {
	random := rand.New(rand.NewPCG(5, 6))
	var value strings.Builder
	for value.Len() < 700<<10 {
		fmt.Fprintf(&value, "%x%x%x%x\n", random.Uint64(), random.Uint64(), random.Uint64(), random.Uint64())
	}
	b.ReportAllocs()
	for b.Loop() {
		tracking(value.String()).Contains("some public text")
	}
}

func BenchmarkLongValues(b *testing.B) {
	value := strings.Repeat("0123456789abcdef", 700<<10/16)
	encoded := b64(value)
	b.ReportAllocs()
	for b.Loop() {
		tracking(value).Contains(encoded)
	}
}

func TestTrackerIsNilSafeAndConcurrent(t *testing.T) {
	var none *Tracker
	if none.Add("some-value"); none.Scrub("some-value") != "some-value" || none.Contains("some-value") {
		t.Error("a nil tracker knows a secret")
	}
	var tracker Tracker
	var group sync.WaitGroup
	for i := range 2000 {
		group.Go(func() {
			value := fmt.Sprintf("password-%05d", i)
			if tracker.Add(value); tracker.Scrub(value) != Placeholder {
				t.Errorf("%s is not scrubbed", value)
			}
		})
	}
	group.Wait()
	if err := tracker.ScrubError(fmt.Errorf("password-00007: %w", fs.ErrExist)); !errors.Is(err, fs.ErrExist) || strings.Contains(err.Error(), "00007") {
		t.Errorf("ScrubError: %v", err)
	}
}

func FuzzScrub(f *testing.F) {
	f.Add("before ", "CANARY-value", " after")
	f.Add("", "two\nCANARY lines", "==")
	f.Fuzz(func(t *testing.T, before, value, after string) {
		got := tracking(value).Scrub(before + value + after)
		if value = strings.TrimSpace(value); len(value) >= minInfixLength {
			for part := range strings.SplitSeq(got, Placeholder) {
				if strings.Contains(part, value) {
					t.Fatalf("%q is still in %q", value, got)
				}
			}
		}
	})
}

func BenchmarkScrubWithManyValues(b *testing.B) {
	var tracker Tracker
	for i := range 5000 {
		tracker.Add(fmt.Sprintf("password-%d", i))
	}
	text := strings.Repeat("the server refused password-77 in spec.template. ", 2000)
	b.SetBytes(int64(len(text)))
	for b.Loop() {
		tracker.Scrub(text)
	}
}
