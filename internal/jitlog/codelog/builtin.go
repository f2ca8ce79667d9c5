package codelog

import (
	"cmp"

	"github.com/jsprof/jsprof/internal/text/v8names"
	"github.com/jsprof/jsprof/profile"
)

// builtin describes code that is part of the engine.
func builtin(name string, mayBeMethod bool) *function {
	category := v8names.Category(name)
	if method, ok := v8names.FullName(name); ok && mayBeMethod {
		fn := plainFunction(method, profile.KindBuiltin)
		fn.category = cmp.Or(category, fn.category)
		return fn
	}
	fn := plainFunction(name, profile.KindBuiltin)
	fn.Internal, fn.category = true, category
	return fn
}
