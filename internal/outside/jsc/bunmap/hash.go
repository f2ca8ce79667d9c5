package bunmap

import "math/bits"

// Hash is Bun.hash, by which Bun files a map under its path: wyhash 4.2 with a seed of zero.
func Hash(text string) uint64 {
	secret := [...]uint64{0xa0761d6478bd642f, 0xe7037ed1a0b428db, 0x8ebc6af09c88c6e3, 0x589965cc75374cc3}
	mix := func(a, b uint64) uint64 {
		high, low := bits.Mul64(a, b)
		return high ^ low
	}
	data, size := []byte(text), len(text)
	word := func(at int) uint64 { return le.Uint64(data[at:]) }
	half := func(at int) uint64 { return uint64(le.Uint32(data[at:])) }
	state := mix(secret[0], secret[1])
	var a, b uint64
	switch {
	case size > 16:
		at, lanes := 0, [3]uint64{state, state, state}
		for ; at+48 < size; at += 48 {
			for i := range lanes {
				lanes[i] = mix(word(at+16*i)^secret[i+1], word(at+16*i+8)^lanes[i])
			}
		}
		for state = lanes[0] ^ lanes[1] ^ lanes[2]; at+16 < size; at += 16 {
			state = mix(word(at)^secret[1], word(at+8)^state)
		}
		a, b = word(size-16), word(size-8)
	case size >= 4:
		inset := size / 8 * 4
		a, b = half(0)<<32|half(inset), half(size-4)<<32|half(size-4-inset)
	case size > 0:
		a = uint64(data[0])<<16 | uint64(data[size/2])<<8 | uint64(data[size-1])
	}
	b, a = bits.Mul64(a^secret[1], b^state)
	return mix(a^secret[0]^uint64(size), b^secret[1])
}
