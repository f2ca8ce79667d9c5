package jsprof

import "math/bits"

// edit is a step in making a text from its base: a piece that is new, and then a piece of the base.
type edit struct {
	added        string
	from, length int
}

// block is the shortest piece of a base that is looked for.
const block = 32

// diff returns the edits that make text from base, or nil if half of it is new.
func diff(base, text string) (edits []edit) {
	var index blockIndex
	// text[:done] is made, and would go on at base[next] if nothing had changed.
	done, next, added := 0, 0, 0
	for at := 0; at+block <= len(text); {
		if added+at-done > len(text)/2 {
			return nil
		}
		wanted, from := text[at:at+block], next+at-done
		if from+block > len(base) || base[from:from+block] != wanted {
			if index == nil {
				index = indexBlocks(base)
			}
			if from = int(*index.slot(wanted)) - 1; from < 0 || base[from:from+block] != wanted {
				at++
				continue
			}
		}
		for at > done && from > 0 && text[at-1] == base[from-1] {
			at, from = at-1, from-1
		}
		length := commonPrefix(base[from:], text[at:])
		edits, added = append(edits, edit{added: text[done:at], from: from, length: length}), added+at-done
		at += length
		done, next = at, from+length
	}
	if done < len(text) {
		edits = append(edits, edit{added: text[done:], from: next})
	}
	return edits
}

func commonPrefix(a, b string) (n int) {
	limit := min(len(a), len(b))
	for _, step := range [...]int{4096, 64, 1} {
		for n+step <= limit && a[n:n+step] == b[n:n+step] {
			n += step
		}
	}
	return n
}

// blockIndex is a hash table of where the blocks of a text start, counted from 1.
type blockIndex []int32

func indexBlocks(text string) blockIndex {
	index := make(blockIndex, 2<<bits.Len(uint(len(text)/block)))
	// Of equal blocks the first stays, since the longest match starts there if a text repeats itself.
	for at := len(text)/block*block - block; at >= 0; at -= block {
		*index.slot(text[at : at+block]) = int32(at + 1)
	}
	return index
}

func (x blockIndex) slot(piece string) *int32 {
	const goldenRatio = 0x9e3779b97f4a7c15
	var hash uint64
	for ; len(piece) >= 8; piece = piece[8:] {
		word := uint64(piece[0]) | uint64(piece[1])<<8 | uint64(piece[2])<<16 | uint64(piece[3])<<24 |
			uint64(piece[4])<<32 | uint64(piece[5])<<40 | uint64(piece[6])<<48 | uint64(piece[7])<<56
		hash = (bits.RotateLeft64(hash, 29) ^ word) * goldenRatio
	}
	return &x[int(hash>>32)&(len(x)-1)]
}
