package spaces

// NextYoungPage returns the part that holds objects of the page that is filled after the one with an address, or zeros.
func (i *Isolate) NextYoungPage(address uint64) (start, end uint64) {
	at := (address - 1) &^ (ChunkSize - 1)
	if !i.inlineHeader {
		at = i.word(at + 8)
	}
	count := int(max(i.pageHeap, i.pageStart, i.pageEnd)/8) + 1
	header := readWords(i.memory, i.word(at+i.pageNext), count)
	if len(header) < count || header[i.pageHeap/8] != i.heap {
		return 0, 0
	}
	if start, end = header[i.pageStart/8], header[i.pageEnd/8]; !isNative(start) || end <= start || end-start >= ChunkSize {
		return 0, 0
	}
	return start, end
}
