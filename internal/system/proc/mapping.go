// Package proc reads other processes: their memory, mappings, threads and files.
// It never writes to one.
package proc

import (
	"bytes"
	"strconv"
	"strings"
)

// Mapping is a range of executable memory.
type Mapping struct {
	Start, End, Offset uint64
	Device, Inode      uint64
	// Path is empty for anonymous memory, such as a JIT's.
	Path string
}

// VDSO is the Path of the code that the kernel maps into every process.
const VDSO = "[vdso]"

// MappedPath turns the kernel's name for a mapping into a Mapping's Path.
func MappedPath(name string) string {
	if name == VDSO || strings.HasPrefix(name, "/") && !strings.HasPrefix(name, "//") {
		return strings.TrimSuffix(name, " (deleted)")
	}
	return ""
}

// ParseMappings returns the executable ranges in the text of /proc/PID/maps.
func ParseMappings(text []byte) []Mapping {
	return parseMappings(text, func(rights []byte) bool { return rights[2] == 'x' })
}

func parseMappings(text []byte, wanted func(rights []byte) bool) []Mapping {
	var mappings []Mapping
	for line := range bytes.Lines(text) {
		span, rest, _ := bytes.Cut(line, []byte(" "))
		if len(rest) < 4 || !wanted(rest[:4]) {
			continue
		}
		fields := strings.SplitN(strings.TrimSuffix(string(rest), "\n"), " ", 5)
		if len(fields) < 4 {
			continue
		}
		start, end, _ := strings.Cut(string(span), "-")
		major, minor, _ := strings.Cut(fields[2], ":")
		m := Mapping{Start: hex(start), End: hex(end), Offset: hex(fields[1]), Device: hex(major)<<32 | hex(minor)}
		m.Inode, _ = strconv.ParseUint(fields[3], 10, 64)
		if len(fields) == 5 {
			m.Path = MappedPath(strings.TrimLeft(fields[4], " "))
		}
		if m.Start < m.End {
			mappings = append(mappings, m)
		}
	}
	return mappings
}

func hex(s string) uint64 {
	n, _ := strconv.ParseUint(s, 16, 64)
	return n
}
