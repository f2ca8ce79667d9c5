package unwind

// Successors follows the code from pc, and tells visit where each branch leads and where each
// call returns, until visit returns false. It takes a branch only when the straight way has ended.
func Successors(code Code, pc uint64, visit func(address uint64, isReturn bool) bool) {
	const instructions = 256
	var pending []uint64
	seen := map[uint64]bool{}
	for range instructions {
		in := decode(code(pc))
		pc += uint64(in.size)
		target := pc + uint64(in.value)
		switch in.effect {
		case calls:
			if !visit(pc, true) {
				return
			}
		case branches, jumps:
			if !visit(target, false) {
				return
			}
			if !seen[target] {
				seen[target], pending = true, append(pending, target)
			}
		}
		if in.effect >= jumps {
			if len(pending) == 0 {
				return
			}
			pc, pending = pending[len(pending)-1], pending[:len(pending)-1]
		}
	}
}

// LoopAround returns where the innermost loop that holds pc starts, and the address of its
// jump back. A compiler lays a loop out in one piece, ahead of the function's return.
func LoopAround(code Code, pc uint64) (start, jump uint64, ok bool) {
	const instructions = 512
	for n, at := 0, pc; n < instructions; n++ {
		in := decode(code(at))
		target := at + uint64(in.size) + uint64(in.value)
		switch {
		case in.effect == returns || in.effect == stops:
			return 0, 0, false
		case (in.effect == jumps || in.effect == branches) && target <= pc:
			return target, at, true
		}
		at += uint64(in.size)
	}
	return 0, 0, false
}

// Transfer is a branch or a call that ends at Next. To is where the branch leads, or the call returns.
type Transfer struct {
	Next, To uint64
	IsCall   bool
}

// Transfers returns those of all the code from pc on, in the order of their addresses.
func Transfers(code Code, pc uint64) (transfers []Transfer) {
	for bytes := code(pc); len(bytes) > 0; bytes = code(pc) {
		in := decode(bytes)
		pc += uint64(max(in.size, 1))
		switch in.effect {
		case calls:
			transfers = append(transfers, Transfer{Next: pc, To: pc, IsCall: true})
		case branches, jumps:
			transfers = append(transfers, Transfer{Next: pc, To: pc + uint64(in.value)})
		}
	}
	return transfers
}
