package desired

import (
	"strings"

	"github.com/tazuna/terraform-provider-tazuna/internal/object"
	"github.com/tazuna/terraform-provider-tazuna/internal/secret"
	"github.com/tazuna/terraform-provider-tazuna/internal/state"
)

// findSecretLines notes which lines of each masked text a secret feeds. A Secret's data is secret throughout.
func (o *Object) findSecretLines(shadows []object.Object) {
	if o.Key.Type == object.Secret {
		return
	}
	for _, p := range o.Masked {
		text, _ := o.Body.Value(p).(string)
		if !strings.Contains(strings.TrimSpace(text), "\n") {
			continue
		}
		others := make([]string, len(shadows))
		for i, shadow := range shadows {
			others[i], _ = shadow.Value(p).(string)
		}
		// A shadow that only lacks some lines does not say which of the others are fed.
		if fed := secret.FedLines(text, others...); len(fed) > 0 {
			if o.SecretLines == nil {
				o.SecretLines = map[object.Pointer][]int{}
			}
			o.SecretLines[p] = fed
		}
	}
}

// secretValues returns what is behind the object's masks. Of a text with public lines, it returns only the others.
func (o *Object) secretValues() (values []any) {
	for _, p := range o.Masked {
		fed, hasPublicLines := o.SecretLines[p]
		if !hasPublicLines {
			values = append(values, o.Body.SecretValues([]object.Pointer{p})...)
			continue
		}
		text, _ := o.Body.Value(p).(string)
		lines := strings.Split(text, "\n")
		for _, i := range fed {
			values = append(values, lines[i])
		}
	}
	return values
}

// PublicLines returns the live and the desired text of a masked field, such as a config file that holds
// a password, for a diff. Each line that a secret may feed reads secret.Placeholder. ok is false if no
// line is known to be public. live may be nil, and the vault is the one from before the change.
func (o *Object) PublicLines(p object.Pointer, live object.Object, vault *state.Vault) (before, after string, ok bool) {
	fed, ok := o.SecretLines[p]
	if !ok {
		return "", "", false
	}
	text, _ := o.Body.Value(p).(string)
	after = secret.HideLines(text, fed)
	field, _ := o.Body.Counterpart(p, live)
	liveText, isText := field.(string)
	recorded, named := vault.Objects[o.Key], o.Body.Named(p)
	switch wasFed, known := recorded.SecretLines[named]; {
	case !isText:
	case known && recorded.Rendered[named] == vault.Fingerprint(liveText):
		before = secret.HideLines(liveText, wasFed)
	default:
		// Someone has edited it, or its secret lines were not recorded.
		before = secret.HideOtherLines(liveText, after)
	}
	return before, after, true
}
