//go:build !linux

package route

func checkNode(string) error { return errNoOutside }

func checkReadable(string) error { return nil }

func calibrateAhead(int) {}

func checkBun(string) error { return errNoOutside }

func checkChromium(string, bool) error { return errNoOutside }

func mayOnlyStartKnownBun([]string) bool { return false }
