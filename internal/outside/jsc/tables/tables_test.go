package tables

import (
	"encoding/binary"
	"encoding/hex"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

func words(values ...uint32) (data []byte) {
	for _, value := range values {
		data = le.AppendUint32(data, value)
	}
	return data
}

func basic(bits uint8, bytecode uint32, divot int32) uint32 {
	return bytecode<<headerShift | uint32(divot+1<<bits/2)<<(headerShift-bits)
}

func TestPositionsInEachForm(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		p := Positions{DivotBits: rapid.SampledFrom([]uint8{7, 11}).Draw(t, "bits")}
		var want []step
		var at step
		for range rapid.IntRange(1, 20).Draw(t, "entries") {
			form := rapid.IntRange(0, 4).Draw(t, "form")
			limit := []int32{29, 500, 1 << 20, 1 << 24, 29}[form]
			bytecode, divot := uint32(rapid.Int32Range(1, limit).Draw(t, "bytecode")), rapid.Int32Range(-limit, limit).Draw(t, "divot")
			const wide, multi = wideHeader << headerShift, 1 << 26
			none := basic(p.DivotBits, 0, 0)
			if form == 4 && at.bytecode < 1<<25 {
				p.Words, at.divot = append(p.Words, words(specialHeader<<headerShift|at.bytecode)...), 0
			}
			p.Words = append(p.Words, [][]byte{
				words(basic(p.DivotBits, bytecode, divot)),
				words(wide|multi|bytecode<<13|divotField<<10|uint32(divot)&1023, none),
				words(wide|bytecode, wide|divotField<<23|uint32(divot)&(1<<23-1), none),
				words(wide|multi|noField<<23|2<<18|divotField<<12, bytecode, uint32(divot), none),
			}[form%4]...)
			at.bytecode, at.divot = at.bytecode+bytecode, at.divot+divot
			want = append(want, at)
		}
		p.Count = len(p.Words) / 4
		for i, entry := range want {
			before, _ := p.Find(entry.bytecode - 1)
			if divot, ok := p.Find(entry.bytecode); !ok || divot != entry.divot || before != want[max(i-1, 0)].divot {
				t.Fatalf("entry %d of %v is at %d, after %d", i, want, divot, before)
			}
		}
	})
}

func TestPositionsOnAnIsland(t *testing.T) {
	// The second entry has moved past the end, where a wide word adds to its bytecode.
	p := Positions{DivotBits: 7, Count: 3, Words: words(basic(7, 1, 5), specialHeader<<headerShift|1<<26|2, basic(7, 2, 1), wideHeader<<headerShift|100, basic(7, 3, 10))}
	for bytecode, want := range map[uint32]int32{103: 5, 104: 15, 106: 16} {
		if divot, ok := p.Find(bytecode); !ok || divot != want {
			t.Errorf("bytecode %d is at %d, want %d", bytecode, divot, want)
		}
	}
}

// These are from the memory of Bun 1.5.0.
const (
	midExits  = "19002f121902c04c68b178050000003c231905f80064232501a00300700003" + "64000b80080400000b820800000000000000000e090100"
	topExits  = "19001202ea03001902004168b17805000000230105020701070219" + "02804168b1780500000021010504070107020701070219" + "01c0000e091406070107020701070207000707"
	addresses = "00c0f38a01457f0000630404087c1209294c1e"
	origins   = "000000000000000000000800090003000300000000000000000000010048281af203000007010048281af2030000000000000000000000000600dc0000000000000000000000"
)

func decoded(text string) []byte {
	data, _ := hex.DecodeString(text)
	return data
}

func TestExits(t *testing.T) {
	const first, second = 0x578b1684100, 0x578b1684180
	want := []Place{{Address: 1490}, {Address: 1495, Origin: Origin{Inlined: first}}, {Address: 1500, Origin: Origin{Inlined: second}}, {Address: 1520, Origin: Origin{Inlined: second, Bytecode: 16}}}
	if got := (Exits{Bytes: decoded(topExits), Top: true, Base: 1000}).Decode(); !slices.Equal(got, want) {
		t.Errorf("the top tier's are %x, want %x", got, want)
	}
	mid := Exits{Bytes: decoded(midExits), Base: 1000}
	if got := mid.Decode(); len(got) != 6 || got[2] != (Place{Address: 1010, Origin: Origin{Inlined: 0x578b1684cc0, Bytecode: 23}}) || got[5].Inlined != 0 {
		t.Errorf("the middle tier's are %x", got)
	}
	if mid.Bytes = mid.Bytes[:len(mid.Bytes)-1]; mid.Decode() != nil {
		t.Error("a stream that is cut short has exits")
	}
}

func TestCodeMap(t *testing.T) {
	got := CodeMap(decoded(addresses), decoded(origins))
	if len(got) != 11 || got[5] != (Place{Address: 0x7f45018af3c0 + 0xef, Origin: Origin{Inlined: 0x3f21a284800, Bytecode: 23}}) {
		t.Errorf("the places are %x", got)
	}
}

func FuzzTables(f *testing.F) {
	f.Add(decoded(midExits), decoded(topExits))
	f.Add(decoded(addresses), decoded(origins))
	f.Fuzz(func(t *testing.T, a, b []byte) {
		count, _ := binary.Uvarint(b)
		(&Positions{Words: a, Count: int(count), DivotBits: uint8(len(b))}).Find(uint32(count))
		if len((Exits{Bytes: a}).Decode()) > len(a) || len((Exits{Bytes: b, Top: true}).Decode()) > len(b) || len(CodeMap(a, b)) > len(a) {
			t.Error("there are more places than bytes")
		}
	})
}
