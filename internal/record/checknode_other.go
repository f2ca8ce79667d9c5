//go:build !linux

package record

func checkNode(string) error { return errNoOutside }
