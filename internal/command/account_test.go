package command

import (
	"testing"

	"github.com/tazuna/terraform-provider-tazuna/internal/engine/model"
	"github.com/tazuna/terraform-provider-tazuna/internal/engine/plan"
	"github.com/tazuna/terraform-provider-tazuna/internal/engine/review"
)

func TestAnAccountValidates(t *testing.T) {
	prior := &model.Prior{Place: model.Place{Name: "shop"}, View: model.View{Objects: model.Objects{"web": {"Namespace/shop": "{}", "Service/shop/web": "{}"}}}}
	for _, account := range []*review.Account{review.OfDestroy(prior, plan.Teardown{}, nil), review.Unplanned(prior.Place, nil)} {
		text, err := account.JSON()
		if err == nil {
			err = validate(t, "account.schema.json", text)
		}
		if err != nil {
			t.Errorf("%v\n%s", err, text)
		}
	}
}
