package cli

import (
	"runtime/debug"
	"strings"
)

// release is set by the linker in a release.
var release string

// version falls back on what the go command recorded, which names the commit if it has no tag.
func version() string {
	if release != "" {
		return release
	}
	if info, ok := debug.ReadBuildInfo(); ok && strings.HasPrefix(info.Main.Version, "v") {
		return info.Main.Version[1:]
	}
	return "0.0.0-devel"
}
