package proc

import (
	"os"
	"strconv"
	"strings"
)

// Sockets returns those of the process's descriptors that are sockets.
func (p PID) Sockets(descriptors []int) map[int]Socket {
	byInode := map[string]int{}
	for _, fd := range descriptors {
		link, _ := os.Readlink(p.Path("fd/" + strconv.Itoa(fd)))
		if inode, ok := strings.CutPrefix(link, "socket:["); ok {
			byInode[strings.TrimSuffix(inode, "]")] = fd
		}
	}
	sockets := map[int]Socket{}
	for _, table := range [...]string{"tcp", "tcp6", "udp", "udp6", "unix"} {
		if len(sockets) == len(byInode) {
			break
		}
		text, _ := os.ReadFile(p.Path("net/" + table))
		for line := range strings.Lines(string(text)) {
			inode, socket := parseSocket(table, line)
			if fd, wanted := byInode[inode]; wanted {
				sockets[fd] = socket
			}
		}
	}
	return sockets
}
