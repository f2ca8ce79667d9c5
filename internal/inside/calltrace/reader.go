package calltrace

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/jsprof/jsprof/internal/inside/calltrace/calltree"
	"github.com/jsprof/jsprof/profile"
)

// A thread's events are 32-bit words, which preload/events.cjs writes.
//
// A short record is one word with a function's id above lowBits. In a trace of counts
// the low bits are the caller's depth, so exits need no records. In a timed trace they
// are the nanoseconds since the clock was last read, or untimed for a tiny function,
// whose time is its caller's; and idExit stands for an exit.
//
// A word of 0 is padding. Any other is the op of a long record, with two operands.
const (
	lowBits = 12
	lowMask = 1<<lowBits - 1
	untimed = lowMask
	idExit  = 1
	firstID = 2

	wordSize   = 4
	recordSize = 3 * wordSize
)

const (
	opCall        = 1 + iota // the function's id and depth
	opResume                 // the same, after an await or a yield
	opUnwind                 // unused, and the depth of the function that goes on
	opElapse                 // nanoseconds, high and low
	opCalibration            // the nanoseconds that some empty probes took, and their number
	opBytes                  // a length, and unused; that many bytes follow, padded to a word
	opMessage                // the lengths of a JSON message and its attachment, which are the last bytes sent
	opTinyCall               // as opCall, for a tiny function
)

const (
	maxBytesRecord = 1 << 14
	// maxMessage is above the longest string that V8 can hold, in UTF-8.
	maxMessage = 2 << 30
)

// reader builds one thread's tree from its events.
type reader struct {
	timed bool
	start time.Time // of the recording

	tree   *calltree.Tree // nil until the thread has said who it is
	thread profile.Thread
	isMain bool
	exited bool
	notes  []string

	functions uint32  // how many there are
	stack     []level // from the root to the current function
	bytes     []byte
	probe     probeCost
}

// level is an open call, and the call that its time goes to.
type level struct {
	place   calltree.Place
	charged calltree.Node
}

// read takes the whole records in data, and returns their length.
func (r *reader) read(data []byte) (int, error) {
	rest := data
	for {
		if r.timed {
			rest = r.readTimedCalls(rest)
		} else {
			rest = r.readCalls(rest)
		}
		n, err := r.readLong(rest)
		if rest = rest[n:]; n == 0 || err != nil {
			return len(data) - len(rest), err
		}
	}
}

// readCalls takes short records, and stops at anything else.
func (r *reader) readCalls(data []byte) []byte {
	for {
		data = data[r.readRepeatedCalls(data):]
		if len(data) < wordSize {
			return data
		}
		word := binary.LittleEndian.Uint32(data)
		index := word>>lowBits - firstID
		if index >= r.functions {
			return data
		}
		caller := r.unwind(word & lowMask)
		r.stack = append(r.stack, level{place: r.tree.Call(caller.place, calltree.Func(index+1))})
		data = data[wordSize:]
	}
}

// readRepeatedCalls takes the calls that the tree has seen recently, which are nearly all, and
// returns their length. It calls nothing, so that its variables stay in registers.
func (r *reader) readRepeatedCalls(data []byte) (at int) {
	tree, stack, height := r.tree, r.stack[:cap(r.stack)], len(r.stack)
	for ; at < len(data)-wordSize+1; at += wordSize {
		word := binary.LittleEndian.Uint32(data[at : at+wordSize : at+wordSize])
		depth := int(word & lowMask)
		if word < firstID<<lowBits || depth >= height || depth+1 >= len(stack) {
			break
		}
		callee := tree.CallAgain(stack[depth].place, calltree.Func(word>>lowBits-firstID+1))
		if callee.Node == calltree.Root {
			break
		}
		stack[depth+1].place, height = callee, depth+2
	}
	r.stack = stack[:height]
	return at
}

// readTimedCalls is readCalls for a timed trace.
func (r *reader) readTimedCalls(data []byte) []byte {
	tree, stack, functions := r.tree, r.stack, r.functions
	for ; tree != nil && len(data) >= wordSize; data = data[wordSize:] {
		word := binary.LittleEndian.Uint32(data)
		id, low := word>>lowBits, word&lowMask
		if id-idExit > functions {
			break
		}
		top := stack[len(stack)-1]
		tree.Leave(top.charged)
		if low != untimed {
			tree.Elapse(time.Duration(low))
		} else {
			tree.SkipClock()
		}
		if id == idExit {
			stack = stack[:max(1, len(stack)-1)]
			continue
		}
		fn := calltree.Func(id - firstID + 1)
		callee := tree.CallAgain(top.place, fn)
		if callee.Node == calltree.Root {
			callee = tree.Call(top.place, fn)
		}
		stack = append(stack, top.above(callee, low == untimed))
	}
	r.stack = stack
	return data
}

// above returns the level of a call from this one.
func (l level) above(callee calltree.Place, isTiny bool) level {
	if isTiny {
		return level{place: callee, charged: l.charged}
	}
	return level{place: callee, charged: callee.Node}
}

// unwind ends the calls above a depth, and returns the one that goes on.
func (r *reader) unwind(depth uint32) level {
	r.stack = r.stack[:min(uint64(depth), uint64(len(r.stack)-1))+1]
	return r.top()
}

func (r *reader) top() level { return r.stack[len(r.stack)-1] }

// elapse charges time to the call that is open.
func (r *reader) elapse(d time.Duration) {
	r.tree.Leave(r.top().charged)
	r.tree.Elapse(d)
}

// readLong takes one long record or word of padding. It returns 0 if there is not all of one.
func (r *reader) readLong(data []byte) (int, error) {
	if len(data) >= wordSize && binary.LittleEndian.Uint32(data) == 0 {
		return wordSize, nil
	}
	if len(data) < recordSize {
		return 0, nil
	}
	op, a, b := binary.LittleEndian.Uint32(data), binary.LittleEndian.Uint32(data[4:]), binary.LittleEndian.Uint32(data[8:])
	switch {
	case op == opBytes && a <= maxBytesRecord && uint64(len(r.bytes)) < maxMessage:
		size := recordSize + (int(a)+wordSize-1)&^(wordSize-1)
		if len(data) < size {
			return 0, nil
		}
		r.bytes = append(r.bytes, data[recordSize:][:a]...)
		return size, nil
	case op == opMessage && uint64(a)+uint64(b) <= uint64(len(r.bytes)):
		// Bytes ahead of these are from a message that a stack overflow cut short.
		message := r.bytes[len(r.bytes)-int(a)-int(b):]
		r.bytes = nil
		return recordSize, r.receive(message[:a], string(message[a:]))
	case r.tree == nil:
		return 0, errors.New("events came before their thread")
	case (op == opCall || op == opTinyCall) && a-firstID < r.functions:
		caller := r.unwind(b - 1)
		r.stack = append(r.stack, caller.above(r.tree.Call(caller.place, calltree.Func(a-firstID+1)), op == opTinyCall))
	case op == opResume && a-firstID < r.functions:
		caller := r.unwind(b - 1)
		r.stack = append(r.stack, caller.above(r.tree.Reenter(caller.place, calltree.Func(a-firstID+1)), false))
	case op == opUnwind:
		r.unwind(b)
	case op == opElapse && r.timed:
		r.elapse(time.Duration(a)<<32 | time.Duration(b))
	case op == opCalibration && b > 0:
		r.probe.add(float64(a) / float64(b))
		r.tree.SetProbeCost(r.probe.median)
	default:
		return 0, fmt.Errorf("record %#x %#x %#x is not valid", op, a, b)
	}
	return recordSize, nil
}

// probeCost follows the median of the latest measurements, since any one may have been interrupted.
type probeCost struct {
	latest [15]float64
	count  int
	median float64
}

func (p *probeCost) add(nanoseconds float64) {
	p.latest[p.count%len(p.latest)] = nanoseconds
	p.count++
	copied := p.latest
	sorted := copied[:min(p.count, len(copied))]
	slices.Sort(sorted)
	p.median = sorted[(len(sorted)-1)/2]
}
