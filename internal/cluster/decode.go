package cluster

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/tazuna/terraform-provider-tazuna/internal/object"
)

// singlePassSerializers is the dynamic client's set of serializers, with a JSON decoder that reads an answer once.
// The client's own goes over an object several times, and over a list once more for each item, which is slow for large CRDs.
type singlePassSerializers struct{ runtime.NegotiatedSerializer }

// SupportedMediaTypes implements runtime.NegotiatedSerializer.
func (s singlePassSerializers) SupportedMediaTypes() []runtime.SerializerInfo {
	mediaTypes := slices.Clone(s.NegotiatedSerializer.SupportedMediaTypes())
	for i, mediaType := range mediaTypes {
		if mediaType.MediaType == runtime.ContentTypeJSON {
			mediaTypes[i].Serializer = singlePassJSON{mediaType.Serializer}
		}
	}
	return mediaTypes
}

type singlePassJSON struct{ runtime.Serializer }

// Decode implements runtime.Decoder. It leaves to the client's decoder whatever is not a plain object or list, such as an error.
func (s singlePassJSON) Decode(data []byte, defaults *schema.GroupVersionKind, into runtime.Object) (runtime.Object, *schema.GroupVersionKind, error) {
	if !decodeInto(data, into) {
		return s.Serializer.Decode(data, defaults, into)
	}
	kind := into.GetObjectKind().GroupVersionKind()
	return into, &kind, nil
}

func decodeInto(data []byte, into runtime.Object) (decoded bool) {
	if _, isUnstructured := into.(runtime.Unstructured); !isUnstructured {
		return false
	}
	answer, err := object.Parse(string(data))
	if err != nil || answer.Kind() == "" || answer.APIVersion() == "" {
		return false
	}
	switch into := into.(type) {
	case *unstructured.Unstructured:
		into.Object = answer
		return true
	case *unstructured.UnstructuredList:
		return fillList(into, answer)
	}
	return false
}

// fillList reports false, and leaves the list as it is, unless the answer's items are all objects.
func fillList(list *unstructured.UnstructuredList, answer object.Object) bool {
	values, isList := answer["items"].([]any)
	items := answer.Items("items")
	if !isList || len(items) != len(values) {
		return false
	}
	delete(answer, "items")
	list.Object, list.Items = answer, make([]unstructured.Unstructured, len(items))
	for i, item := range items {
		// The server leaves the type of a built-in kind's items to their list.
		if item.Kind() == "" && item.APIVersion() == "" {
			item["kind"], item["apiVersion"] = strings.TrimSuffix(answer.Kind(), "List"), answer.APIVersion()
		}
		list.Items[i].Object = item
	}
	return true
}
