package cluster

import (
	"reflect"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
)

// jsonDecoders returns the dynamic client's decoder, and ours.
func jsonDecoders() (theirs, ours runtime.Decoder) {
	serializers := dynamic.ConfigFor(&rest.Config{}).NegotiatedSerializer
	plain, _ := runtime.SerializerInfoForMediaType(serializers.SupportedMediaTypes(), runtime.ContentTypeJSON)
	singlePass, _ := runtime.SerializerInfoForMediaType(singlePassSerializers{serializers}.SupportedMediaTypes(), runtime.ContentTypeJSON)
	return plain.Serializer, singlePass.Serializer
}

func TestAnAnswerIsDecodedAsTheDynamicClientDoes(t *testing.T) {
	const pod = `{"apiVersion":"v1","kind":"Pod","spec":{"whole":9007199254740993,"half":0.5,"round":1.0,"none":null,"list":[]}}`
	asObject := func() runtime.Object { return &unstructured.Unstructured{} }
	asList := func() runtime.Object { return &unstructured.UnstructuredList{} }
	theirs, ours := jsonDecoders()
	for name, test := range map[string]struct {
		answer string
		into   func() runtime.Object
	}{
		"an object":                   {pod, asObject},
		"an object with items":        {`{"apiVersion":"a.b/v1","kind":"Cart","items":[{"a":1},2]}`, asObject},
		"a list of a built-in kind":   {`{"apiVersion":"v1","kind":"PodList","metadata":{"continue":"x"},"items":[{"metadata":{"name":"a"}},{}]}`, asList},
		"a list of typed items":       {`{"apiVersion":"v2","kind":"Things","items":[` + pod + `]}`, asList},
		"an empty list":               {`{"apiVersion":"v1","kind":"PodList","items":[]}`, asList},
		"a list whose items are null": {`{"apiVersion":"v1","kind":"PodList","items":null}`, asList},
		"a list of other values":      {`{"apiVersion":"v1","kind":"PodList","items":[1]}`, asList},
		"items that are no list":      {`{"apiVersion":"v1","kind":"PodList","items":"a"}`, asList},
		"an error":                    {`{"apiVersion":"v1","kind":"Status","status":"Failure","code":404}`, func() runtime.Object { return nil }},
		"no kind":                     {`{"apiVersion":"v1"}`, asObject},
		"a gateway's page":            {`<html>`, asObject},
		"an answer that is cut short": {pod[:40], asObject},
	} {
		want, _, wantErr := theirs.Decode([]byte(test.answer), nil, test.into())
		got, _, err := ours.Decode([]byte(test.answer), nil, test.into())
		if !reflect.DeepEqual(got, want) || (err == nil) != (wantErr == nil) {
			t.Errorf("%s: got %#v (%v), want %#v (%v)", name, got, err, want, wantErr)
		}
	}
}

func BenchmarkDecodeOfAList(b *testing.B) {
	item := `{"metadata":{"name":"a"},"spec":{"fields":[` + strings.Repeat(`{"type":"string","description":"Some text."},`, 500) + `{}]}}`
	list := []byte(`{"apiVersion":"v1","kind":"PodList","items":[` + strings.Repeat(item+",", 50) + item + `]}`)
	theirs, ours := jsonDecoders()
	for name, decoder := range map[string]runtime.Decoder{"dynamic client": theirs, "single pass": ours} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				if _, _, err := decoder.Decode(list, nil, &unstructured.UnstructuredList{}); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
