package profile

// The numbers of these enumerations are stored in .jsprof files: only append.

// Kind is the sort of code that a function is.
type Kind uint8

// Kinds of function.
const (
	KindUnknown Kind = iota
	KindJS
	KindWasm
	KindRegExp
	KindBuiltin // part of the engine, such as JSON.parse
	KindHost    // provided by the embedder and called from JavaScript
	KindNative
	KindLabel
	KindKernel
)

var kindNames = []string{"unknown", "js", "wasm", "regexp", "builtin", "host", "native", "label", "kernel"}

func (k Kind) String() string { return nameOf(kindNames, k) }

// GeneratedMark follows the URL of a script that ran under the name of a file and is not that
// file, such as a compiler's output. As part of the name, it shows in every report and export.
const GeneratedMark = " (generated)"

// Origin says where a script came from.
type Origin uint8

const (
	// OriginUnknown is for a script that nobody could look up, such as one in a file from another tool.
	OriginUnknown Origin = iota
	// OriginStatic is a file of the program or a part of the runtime, or what the source map of one names.
	OriginStatic
	// OriginChanged has the URL of a file and another text, as after a transform in memory.
	OriginChanged
	// OriginRunTime was made by the program, URL and all, as with eval.
	OriginRunTime
)

// Tier is how far an engine has compiled a function.
type Tier uint8

// Tiers, from slowest to fastest.
const (
	TierNone Tier = iota
	TierInterpreter
	TierBaseline
	TierMid
	TierOptimized
)

var tierNames = []string{"", "interpreter", "baseline", "midtier", "optimized"}

func (t Tier) String() string { return nameOf(tierNames, t) }

// Engine is a JavaScript engine; empty if unknown.
type Engine string

// Engines whose tiers have names.
const (
	V8             Engine = "V8"
	JavaScriptCore Engine = "JavaScriptCore"
	SpiderMonkey   Engine = "SpiderMonkey"
	Goja           Engine = "goja"
)

type compiler struct {
	engine Engine
	wasm   bool
}

var engineTierNames = map[compiler][TierOptimized + 1]string{
	{V8, false}:             {"", "Ignition", "Sparkplug", "Maglev", "TurboFan"},
	{V8, true}:              {"", "", "Liftoff", "", "TurboFan"},
	{JavaScriptCore, false}: {"", "LLInt", "Baseline", "DFG", "FTL"},
	{JavaScriptCore, true}:  {"", "IPInt", "BBQ", "", "OMG"},
	{SpiderMonkey, false}:   {"", "Interpreter", "Baseline", "", "Ion"},
	{SpiderMonkey, true}:    {"", "", "Baseline", "", "Ion"},
}

// TierName returns the engine's own name for a tier of this kind of code.
func (e Engine) TierName(t Tier, k Kind) string {
	if names := engineTierNames[compiler{e, k == KindWasm}]; t <= TierOptimized && names[t] != "" {
		return names[t]
	}
	return t.String()
}

// Category is the activity that a frame stands for. A sample's category is that
// of its innermost frame that has one other than CategoryOther.
type Category uint8

// Categories of frame.
const (
	CategoryOther Category = iota
	CategoryCSS
	CategoryJS
	CategoryGC
	CategoryCycleCollection
	CategoryNetwork
	CategoryGraphics
	CategoryStorage
	CategoryEvents
	CategoryIdle
	CategoryCompile
	CategoryDeopt
	CategoryMegamorphic // an inline cache that has seen too many shapes
	CategoryCacheMiss   // an inline cache that calls into the runtime
	CategoryRegExp
	CategoryWasm
	CategoryNative // host code that fits no other category
	CategoryKernel
)

var categoryNames = []string{
	"other", "css", "javascript", "gc", "cycle-collection", "network", "graphics", "storage", "events",
	"idle", "compile", "deoptimize", "ic-megamorphic", "ic-miss", "regexp", "wasm", "native", "kernel",
}

func (c Category) String() string { return nameOf(categoryNames, c) }

// Category returns the category of a frame about which only the kind is known.
func (k Kind) Category() Category {
	switch k {
	case KindJS, KindBuiltin:
		return CategoryJS
	case KindWasm:
		return CategoryWasm
	case KindRegExp:
		return CategoryRegExp
	case KindHost:
		return CategoryNative
	case KindKernel:
		return CategoryKernel
	default:
		return CategoryOther
	}
}

// MarkerKind says what a [Marker] reports.
type MarkerKind uint8

const (
	// MarkerEvent is any named event.
	MarkerEvent MarkerKind = iota
	// MarkerGC is a pause for collection. Name is its type; Stack caused it.
	MarkerGC
	// MarkerDeopt is optimized code being thrown away. Name is the reason and Detail
	// the kind ("eager" or "lazy"). Stack runs from the compiled function, through
	// the functions inlined into it, to the position that failed.
	MarkerDeopt
	// MarkerOptDisabled says that the function in Stack will not be optimized. Name is the reason.
	MarkerOptDisabled
	// MarkerStall is an event loop that did not turn. Stack is what it mostly ran.
	MarkerStall
	// MarkerLost stands for Count samples that were taken but never arrived.
	MarkerLost
	// MarkerPause is a time in which recording was paused.
	MarkerPause
	// MarkerProfile is the span of the titled profile Name, whose id is Count.
	MarkerProfile
	// MarkerUser is an event that the program named, as with performance.measure.
	MarkerUser
	// MarkerCounter says that the counter Name has the value Count from Time on. Detail is its unit.
	MarkerCounter
)

// EventEndedCollecting names the event of a thread that ended with no JavaScript run after a long collection.
const EventEndedCollecting = "Ended in a collection"

// The Detail of a stall says what the thread mostly did. It is empty if that is not known.
const (
	StallRunning = "running"
	StallBlocked = "blocked"
)

var markerKindNames = []string{"event", "gc", "deopt", "opt-disabled", "stall", "lost", "pause", "profile", "user", "counter"}

func (k MarkerKind) String() string { return nameOf(markerKindNames, k) }

func nameOf[T ~uint8](names []string, value T) string {
	if int(value) < len(names) {
		return names[value]
	}
	return names[0]
}

// Names of functions that have none of their own, and of frames that stand for no function.
const (
	NameAnonymous = "(anonymous)"
	NameProgram   = "(program)" // a script's top level
	NameModule    = "(module)"
	NameEval      = "(eval)"
	NameHost      = "(host)"
	NameWasm      = "(wasm)"
	NameUnknown   = "(unknown)"   // a frame that failed validation
	NameTruncated = "(truncated)" // the root of a stack that was cut
	NameKernel    = "(kernel)"
	NameQueued    = "(waiting for a CPU)"
	NameIdle      = "(idle)"
	NameGC        = "(garbage collector)"
)

// Counters of the health of a thread's event loop. The shares are percentages of the thread's time.
const (
	// CounterLoopBusy is the share in which the loop was not waiting for events.
	CounterLoopBusy = "loop busy"
	// CounterLoopDelay is the longest turn, which is how long an event may have had to wait.
	CounterLoopDelay  = "loop delay"
	CounterRunning    = "on a CPU"
	CounterCollecting = "collecting garbage"
	// CounterQueued is the share in which the thread could run and had no CPU.
	CounterQueued = "waiting for a CPU"
	// CounterThrottled is the percentage of a CPU limit's periods in which it stopped the process.
	CounterThrottled   = "throttled"
	CounterPoolThreads = "pool threads"
	CounterPoolBusy    = "pool busy"
	CounterPoolQueue   = "pool queue"
)

// CounterEnded is the value of a counter from the time at which it is no longer known.
const CounterEnded = -1

// URLBytecode is the source of functions that Hermes ran without debugging data. Their line
// is 1, and their column is one more than their address in the bytecode.
const URLBytecode = "(bytecode)"
