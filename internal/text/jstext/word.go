package jstext

// WordAt returns the name or keyword that starts at p, if any. A nil text has none.
func (t *Text) WordAt(p Position) string {
	if t == nil {
		return ""
	}
	offset, ok := t.offset(p)
	if !ok || !isWordByte(t.at(offset)) || isWordByte(t.at(offset-1)) || t.at(offset)-'0' < 10 {
		return ""
	}
	return t.of(t.word(offset))
}
