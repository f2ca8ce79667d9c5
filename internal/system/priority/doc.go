// Package priority tells the kernel which of jsprof's threads must not wait, and when the others may.
package priority
