package secret

import (
	"encoding/binary"
	"maps"
	"regexp"
	"strings"
	"testing"
	"unicode/utf16"
)

const envText = "# note\n\nA=1\n export  B = \"two words\" \nC='it\"s'\nD=a=b # kept\nE=\nF=\"open\nexport=é\nA=last\n"

func inUTF16(order binary.AppendByteOrder, text string) (data []byte) {
	for _, unit := range utf16.Encode([]rune("\uFEFF" + text)) {
		data = order.AppendUint16(data, unit)
	}
	return data
}

func TestEnvFileReadsTheSameHoweverItIsSaved(t *testing.T) {
	want := map[string]string{"A": "last", "B": "two words", "C": `it"s`, "D": "a=b # kept", "E": "", "F": `"open`, "export": "é"}
	crlf := strings.ReplaceAll(envText, "\n", "\r\n")
	for name, data := range map[string][]byte{
		"plain": []byte(envText), "bom": []byte("\uFEFF" + envText), "crlf": []byte(crlf), "tabs": []byte(strings.ReplaceAll(envText, "export  ", "export\t")),
		"a Latin-1 comment": []byte("# f\xfcr\n" + envText),
		"utf-16le":          inUTF16(binary.LittleEndian, crlf), "utf-16be": inUTF16(binary.BigEndian, envText),
	} {
		if got, err := ParseEnvFile(".env", data); err != nil || !maps.Equal(got, want) {
			t.Errorf("%s: %q, %v", name, got, err)
		}
	}
}

func TestEnvFileErrorsGiveTheLineButNotItsText(t *testing.T) {
	for line, reason := range map[string]string{
		"CANARY": `no "="`, "=CANARY": "no key", "A=CANARY\xff": "UTF-8", "A\x00=\x00CANARY": "UTF-16 without a byte order mark",
		"A=CANARY" + strings.Repeat("x", MaxEnvLineBytes): "64 KiB",
	} {
		_, err := ParseEnvFile(".env", []byte("OK=1\r\n"+line))
		if err == nil || !strings.HasPrefix(err.Error(), ".env:2: ") || !strings.Contains(err.Error(), reason) || strings.Contains(err.Error(), "CANARY") {
			t.Errorf("%.20q: %v", line, err)
		}
	}
}

func FuzzEnvFile(f *testing.F) {
	f.Add([]byte(envText))
	f.Add([]byte("CANARY"))
	f.Add(inUTF16(binary.LittleEndian, envText))
	fixed := regexp.MustCompile(`^f(:\d+)?: (the|a) (line|file) `)
	f.Fuzz(func(t *testing.T, data []byte) {
		values, err := ParseEnvFile("f", data)
		if err != nil && (!fixed.MatchString(err.Error()) || strings.Contains(err.Error(), "CANARY")) {
			t.Fatal(err)
		}
		for key, value := range values {
			again, err := ParseEnvFile("f", []byte("\n"+key+`="`+value+`"`))
			if key == "" || key[0] != '#' && (err != nil || again[key] != value) {
				t.Fatalf("%q=%q reads back as %q, %v", key, value, again, err)
			}
		}
	})
}
