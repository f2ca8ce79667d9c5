//go:build !unix

package calltrace

// stackOption is empty where the size of the program's stack is not known.
func stackOption() string { return "" }
