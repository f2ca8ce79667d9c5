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

// nonDigits sets the high bit of each of eight bytes that is no digit.
func nonDigits(word uint64) uint64 {
	word ^= everyByte * '0'
	return (word&^highBits + everyByte*(0x80-10) | word) & highBits
}

// digitsValue returns the number that the first n bytes of word spell, for n from 1 to 8.
// It has no branch for each digit, since lengths vary too much to predict.
func digitsValue(word uint64, n int) int64 {
	word = word << ((64 - 8*uint(n)) & 63) & (everyByte * 0x0f)
	word = word * (10<<8 + 1) >> 8 & 0x00ff00ff00ff00ff
	word = word * (100<<16 + 1) >> 16 & 0x0000ffff0000ffff
	return int64(word * (10000<<32 + 1) >> 32)
}

// leadingDigits reads up to eight digits; value means nothing if there are none.
func leadingDigits(b []byte) (value int64, n int) {
	word := binary.LittleEndian.Uint64(b)
	n = bits.TrailingZeros64(nonDigits(word)) / 8
	return digitsValue(word, n), n
}

// decimal reads a number as mantissa × 10^exponent. True is 1; false and null are 0.
func (s *Scanner) decimal() (mantissa int64, exponent int) {
	c := s.Peek()
	if rest := s.buf[s.pos:]; len(rest) > 24 && isDigit(c) {
		// Up to 16 digits, in two runs: the second is a fraction or the rest of a long number.
		value, n := leadingDigits(rest)
		if point := rest[n] == '.'; point && isDigit(rest[n+1]) || isDigit(rest[n]) {
			if point {
				n++
			}
			more, m := leadingDigits(rest[n:])
			if value, n = value*powersOfTen[m]+more, n+m; point {
				exponent = -m
			}
		}
		if next := rest[n]; next != '.' && next|0x20 != 'e' && !isDigit(next) {
			s.pos += n
			return value, exponent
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
func (s *Scanner) Int() int64 {
	if rest := s.buf[s.pos:]; len(rest) > 8 {
		if value, n := leadingDigits(rest); n > 0 && (rest[n] == ',' || rest[n]|0x20 == '}') { // or ']'
			s.pos += n
			return value
		}
	}
	return s.Scaled(0)
}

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
		for more := s.open('[', "an array"); more; {
			var n int
			if n, more = s.fillBatch(places); !yield(s.batch[:n]) {
				return
			}
		}
	}
}

func (s *Scanner) fillBatch(places int) (n int, more bool) {
	if s.batch == nil {
		s.batch = make([]int64, BatchSize)
	}
	for batch := s.batch; n < len(batch); n++ {
		if n += s.plainNumbers(batch[n:], places); n == len(batch) {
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

// blockSize is the number of bytes whose separators fit in one mask.
const blockSize = 64

// separators sets a bit for each byte of a block that is no digit.
func separators(block *[blockSize + 8]byte) uint64 {
	const gather = 0x0002040810204081
	of := func(i int) uint64 { return nonDigits(binary.LittleEndian.Uint64(block[i:])) * gather >> 56 << i }
	return of(0) | of(8) | of(16) | of(24) | of(32) | of(40) | of(48) | of(56)
}

// plainNumbers reads short positive numbers, each with its comma, while they last. Finding
// their ends first lets the processor work on several at once.
func (s *Scanner) plainNumbers(batch []int64, places int) (count int) {
	scale := powersOfTen[places]
	for len(s.buf)-s.pos >= blockSize+8 {
		block, start := (*[blockSize + 8]byte)(s.buf[s.pos:]), 0
		digits := func(from, n int) int64 { return digitsValue(binary.LittleEndian.Uint64(block[from&(blockSize-1):]), n) }
		for ends := separators(block); ends != 0 && count < len(batch); ends &= ends - 1 {
			end := bits.TrailingZeros64(ends) & (blockSize - 1)
			n, after := end-start, block[end]
			if n == 0 && (after == ' ' || after == '\n') {
				start++
				continue
			}
			value := digits(start, n) * scale
			if after == '.' {
				if ends &= ends - 1; ends == 0 {
					break
				}
				point := end
				end = bits.TrailingZeros64(ends) & (blockSize - 1)
				if m := end - point - 1; m >= 1 && m <= min(places, 8) {
					value, after = value+digits(point+1, m)*powersOfTen[places-m], block[end]
				}
			}
			if after != ',' || n < 1 || n > 8 {
				s.pos += start
				return count
			}
			batch[count], start = value, end+1
			count++
		}
		if s.pos += start; start == 0 {
			break
		}
	}
	return count
}

// Column reads a whole array as [Scanner.Numbers] does.
func (s *Scanner) Column(places int) []int64 {
	packed := s.Packed(places)
	return packed.Slice()
}
