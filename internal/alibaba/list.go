package alibaba

import (
	"bytes"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// List is the items of a page. It reads as a slice does, but makes room for
// them once, as growing a slice of large structs is slow.
type List[T any] []T

// UnmarshalJSONFrom implements [json.UnmarshalerFrom].
func (l *List[T]) UnmarshalJSONFrom(dec *jsontext.Decoder) error {
	const fullPage = 100
	// This is only a guess, and the slice still grows if it is too low.
	items := make([]T, 0, min(bytes.Count(dec.UnreadBuffer(), []byte("},{"))+1, fullPage))
	err := json.UnmarshalDecode(dec, &items)
	*l = items
	return err
}
