//go:build !linux

package route

func checkNode(string) error { return errNoOutside }
