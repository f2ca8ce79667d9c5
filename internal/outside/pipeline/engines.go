// Package pipeline joins the stages of sampling from outside: a sampler, the walker
// with its engines, and the describer, which adds to a recording.
package pipeline

import (
	"github.com/jsprof/jsprof/internal/outside/engine"
	"github.com/jsprof/jsprof/internal/outside/jsc"
	"github.com/jsprof/jsprof/internal/outside/v8"
)

// Engines returns those that can be read from outside.
func Engines() []engine.Engine { return []engine.Engine{v8.Engine{}, jsc.Engine{}} }
