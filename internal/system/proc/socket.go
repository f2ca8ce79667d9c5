package proc

import (
	"encoding/binary"
	hexadecimal "encoding/hex"
	"net/netip"
	"strconv"
	"strings"
)

// Socket is what the kernel knows of one. Remote is "" unless it has a peer on a network.
type Socket struct {
	Local, Remote         string
	Listening, Connecting bool
}

// parseSocket reads a line of /proc/net/tcp, udp, their like for IPv6, or unix.
func parseSocket(table, line string) (inode string, s Socket) {
	fields := strings.Fields(line)
	if table == "unix" && len(fields) > 6 {
		const acceptsConnections = "00010000"
		return fields[6], Socket{Local: strings.Join(fields[7:], " "), Listening: fields[3] == acceptsConnections}
	}
	if len(fields) < 10 {
		return "", s
	}
	const synSent, listen = "02", "0A"
	return fields[9], Socket{Local: parseAddress(fields[1]), Remote: parseAddress(fields[2]), Listening: fields[3] == listen, Connecting: fields[3] == synSent}
}

// parseAddress returns "" if there is no port.
func parseAddress(text string) string {
	host, portText, _ := strings.Cut(text, ":")
	port, _ := strconv.ParseUint(portText, 16, 16)
	b, _ := hexadecimal.DecodeString(host)
	// The kernel prints each four bytes as a number.
	for at := 0; at+4 <= len(b); at += 4 {
		binary.NativeEndian.PutUint32(b[at:], binary.BigEndian.Uint32(b[at:]))
	}
	address, ok := netip.AddrFromSlice(b)
	if !ok || port == 0 {
		return ""
	}
	return netip.AddrPortFrom(address.Unmap(), uint16(port)).String()
}
