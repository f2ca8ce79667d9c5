//go:build !linux

package agent

import (
	"context"
	"errors"
)

// Run fails, since only Linux lets one process sample others.
func Run(context.Context, Config) error {
	return errors.New("the agent runs only on Linux; use jsprof record here")
}
