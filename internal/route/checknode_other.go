//go:build !linux

package route

func checkNode(string) error { return errNoOutside }

func checkReadable(string) error { return nil }

func calibrateAhead(int) {}
