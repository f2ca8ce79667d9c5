//go:build unix

package testenv

import (
	"os"
	"os/exec"
)

// Even under -short, tests may use sh and the basic utilities. Every Unix has them, whatever its PATH says.
func init() {
	if _, err := exec.LookPath("sh"); err != nil {
		os.Setenv("PATH", os.Getenv("PATH")+":/usr/bin:/bin")
	}
}
