// Package pictures is where the formats that draw a profile leave their writers for
// package format. It cannot import them: they would more than double a program's size.
package pictures

import (
	"io"

	"github.com/jsprof/jsprof/profile"
)

// SVG and HTML are nil unless the program imports the package of that name.
var SVG, HTML func(io.Writer, *profile.Profile) error
