//go:build !linux

package route

import (
	"context"

	"github.com/jsprof/jsprof/internal/sink"
	"github.com/jsprof/jsprof/internal/system/launch"
)

func noOutside(context.Context, *sink.Recording) error { return errNoOutside }

// OutsideLaunch fails on this system.
func OutsideLaunch(launch.Command, Options) Route { return noOutside }

// OutsideAttach fails on this system.
func OutsideAttach(int, Options) Route { return noOutside }

// OutsideWatch fails on this system.
func OutsideWatch(<-chan int, func(int, error), Options) Route { return noOutside }

// Snapshot fails on this system.
func Snapshot(int, bool) Route { return noOutside }
