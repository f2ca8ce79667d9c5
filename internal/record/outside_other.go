//go:build !linux

package record

import (
	"context"

	"github.com/jsprof/jsprof/internal/launch"
	"github.com/jsprof/jsprof/internal/recording"
)

func noOutside(context.Context, *recording.Recording) error { return errNoOutside }

// OutsideLaunch fails on this system.
func OutsideLaunch(launch.Command, Options) Route { return noOutside }

// OutsideAttach fails on this system.
func OutsideAttach(int, Options) Route { return noOutside }

// OutsideWatch fails on this system.
func OutsideWatch(<-chan int, func(int, error), Options) Route { return noOutside }

// Snapshot fails on this system.
func Snapshot(int) Route { return noOutside }
