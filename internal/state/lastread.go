package state

import (
	"crypto/sha256"
	"sync"

	"github.com/tazuna/terraform-provider-tazuna/internal/object"
)

// lastRead has a decodedReceipt for the object.Key of each receipt that this process has read. A refresh, a plan and an apply
// each fetch the receipts anew, and mostly find what the last step did. To copy one is far quicker than to decode it.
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
