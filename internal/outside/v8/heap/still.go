package heap

import "github.com/jsprof/jsprof/internal/outside/site"

// Still copies up to limit characters of a string in memory that does not change. It is empty for anything else.
func (h *Heap) Still(s Value, limit int) site.Text {
	r := stringReader{Heap: h}
	text, _ := r.read(s, limit)
	return text
}

// InObject returns the place's offset, if it is in the object itself.
func (p Place) InObject() (offset uint64, ok bool) { return uint64(p.offset), p.store == inObject }

// InProperties returns the place's offset, if it is in the object's array of properties.
func (p Place) InProperties() (offset uint64, ok bool) {
	return uint64(p.offset), p.store == inProperties
}
