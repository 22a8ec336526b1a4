package state

import (
	"context"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/tazuna/terraform-provider-tazuna/internal/cluster"
	"github.com/tazuna/terraform-provider-tazuna/internal/object"
)

// The labels and annotations of our own records.
const (
	recordLabel      = "tazuna/record"
	idLabel          = "tazuna/stack-id"
	formatAnnotation = "tazuna/format"
	partsAnnotation  = "tazuna/parts"
	digestAnnotation = "tazuna/digest"
	// uidAnnotation is the object's own UID. A copy from a backup has another.
	uidAnnotation = "tazuna/uid"
	contentKey    = "content.json.gz"
)

// partBytes keeps each object under the server's limit of 1 MiB.
const partBytes = 900 << 10

// ErrChanged means that a record was written by another run since it was read.
var ErrChanged = errors.New("another run changed the stack's record in the cluster: plan again")

var errPartGone = errors.New("one of its parts is missing")

// UnreadableError means that a record is there, but is damaged or of a later format.
type UnreadableError struct{ cause error }

func (e *UnreadableError) Error() string { return e.cause.Error() }

func (e *UnreadableError) Unwrap() error { return e.cause }

// blob is a record of any size, in a head object and as many further parts as
// it needs. Parts are named by content and written first, so replacing the
// head switches from one whole record to the next.
type blob struct {
	client *cluster.Client
	key    object.Key
	// role is the value of recordLabel.
	role string

	// head is the object as last read or written, and nil if there is none.
	head object.Object
	// unconfirmed has the digests of failed saves, which may have arrived all the same.
	unconfirmed []string
}

func (b *blob) field() string {
	if b.key.Type == object.Secret {
		return "data"
	}
	return "binaryData"
}

// load reads the record, and reports whether there is one.
func (b *blob) load(ctx context.Context, into record) (found bool, err error) {
	// A save by another run can remove the parts of the head that we just read.
	for range 3 {
		if b.head, err = b.fetchHead(ctx); err != nil || b.head == nil {
			return false, err
		}
		if err = b.open(ctx, into); !errors.Is(err, errPartGone) {
			break
		}
	}
	return true, err
}

func (b *blob) fetchHead(ctx context.Context) (object.Object, error) {
	if b.key.Type == object.Secret {
		return b.client.Get(ctx, object.Ref{Key: b.key})
	}
	return fetchReceiptHead(ctx, b.client, b.key)
}

func (b *blob) open(ctx context.Context, into record) error {
	format, err := strconv.Atoi(b.head.Annotation(formatAnnotation))
	if err != nil {
		return &UnreadableError{fmt.Errorf("%s is not a record of this provider: remove it, or give the stack another name", b.key)}
	}
	if err := checkFormat(format); err != nil {
		return &UnreadableError{fmt.Errorf("%s: %w", b.key, err)}
	}
	var packed []byte
	count, _ := strconv.Atoi(b.head.Annotation(partsAnnotation))
	for i, part := 0, b.head; i < count; i++ {
		if i > 0 {
			if part, err = b.client.Get(ctx, object.Ref{Key: b.partKey(b.head.Annotation(digestAnnotation), i)}); err != nil {
				return err
			}
		}
		if part == nil {
			return b.damaged(errPartGone)
		}
		if packed, err = base64.StdEncoding.AppendDecode(packed, []byte(part.Text(b.field(), contentKey))); err != nil {
			return b.damaged(err)
		}
	}
	if receipt, isReceipt := into.(*Receipt); isReceipt {
		err = unpackReceipt(b.key, packed, receipt)
	} else {
		err = unpack(packed, into)
	}
	if err != nil {
		return b.damaged(err)
	}
	return nil
}

func (b *blob) damaged(err error) error {
	const advice = "Restore it from a backup, or delete it: the next apply records the stack anew"
	return &UnreadableError{fmt.Errorf("%s is damaged: %w. %s", b.key, err, advice)}
}

func (b *blob) partKey(digest string, i int) object.Key {
	key := b.key
	key.Name = fmt.Sprintf("%s.%s.%d", key.Name, digest, i)
	return key
}

func (b *blob) object(key object.Key, role, id string, content []byte) object.Object {
	o := newObject(key, map[string]any{recordLabel: role, idLabel: id})
	o[b.field()] = map[string]any{contentKey: base64.StdEncoding.EncodeToString(content)}
	return o
}

func newObject(key object.Key, labels map[string]any) object.Object {
	o := object.Object{"apiVersion": "v1", "kind": key.Kind}
	o.SetMeta("name", key.Name)
	if key.Namespace != "" {
		o.SetMeta("namespace", key.Namespace)
	}
	if labels != nil {
		o.SetMeta("labels", labels)
	}
	return o
}

// save writes the record, unless another run wrote it since load.
func (b *blob) save(ctx context.Context, id string, packed []byte) error {
	sum := sha256.Sum256(packed)
	digest := hex.EncodeToString(sum[:8])
	if b.head.Annotation(digestAnnotation) == digest {
		return nil
	}
	parts := slices.Collect(slices.Chunk(packed, partBytes))
	current := make([]object.Key, len(parts))
	for i := 1; i < len(parts); i++ {
		current[i] = b.partKey(digest, i)
		if _, err := b.client.Create(ctx, b.object(current[i], "part", id, parts[i]), cluster.Commit); err != nil && !cluster.IsConflict(err) {
			return err
		}
	}
	head := b.object(b.key, b.role, id, parts[0])
	head.SetMeta("annotations", map[string]any{
		formatAnnotation: strconv.Itoa(FormatVersion), partsAnnotation: strconv.Itoa(len(parts)), digestAnnotation: digest,
	})
	hadParts := b.head != nil && b.head.Annotation(partsAnnotation) != "1"
	if err := b.replaceHead(ctx, head); err != nil {
		return err
	}
	if hadParts || len(parts) > 1 {
		return b.removeParts(ctx, id, current)
	}
	return nil
}

func (b *blob) replaceHead(ctx context.Context, head object.Object) error {
	write := b.client.Create
	if b.head != nil {
		write = b.client.Update
		head.SetMeta("resourceVersion", b.head.ResourceVersion())
		head.Map("metadata", "annotations")[uidAnnotation] = b.head.UID()
	}
	reply, err := write(ctx, head, cluster.Commit)
	if cluster.IsConflict(err) {
		if reply, err = b.client.Get(ctx, object.Ref{Key: b.key}); err != nil {
			return err
		}
		switch found := reply.Annotation(digestAnnotation); {
		case found == head.Annotation(digestAnnotation):
			// It was our own write, and its answer was lost.
		case reply != nil && (found == b.head.Annotation(digestAnnotation) || slices.Contains(b.unconfirmed, found)):
			b.head = reply
			return b.replaceHead(ctx, head)
		default:
			return fmt.Errorf("%s: %w", b.key, ErrChanged)
		}
	}
	if err != nil {
		b.unconfirmed = append(b.unconfirmed, head.Annotation(digestAnnotation))
		return err
	}
	b.head = reply
	return nil
}

func (b *blob) removeParts(ctx context.Context, id string, except []object.Key) error {
	parts, err := b.client.ListMeta(ctx, cluster.Query{Type: b.key.Type, Namespace: b.key.Namespace, Labels: recordLabel + "=part," + idLabel + "=" + id})
	for key := range parts.Items {
		if !slices.Contains(except, key) && object.Match(b.key.Name+".*", key.Name) {
			err = errors.Join(err, b.client.Delete(ctx, object.Ref{Key: key}, cluster.Removal{}))
		}
	}
	return err
}

func (b *blob) remove(ctx context.Context) error {
	head := b.head
	if head == nil {
		return nil
	}
	if err := b.client.Delete(ctx, object.Ref{Key: b.key}, cluster.Removal{UID: head.UID()}); err != nil {
		return err
	}
	b.head = nil
	// A save that was killed before it wrote its head has left parts that no head counts.
	err := b.removeParts(ctx, head.Text("metadata", "labels", idLabel), nil)
	if cluster.IsForbidden(err) && head.Annotation(partsAnnotation) == "1" {
		return nil
	}
	return err
}
