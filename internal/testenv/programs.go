package testenv

// Program is a real program, with work to do that takes a second or two.
type Program struct {
	Name string
	// Args are for Node.js.
	Args []string
	// Function is one that every profile of it shows.
	Function string
}

// Programs returns the TypeScript compiler, a formatter and a minifier.
func Programs() []Program {
	module := func(path string) string { return Root(".tools/npm/programs/node_modules", path) }
	return []Program{
		{"tsc", []string{
			module("typescript/lib/tsc.js"), "--noEmit", "--lib", "esnext,dom", "--typeRoots", module("none"),
			"--allowJs", "--target", "esnext", "--moduleResolution", "bundler", "--module", "esnext", module("terser/lib/minify.js"),
		}, "checkSourceFile"},
		{"prettier", []string{module("prettier/bin/prettier.cjs"), "--no-config", "--with-node-modules", "--ignore-path", "/dev/null", module("terser/lib/parse.js"), module("terser/lib/output.js")}, "printDocToString"},
		{"terser", []string{module("terser/bin/terser"), "--compress", "--mangle", "--", module("acorn/dist/acorn.js")}, "minify"},
	}
}
