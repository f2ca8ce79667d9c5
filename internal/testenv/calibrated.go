package testenv

// Where the builds that have no row in the table of V8's layouts lie, below .tools.
const (
	// NewerDenoPath has a known layout, as DenoPath has. OlderDenoPath has none.
	NewerDenoPath = "npm/calibrated/node_modules/deno2.9/deno"
	OlderDenoPath = "npm/calibrated/node_modules/deno2.5/deno"
	Node21Path    = "npm/calibrated/node_modules/node21/bin/node"
	Node23Path    = "npm/calibrated/node_modules/node23/bin/node"
	// Node25Path has a shared libnode.
	Node25Path = "conda/node25/bin/node"
)
