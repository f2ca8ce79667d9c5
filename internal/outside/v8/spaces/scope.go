package spaces

// scopeLayout is how a version's ScopeInfo differs from the others' (src/objects/scope-info.tq).
type scopeLayout struct {
	// module is the scope type of a module, whose count of variables comes ahead of the names unless countsModuleLast is set.
	module           uint32
	countsModuleLast bool
	// positionFirst is set where every scope has its position, and ahead of the names.
	positionFirst bool
	parameterBits bool
}

// Scope says where the parts of a ScopeInfo are. An offset is zero for a part that it lacks.
type Scope struct {
	Size uint64
	// Locals variables live in the scope's contexts, from slot FirstLocal on. Names is the first of
	// their names, or with Hashed a table from names to numbers.
	Locals, FirstLocal, Names uint64
	Hashed                    bool
	Name, InferredName        uint64
	// Position is where the scope starts in its script.
	Position uint64
	// ModuleVariables is the first of ModuleCount entries: a name, the number of a cell, and flags.
	ModuleVariables, ModuleCount uint64
}

// Scope reads the ScopeInfo that b begins with.
func (l *Layout) Scope(b []byte) Scope {
	const (
		sloppyEval      = 1 << 4
		savedClass      = 1 << 10
		hasName         = 3 << 12
		hasInferredName = 1 << 14
		hasOuter        = 1 << 22
		hasExtension    = 1 << 26
		hasBlockList    = 1 << 28
		isEmpty         = 1 << 29
		hashedFrom      = 75
	)
	smi := func(at uint64) uint64 {
		if at+8 > uint64(len(b)) {
			return 0
		}
		return uint64(le.Uint32(b[at+4:]))
	}
	at := uint64(32)
	// take returns the offset of the next part, if it is there.
	take := func(there bool, words uint64) uint64 {
		if !there {
			return 0
		}
		at += 8 * words
		return at - 8*words
	}
	version, flags := &l.scopes, uint32(smi(8))
	if version.positionFirst && len(b) >= 12 {
		flags = le.Uint32(b[8:])
	}
	kind := flags & 15
	module := kind == version.module
	s := Scope{Locals: smi(24), FirstLocal: 2, Position: take(version.positionFirst, 2)}
	if flags&hasExtension != 0 {
		s.FirstLocal++
	}
	count := take(module && !version.countsModuleLast, 1)
	s.Hashed = s.Locals >= hashedFrom
	s.Names = take(s.Hashed, 1) + take(!s.Hashed, s.Locals)
	take(true, s.Locals)
	take(flags&savedClass != 0, 1)
	s.Name = take(flags&hasName != 0, 2)
	s.InferredName = take(flags&hasInferredName != 0, 1)
	if !version.positionFirst {
		// Blocks, catch clauses and with statements have none.
		const lastFunctionLike, shadowRealm = 4, 8
		s.Position = take(kind == shadowRealm || kind <= lastFunctionLike && (kind != 0 || flags&isEmpty == 0), 2)
	}
	take(flags&hasOuter != 0, 1)
	take(!version.positionFirst && flags&hasBlockList != 0, 1)
	if module {
		take(true, 1)
		s.ModuleCount = smi(count + take(version.countsModuleLast, 1))
		s.ModuleVariables = take(true, 3*s.ModuleCount)
	}
	const function = 4
	take(version.positionFirst && flags&sloppyEval != 0, 1)
	take(version.parameterBits && kind == function, 1)
	s.Size = at
	return s
}
