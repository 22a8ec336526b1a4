package render

import (
	"encoding/base64"
	"errors"
	"slices"
	"strings"

	"github.com/tazuna/terraform-provider-tazuna/internal/object"
)

// ErrChartNotLoaded is in the error of a kustomization that could not get one of its helmCharts.
var ErrChartNotLoaded = errors.New("the chart cannot be loaded")

// HasVarReference reports whether text may hold a ${NAME}, which a stack's vars fill in a kustomization.
func HasVarReference(text string) bool { return strings.Contains(text, "${") }

// RefersToVars reports whether an item may hold a ${NAME}, in a string value or in a Secret's base64 data.
func (it Item) RefersToVars() bool {
	inSecretData := func(at object.Pointer) bool {
		text, _ := it.Object.Value(at).(string)
		decoded, err := base64.StdEncoding.DecodeString(text)
		return err == nil && HasVarReference(string(decoded))
	}
	return len(it.Object.Strings(HasVarReference)) > 0 || slices.ContainsFunc(it.Object.SecretData(), inSecretData)
}
