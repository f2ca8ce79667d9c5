package target

// Thread is the registers of a thread that stands still.
type Thread struct {
	StackPointer uint64
	Registers    []uint64
}
