//go:build !linux

package main

import "log"

func main() { log.Fatal("allocations can be sampled only on Linux") }
