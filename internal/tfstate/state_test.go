package tfstate

import (
	"testing"

	"golang.org/x/text/encoding/unicode"
)

func TestAStateThatPowerShellRedirectedIsRead(t *testing.T) {
	const pulled = "{\r\n\"version\": 4, \"outputs\": {\"zone\": {\"value\": \"zürich\"}}}\r\n"
	data, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().Bytes([]byte(pulled))
	if err != nil {
		t.Fatal(err)
	}
	parsed, err := parseState(data)
	if err != nil {
		t.Fatal(err)
	}
	if value, err := parsed.lookup(Address{output: "zone"}); value.Data != "zürich" || err != nil {
		t.Errorf("%v, %v", value, err)
	}
}
