package generated

import "maps"

// Extend returns an encoded Record with the values added that only a later one has. If either
// cannot be read or the result cannot be written without loss, it returns the record as it is.
func Extend(record, later []byte) []byte {
	kept, keptErr := DecodeRecord(record)
	more, moreErr := DecodeRecord(later)
	if keptErr != nil || moreErr != nil || len(kept.Calls) > 0 {
		return record
	}
	kept.Chart, kept.Helmfile = over(more.Chart, kept.Chart), over(more.Helmfile, kept.Helmfile)
	if extended, err := kept.Encode(); err == nil {
		return extended
	}
	return record
}

func over(under, top Store) Store {
	merged := Store{}
	maps.Copy(merged, under)
	maps.Copy(merged, top)
	return merged
}
