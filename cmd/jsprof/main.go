// Command jsprof profiles JavaScript programs that nobody prepared for it.
package main

import (
	"os"

	"github.com/jsprof/jsprof/internal/cli"
)

func main() { os.Exit(cli.Main(os.Args[1:])) }
