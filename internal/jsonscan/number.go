package jsonscan

import (
	"encoding/binary"
	"iter"
	"math"
	"math/bits"
)

// Null is what [Scanner.Numbers] gives for null.
const Null = math.MinInt64

// Decimal places that turn a unit of time into nanoseconds, for [Scanner.Scaled].
const (
	Microseconds = 3
	Milliseconds = 6
	Seconds      = 9
)

// BatchSize is the length of every batch of [Scanner.Numbers] but the last.
const BatchSize = 1024

// maxNumber is the length of the longest number; the exact form of any float64 is shorter.
const maxNumber = 1100

var powersOfTen = [...]int64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18}

func isDigit(c byte) bool { return c-'0' < 10 }

// leadingDigits returns the value and number of the digits that start eight
// bytes, without a branch for each: their lengths vary too much to predict.
func leadingDigits(b []byte) (value int64, n int) {
	word := binary.LittleEndian.Uint64(b) ^ everyByte*'0'
	n = bits.TrailingZeros64((word+everyByte*(0x80-10)|word)&highBits) / 8
	word <<= (64 - 8*uint(n)) & 63
	word = (word*10 + word>>8) & 0x00ff00ff00ff00ff
	word = (word*100 + word>>16) & 0x0000ffff0000ffff
	return int64(uint32(word*10000 + word>>32)), n
}

// decimal reads a number as mantissa × 10^exponent. True is 1; false and null are 0.
func (s *Scanner) decimal() (mantissa int64, exponent int) {
	c := s.Peek()
	if rest := s.buf[s.pos:]; len(rest) >= 8 && isDigit(c) {
		if value, n := leadingDigits(rest); n < 8 && rest[n] != '.' && rest[n]|0x20 != 'e' {
			s.pos += n
			return value, 0
		}
	}
	switch c {
	case 'n':
		s.literal("null")
	case 'f':
		s.literal("false")
	case 't':
		s.literal("true")
		return 1, 0
	case '"':
		text := s.quoted()
		mantissa, exponent, n, ok := parseDecimal(text)
		if len(text) > 0 && (!ok || n < len(text)) {
			s.Fail("found %.40q where a number belongs", text)
		}
		return mantissa, exponent
	default:
		mantissa, exponent, n, ok := parseDecimal(s.ahead(maxNumber))
		if s.pos += n; !ok {
			s.unexpected("a number")
		}
		return mantissa, exponent
	}
	return 0, 0
}

// parseDecimal keeps as many digits as fit; n is how many bytes it used.
func parseDecimal(b []byte) (mantissa int64, exponent, n int, ok bool) {
	const room = (math.MaxInt64 - 9) / 10
	negative := len(b) > 0 && b[0] == '-'
	if negative {
		n++
	}
	for ; n < len(b) && isDigit(b[n]); n++ {
		if ok = true; mantissa <= room {
			mantissa = mantissa*10 + int64(b[n]-'0')
		} else {
			exponent++
		}
	}
	if ok && n < len(b) && b[n] == '.' {
		for n, ok = n+1, false; n < len(b) && isDigit(b[n]); n++ {
			if ok = true; mantissa <= room {
				mantissa, exponent = mantissa*10+int64(b[n]-'0'), exponent-1
			}
		}
	}
	if ok && n < len(b) && b[n]|0x20 == 'e' {
		sign, power := 1, 0
		if n++; n < len(b) && (b[n] == '+' || b[n] == '-') {
			if n++; b[n-1] == '-' {
				sign = -1
			}
		}
		for ok = false; n < len(b) && isDigit(b[n]); n++ {
			ok, power = true, min(power*10+int(b[n]-'0'), 1e6)
		}
		exponent += sign * power
	}
	if negative {
		mantissa = -mantissa
	}
	return mantissa, exponent, n, ok
}

// Scaled reads a number times 10^places, rounded. Unlike a float64, this keeps
// every nanosecond of a time since 1970.
func (s *Scanner) Scaled(places int) int64 {
	mantissa, exponent := s.decimal()
	switch exponent += places; {
	case exponent == 0, mantissa == 0:
		return mantissa
	case -exponent >= len(powersOfTen):
		return 0
	case exponent < 0:
		tenths := mantissa / powersOfTen[-exponent-1]
		return tenths/10 + tenths%10/5
	case exponent < len(powersOfTen):
		high, low := bits.Mul64(uint64(max(mantissa, -mantissa)), uint64(powersOfTen[exponent]))
		if high == 0 && low <= math.MaxInt64 {
			return mantissa * powersOfTen[exponent]
		}
	}
	s.Fail("a number is out of range")
	return 0
}

// Int reads a number, rounded.
func (s *Scanner) Int() int64 { return s.Scaled(0) }

// Float reads a number, to within the last bits of a float64.
func (s *Scanner) Float() float64 {
	mantissa, exponent := s.decimal()
	switch {
	case exponent == 0, mantissa == 0:
		return float64(mantissa)
	case exponent < 0:
		return float64(mantissa) / math.Pow10(-exponent)
	case exponent > 280:
		s.Fail("a number is out of range")
		return 0
	}
	return float64(mantissa) * math.Pow10(exponent)
}

// Numbers yields an array in batches, each number as by [Scanner.Scaled] with
// at most 9 places. A batch is valid until the next one.
func (s *Scanner) Numbers(places int) iter.Seq[[]int64] {
	return func(yield func([]int64) bool) {
		if s.batch == nil {
			s.batch = make([]int64, BatchSize)
		}
		for more := s.open('[', "an array"); more; {
			var n int
			if n, more = s.fillBatch(places); !yield(s.batch[:n]) {
				return
			}
		}
	}
}

func (s *Scanner) fillBatch(places int) (n int, more bool) {
	for batch := s.batch; n < len(batch); n++ {
		if n += s.plainNumbers(batch[n:], powersOfTen[places]); n == len(batch) {
			break
		}
		if s.Null() {
			batch[n] = Null
		} else {
			batch[n] = s.Scaled(places)
		}
		if !s.more('[') {
			return n + 1, false
		}
	}
	return n, true
}

// plainNumbers reads short whole numbers, each with its comma, while they last.
func (s *Scanner) plainNumbers(batch []int64, scale int64) int {
	rest := s.buf[s.pos:]
	i := 0
	for ; i < len(batch) && len(rest) > 8; i++ {
		value, n := leadingDigits(rest)
		if n == 0 || rest[n] != ',' {
			break
		}
		batch[i], rest = value*scale, rest[n+1:]
	}
	s.pos = len(s.buf) - len(rest)
	return i
}

// Column reads a whole array as [Scanner.Numbers] does.
func (s *Scanner) Column(places int) (column []int64) {
	for batch := range s.Numbers(places) {
		if len(column)+len(batch) > cap(column) {
			// Doubling copies a fifth of what append's own growth would.
			column = append(make([]int64, 0, 2*len(column)+len(batch)), column...)
		}
		column = append(column, batch...)
	}
	return column
}
