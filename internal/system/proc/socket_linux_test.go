package proc

import (
	"net"
	"path/filepath"
	"syscall"
	"testing"
)

func TestSocketsHaveTheAddressesThatGoKnows(t *testing.T) {
	descriptor := func(socket any, err error) (fd int) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { socket.(interface{ Close() error }).Close() })
		raw, _ := socket.(syscall.Conn).SyscallConn()
		_ = raw.Control(func(d uintptr) { fd = int(d) })
		return fd
	}
	want, path := map[int]Socket{}, filepath.Join(t.TempDir(), "a b")
	want[descriptor(net.Listen("unix", path))] = Socket{Local: path, Listening: true}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	want[descriptor(listener, err)] = Socket{Local: listener.Addr().String(), Listening: true}
	client, err := net.Dial("tcp", listener.Addr().String())
	want[descriptor(client, err)] = Socket{Local: client.LocalAddr().String(), Remote: listener.Addr().String()}
	for fd, socket := range want {
		if got := Self().Sockets([]int{-1, fd}); len(got) != 1 || got[fd] != socket {
			t.Errorf("got %+v, want %+v", got, socket)
		}
	}
}

func FuzzParseSocket(f *testing.F) {
	f.Add("tcp6", "0: 00000000000000000000000001000000:1F90 0000000000000000FFFF00000100007F:0050 02 0:0 0:0 0 0 0 77")
	f.Add("unix", "0000000000000000: 00000002 00000000 00010000 0001 01 77 @name")
	f.Fuzz(func(t *testing.T, table, line string) {
		if _, s := parseSocket(table, line); s.Remote != "" {
			if _, _, err := net.SplitHostPort(s.Remote); err != nil {
				t.Error(err)
			}
		}
	})
}
