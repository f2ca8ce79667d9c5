//go:build !linux

package priority

// Keep does nothing where no thread is ever lowered.
func Keep() {}
