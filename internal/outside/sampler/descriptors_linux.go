package sampler

import (
	"errors"
	"fmt"
	"math"

	"golang.org/x/sys/unix"
)

// ErrDescriptors means that a sampler would need more open files than jsprof may have.
var ErrDescriptors = errors.New("too few files may be open")

// Descriptors counts those that a sampler keeps open, so that some are always left for reading binaries and maps.
type Descriptors struct {
	limit, left int
}

// NewDescriptors returns a share of the process's limit.
func NewDescriptors(share float64) *Descriptors {
	const reserved = 32
	var limit unix.Rlimit
	if unix.Getrlimit(unix.RLIMIT_NOFILE, &limit) != nil {
		limit.Cur = 1024
	}
	d := &Descriptors{limit: int(min(limit.Cur, math.MaxInt32))}
	d.left = int(share * float64(d.limit-reserved))
	return d
}

// Has reports whether n more may be opened.
func (d *Descriptors) Has(n int) bool { return n <= d.left }

// Take reports whether n more may be opened, and counts them if so.
func (d *Descriptors) Take(n int) bool {
	ok := d.Has(n)
	if ok {
		d.left -= n
	}
	return ok
}

// Give counts n as closed.
func (d *Descriptors) Give(n int) { d.left += n }

// Shortage returns the error for a refused Take.
func (d *Descriptors) Shortage() error {
	return fmt.Errorf("%w (ulimit -n is %d)", ErrDescriptors, d.limit)
}
