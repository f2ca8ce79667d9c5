package image

import (
	"debug/elf"
	"encoding/binary"
	"slices"
	"testing"
)

func smallCore() []byte {
	const headers = 64 + 2*56
	note := slices.Concat(le.AppendUint32(le.AppendUint32(le.AppendUint32(nil, 5), 336), uint32(elf.NT_PRSTATUS)), []byte("CORE\x00\x00\x00\x00"), make([]byte, 336))
	le.PutUint64(note[20+112+19*8:], 0x7000)
	core, _ := binary.Append(nil, le, elf.Header64{
		Ident: [16]byte{0x7f, 'E', 'L', 'F', byte(elf.ELFCLASS64)}, Type: uint16(elf.ET_CORE), Machine: uint16(elf.EM_X86_64), Phoff: 64, Phnum: 2,
	})
	core, _ = binary.Append(core, le, []elf.Prog64{
		{Type: uint32(elf.PT_NOTE), Off: headers, Filesz: uint64(len(note))},
		{Type: uint32(elf.PT_LOAD), Flags: uint32(elf.PF_R | elf.PF_W), Off: headers + uint64(len(note)), Vaddr: 0x1000, Filesz: 5},
	})
	return slices.Concat(core, note, []byte("hello"))
}

func TestParseCore(t *testing.T) {
	data := smallCore()
	core, err := ParseCore(data)
	if err != nil {
		t.Fatal(err)
	}
	read := make([]byte, 9)
	if read = read[:core.ReadAt(read, 0x1001)]; string(read) != "ello" || len(core.Data) != 1 || len(core.Threads) != 1 || core.Threads[0].StackPointer != 0x7000 {
		t.Errorf("read %q of %+v", read, core)
	}
	for size := range len(data) {
		if _, err := ParseCore(data[:size]); err == nil {
			t.Fatalf("a core that is cut after %d bytes is accepted", size)
		}
	}
}

func FuzzParseCore(f *testing.F) {
	f.Add(smallCore(), uint64(0x1000))
	f.Fuzz(func(_ *testing.T, data []byte, at uint64) {
		if core, err := ParseCore(data); err == nil {
			core.ReadAt(make([]byte, 16), at)
		}
	})
}
