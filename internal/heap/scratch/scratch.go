// Package scratch holds large arrays outside Go's heap: in memory up to a budget, and past it
// in private files, whose pages the kernel can take back when memory is short.
package scratch

import (
	"fmt"
	"os"
	"runtime"
	"runtime/debug"
	"slices"
	"sync"
	"unsafe"
)

// Space hands out arrays. A nil one takes them from Go's heap. It is not safe for concurrent use.
type Space struct {
	// Dir is where files are made. They have no name there.
	Dir string
	// Budget is how many more bytes may be in memory.
	Budget int64

	// mappings last until Close. Their parts are lent, or spare: a page that is used again costs no fault.
	mappings [][]byte
	lent     map[unsafe.Pointer][]byte
	spare    [][]byte
	// clean, if set, is given each new file's mapping.
	clean    chan []byte
	faulting sync.WaitGroup
}

// Number is what an array can hold. The garbage collector does not see it, so no pointers.
type Number interface {
	~uint8 | ~uint32 | ~uint64
}

// failure carries an error from [Make] to [Run].
type failure struct{ error }

// Make returns n zeros. If the disk is full it ends the function that [Run] called.
func Make[T Number](s *Space, n int) []T {
	const small = 256 << 10
	size := n * int(unsafe.Sizeof(T(0)))
	if s == nil || size < small {
		return make([]T, n)
	}
	const alignment = 64
	b := s.take((size + alignment - 1) &^ (alignment - 1))
	if s.lent == nil {
		s.lent = map[unsafe.Pointer][]byte{}
	}
	start := unsafe.Pointer(&b[0])
	s.lent[start] = b
	return unsafe.Slice((*T)(start), n)
}

// take cuts zeros off the smallest spare part that has enough, or maps new ones.
func (s *Space) take(size int) (b []byte) {
	slices.SortFunc(s.spare, func(a, b []byte) int { return len(a) - len(b) })
	if n := slices.IndexFunc(s.spare, func(part []byte) bool { return len(part) >= size }); n >= 0 {
		b, s.spare[n] = s.spare[n][:size], s.spare[n][size:]
		clear(b)
		return b
	}
	var err error
	if int64(size) <= s.Budget {
		s.Budget -= int64(size)
		b, err = mapMemory(size)
	} else {
		b, err = mapNewFile(s.Dir, size)
		if err == nil && s.clean != nil {
			s.clean <- b
		}
	}
	if err != nil {
		panic(failure{err})
	}
	s.mappings = append(s.mappings, b)
	if s.clean == nil && runtime.GOMAXPROCS(0) > 1 {
		// Page faults are a quarter of the work, and another processor can take them ahead of need.
		s.faulting.Go(func() { FaultIn(b) })
	}
	return b
}

// Reuse lets the space make arrays in bytes that are no longer needed. They must outlast it.
func (s *Space) Reuse(b []byte) { s.spare = append(s.spare, b) }

// Map returns a file's content, which lasts as long as the space.
func (s *Space) Map(file *os.File) ([]byte, error) {
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	b, err := Map(file, int(info.Size()), false)
	if err == nil {
		s.mappings = append(s.mappings, b)
	}
	return b, err
}

// Grow returns the array with room for n more elements. The old one must not be used again.
func Grow[T Number](s *Space, array []T, n int) []T {
	if len(array)+n <= cap(array) {
		return array
	}
	grown := Make[T](s, max(len(array)+n, cap(array)*3/2, 1024))[:len(array)]
	copy(grown, array)
	Free(s, array)
	return grown
}

// Append is Go's append for an array of the space.
func Append[T Number](s *Space, array []T, value T) []T {
	if len(array) == cap(array) {
		array = Grow(s, array, 1)
	}
	return append(array, value)
}

// Free gives arrays back.
func Free[T Number](s *Space, arrays ...[]T) {
	if s == nil {
		return
	}
	for _, array := range arrays {
		start := unsafe.Pointer(unsafe.SliceData(array))
		if b, ok := s.lent[start]; ok {
			delete(s.lent, start)
			s.Reuse(b)
		}
	}
}

// Close frees every array.
func (s *Space) Close() {
	if s.clean != nil {
		// This returns once the last write-out has.
		s.clean <- nil
		s.clean = nil
	}
	s.faulting.Wait()
	for _, b := range s.mappings {
		Unmap(b)
	}
	s.mappings, s.lent, s.spare = nil, nil, nil
}

// Run calls work, and turns into errors a failure of [Make] and a mapped file that can no longer be read.
func Run(work func() error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case failure:
			err = cause.error
		case interface{ Addr() uintptr }:
			err = fmt.Errorf("a file was cut short while it was read, or its disk is full or failing (fault at %#x)", cause.Addr())
		default:
			panic(cause)
		}
	}()
	return work()
}
