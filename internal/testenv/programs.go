package testenv

// Program is a real program, with work to do that takes a second or two.
type Program struct {
	Name string
	// Args are for Node.js.
	Args []string
	// Dir is where it must run, if that matters.
	Dir string
	// Function is one that every profile of it shows.
	Function string
}

// Programs returns the TypeScript compiler, a formatter and a minifier.
func Programs() []Program {
	module := func(path string) string { return Root(".tools/npm/programs/node_modules", path) }
	return []Program{
		{Name: "tsc", Args: []string{
			module("typescript/lib/tsc.js"), "--noEmit", "--lib", "esnext,dom", "--typeRoots", module("none"),
			"--allowJs", "--target", "esnext", "--moduleResolution", "bundler", "--module", "esnext", module("terser/lib/minify.js"),
		}, Function: "checkSourceFile"},
		{Name: "prettier", Args: []string{module("prettier/bin/prettier.cjs"), "--no-config", "--with-node-modules", "--ignore-path", "/dev/null", module("terser/lib/parse.js"), module("terser/lib/output.js")}, Function: "printDocToString"},
		{Name: "terser", Args: []string{module("terser/bin/terser"), "--compress", "--mangle", "--", module("acorn/dist/acorn.js")}, Function: "minify"},
	}
}
