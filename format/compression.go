package format

import "github.com/jsprof/jsprof/internal/text/unwrap"

// A compressed file is refused once it has expanded more than MaxExpansion times
// for ExpansionAllowance bytes on end. Real profiles expand about 5 to 100 times.
const (
	ExpansionAllowance = unwrap.ExpansionAllowance
	MaxExpansion       = unwrap.MaxExpansion
)

// ErrBomb is the cause of the error for a file that expands past [MaxExpansion].
var ErrBomb = unwrap.ErrBomb

const gzipExtension, zstdExtension = ".gz", ".zst"
