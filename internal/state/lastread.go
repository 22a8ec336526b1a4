package state

import (
	"context"
	"crypto/sha256"
	"sync"

	"github.com/tazuna/terraform-provider-tazuna/internal/cluster"
	"github.com/tazuna/terraform-provider-tazuna/internal/object"
)

// lastFetched has the head object for the object.Key of each receipt that this process has fetched. None is ever edited.
var lastFetched sync.Map

// fetchReceiptHead is client.Get. For a head that was fetched before, it first asks only for the metadata,
// because a head can be near 1 MiB.
func fetchReceiptHead(ctx context.Context, client *cluster.Client, key object.Key) (object.Object, error) {
	if last, found := lastFetched.Load(key); found {
		live, err := client.GetMeta(ctx, object.Ref{Key: key})
		if err != nil || live == nil {
			return nil, err
		}
		if isSameHead(last.(object.Object), live) {
			return last.(object.Object), nil
		}
	}
	head, err := client.Get(ctx, object.Ref{Key: key})
	if head != nil {
		lastFetched.Store(key, head)
	}
	return head, err
}

// isSameHead also compares the digest, because two clusters from one backup of etcd share their UIDs and reuse resourceVersions.
func isSameHead(head object.Object, live *object.Meta) bool {
	return head.UID() == string(live.UID) && head.ResourceVersion() == live.ResourceVersion &&
		head.Annotation(digestAnnotation) == live.Annotations[digestAnnotation]
}

// lastRead has a decodedReceipt for the object.Key of each receipt that this process has read. A refresh, a plan and an apply
// each look at the receipts anew, and mostly find what the last step did. To copy one is far quicker than to decode it.
// It is not a memo.Map, which would keep every version of a receipt.
var lastRead sync.Map

type decodedReceipt struct {
	// packedSum is the digest of the stored bytes, so two clusters' receipts with one key are not confused.
	packedSum [sha256.Size]byte
	receipt   *Receipt
}

// unpackReceipt is unpack, for a receipt that may have been read before.
func unpackReceipt(key object.Key, packed []byte, into *Receipt) error {
	sum := sha256.Sum256(packed)
	if last, found := lastRead.Load(key); found && last.(decodedReceipt).packedSum == sum {
		*into = *last.(decodedReceipt).receipt.clone()
		return nil
	}
	if err := unpack(packed, into); err != nil {
		return err
	}
	lastRead.Store(key, decodedReceipt{packedSum: sum, receipt: into.clone()})
	return nil
}
