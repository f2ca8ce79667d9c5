package route

import "errors"

var errNoOutside = errors.New("sampling from outside needs Linux on x86-64 or arm64; use --sampler engine")
