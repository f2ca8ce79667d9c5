//go:build !linux

package route

func checkV8(string) error { return errNoOutside }

func hasPerf() bool { return false }

func checkReadable(string) error { return nil }

func calibrateAhead(int) {}

func checkBun(string) error { return errNoOutside }

func checkChromium(string, bool) error { return errNoOutside }

func mayOnlyStartKnownBun([]string) bool { return false }
