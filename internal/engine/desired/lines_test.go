package desired

import (
	"testing"

	"github.com/tazuna/terraform-provider-tazuna/internal/object"
	"github.com/tazuna/terraform-provider-tazuna/internal/state"
)

func TestAConfigFileShowsTheLinesThatNoSecretFeeds(t *testing.T) {
	const file = object.Pointer("/data/file")
	holding := func(text string) object.Object { return object.Object{"data": map[string]any{"file": text}} }
	o := &Object{Body: holding("level = debug\npassword = new\nport = 80"), Masked: []object.Pointer{file}}
	o.findSecretLines([]object.Object{holding("level = debug\npassword = xyz\nport = 80")})
	if hidden := o.secretValues(); len(hidden) != 1 || hidden[0] != "password = new" {
		t.Errorf("messages would be cleaned of %q", hidden)
	}

	const applied = "token = old\nlevel = info\nport = 80"
	vault := state.NewVault()
	vault.Objects[o.Key] = state.Fingerprints{
		Rendered: map[object.Pointer]string{file: vault.Fingerprint(applied)}, SecretLines: map[object.Pointer][]int{file: {0}},
	}
	for live, want := range map[string]string{
		applied:               "(sensitive)\nlevel = info\nport = 80",
		"by hand\n" + applied: "(sensitive)\n(sensitive)\n(sensitive)\nport = 80",
	} {
		before, after, ok := o.PublicLines(file, holding(live), vault)
		if !ok || before != want || after != "level = debug\n(sensitive)\nport = 80" {
			t.Errorf("%q gives %q and %q", live, before, after)
		}
	}

	o = &Object{Key: object.Key{Type: object.Secret}, Body: o.Body, Masked: o.Masked}
	o.findSecretLines([]object.Object{holding("level = debug\npassword = xyz\nport = 80")})
	if _, _, ok := o.PublicLines(file, nil, vault); ok {
		t.Error("a Secret's data has public lines")
	}
}
