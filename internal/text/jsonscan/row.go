package jsonscan

// Row reads a short array of plain numbers and nulls into cells, each as by [Scanner.Scaled] with its own
// places, and returns their number. For any other value it returns 0 and consumes nothing.
func (s *Scanner) Row(places []int, cells []int64) int {
	// A cell is read with two loads of eight bytes, each with one byte after it.
	const reach = 20
	rest := s.buf[s.pos:]
	if len(rest) < reach || rest[0] != '[' {
		return 0
	}
	rest = rest[1:]
	for i, scale := range places[:min(len(places), len(cells))] {
		if len(rest) < reach || uint(scale) > Seconds {
			return 0
		}
		value, n := leadingDigits(rest)
		switch {
		case n == 0 && string(rest[:4]) == "null":
			value, n = Null, 4
		case n == 0:
			return 0
		default:
			value *= powersOfTen[scale]
			if rest[n] == '.' {
				fraction, m := leadingDigits(rest[n+1:])
				if m == 0 || m > scale {
					return 0
				}
				value, n = value+fraction*powersOfTen[scale-m], n+1+m
			}
		}
		after := rest[n]
		if cells[i], rest = value, rest[n+1:]; after == ']' {
			s.pos = len(s.buf) - len(rest)
			return i + 1
		} else if after != ',' {
			return 0
		}
	}
	return 0
}
