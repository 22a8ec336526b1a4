package textfile

import (
	"bytes"
	"strings"
	"testing"
	"unicode/utf8"
)

func TestEveryEditorsFileGivesTheSameText(t *testing.T) {
	const want = "é\n😀\n"
	for name, data := range map[string]string{
		"UTF-8":      want,
		"a mark":     "\ufeff" + want,
		"two marks":  "\ufeff\ufeff" + want,
		"CRLF":       "é\r\n😀\r\n",
		"CR":         "é\r😀\r",
		"UTF-16LE":   "\xff\xfe\xe9\x00\r\x00\n\x00\x3d\xd8\x00\xde\n\x00",
		"UTF-16BE":   "\xfe\xff\x00\xe9\x00\n\xd8\x3d\xde\x00\x00\n",
		"mixed ends": "é\r\n😀\n",
	} {
		if got, err := Decode([]byte(data)); string(got) != want || err != nil {
			t.Errorf("%s: %q, %v", name, got, err)
		}
	}
}

func TestWhatIsNotTextIsRefusedWithItsCause(t *testing.T) {
	for data, want := range map[string]string{
		"a\x00:\x00":                    "line 1 holds a NUL byte, as UTF-32 and UTF-16 without a byte order mark do",
		"\x00a\x00:":                    "UTF-16 without a byte order mark",
		"\xff\xfe\x00\x00a\x00\x00\x00": "UTF-32",
		"\x00\x00\xfe\xff\x00\x00\x00a": "UTF-32",
		"\xff\xfea\x00b":                "ends in half a UTF-16 character",
		"a\r\n\xfc\n":                   "line 2 is not UTF-8 text",
		"\ufeffa\n\xfc":                 "line 2 is not UTF-8 text",
	} {
		if _, err := Decode([]byte(data)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", data, err, want)
		}
	}
}

func FuzzDecode(f *testing.F) {
	f.Add([]byte("\xff\xfea\x00\r\x00"))
	f.Add([]byte("\ufeffa\r\n\ufffd"))
	f.Fuzz(func(t *testing.T, data []byte) {
		text, err := Decode(data)
		if err != nil {
			return
		}
		if again, err := Decode(text); !utf8.Valid(text) || !bytes.Equal(again, text) || err != nil {
			t.Errorf("%q decodes to %q, and that to %q, %v", data, text, again, err)
		}
	})
}
