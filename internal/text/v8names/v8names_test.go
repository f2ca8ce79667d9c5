package v8names

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"testing"

	"github.com/jsprof/jsprof/internal/testenv"
	"github.com/jsprof/jsprof/profile"
)

var known = []struct {
	builtin, method string
	category        profile.Category
}{
	{builtin: "LoadIC_Megamorphic", category: profile.CategoryMegamorphic},
	{builtin: "KeyedStoreICTrampoline_Megamorphic", category: profile.CategoryMegamorphic},
	{builtin: "LoadIC"},
	{builtin: "DeoptimizationEntry_Eager", category: profile.CategoryDeopt},
	{builtin: "NotifyDeoptimized", category: profile.CategoryDeopt},
	// The rest of the user's loop runs below a continuation.
	{builtin: "ArrayMapLoopEagerDeoptContinuation"},
	{builtin: "RegExpReplace", category: profile.CategoryRegExp},
	{builtin: "RegExpInterpreterTrampoline", category: profile.CategoryRegExp},
	{builtin: "RegExpPrototypeExec", method: "exec", category: profile.CategoryRegExp},
	{builtin: "RegExpPrototypeExecSlow", method: "exec", category: profile.CategoryRegExp},
	{builtin: "RegExpPrototypeTestFast", method: "test", category: profile.CategoryRegExp},
	{builtin: "RegExpPrototypeToString", method: "toString"},
	{builtin: "RegExpPrototypeFlagsGetter"},
	{builtin: "ObjectKeys", method: "keys"},
	{builtin: "ObjectToString"},
	{builtin: "ObjectGetPrototypeOf", method: "getPrototypeOf"},
	{builtin: "ObjectPrototypeIsPrototypeOf", method: "isPrototypeOf"},
	{builtin: "ArrayPrototypeJoinImpl", method: "join"},
	{builtin: "SetPrototypeHas", method: "has"},
	{builtin: "MapPrototypeSet", method: "set"},
	{builtin: "MapPrototypeGetSize"},
	{builtin: "DatePrototypeToJson", method: "toJSON"},
	{builtin: "FunctionPrototypeCall"},
	{builtin: "MathPow", method: "pow"},
}

func TestKnownBuiltins(t *testing.T) {
	for _, want := range known {
		if method, ok := Method(want.builtin); method != want.method || ok != (method != "") {
			t.Errorf("Method(%s) = %q, %t; want %q", want.builtin, method, ok, want.method)
		}
		if got := Category(want.builtin); got != want.category {
			t.Errorf("Category(%s) = %v, want %v", want.builtin, got, want.category)
		}
	}
}

// TestAgainstV8sOwnList checks the names above, and every method's, against a running V8.
func TestAgainstV8sOwnList(t *testing.T) {
	// The script cannot reach what is behind a flag, or what only an instance leads to.
	unreachable := regexp.MustCompile(`^(Temporal|ShadowRealm|CallSite|Locale|Collator|Segments|V8BreakIterator|AsyncFromSync)|` +
		`Immutable$|Group(By)?(ToMap)?$|CleanupSome$|TemporalInstant$|SumPrecise$`)
	log := filepath.Join(t.TempDir(), "v8.log")
	node := exec.Command(testenv.Node(t, "26"), "--log-code", "--no-logfile-per-isolate", "--logfile="+log, "testdata/members.js")
	var members struct{ Methods []string }
	if err := json.Unmarshal([]byte(testenv.Run(t, node).Stdout), &members); err != nil {
		t.Fatal(err)
	}
	text, err := os.ReadFile(log)
	if err != nil {
		t.Fatal(err)
	}
	var builtins []string
	for _, match := range regexp.MustCompile(`(?m)^code-creation,Builtin,.*,(\w+)$`).FindAllStringSubmatch(string(text), -1) {
		builtins = append(builtins, match[1])
	}
	for _, want := range known {
		if !slices.Contains(builtins, want.builtin) {
			t.Errorf("V8 has no built-in %s", want.builtin)
		}
	}
	for _, builtin := range builtins {
		if method, ok := Method(builtin); ok && !unreachable.MatchString(builtin) && !slices.Contains(members.Methods, method) {
			t.Errorf("%s is named %q, but JavaScript has no such method", builtin, method)
		}
	}
}

func TestFullNames(t *testing.T) {
	for builtin, want := range map[string]string{
		"MapPrototypeGet": "Map.prototype.get", "JsonParse": "JSON.parse", "ArrayMap": "Array.prototype.map", "ArrayFrom": "Array.from",
		"ArrayPrototypeSort": "Array.prototype.sort", "ObjectKeys": "Object.keys", "MathImul": "Math.imul", "WeakMapGet": "WeakMap.prototype.get",
		"GlobalEncodeURI": "encodeURI", "NumberParseInt": "parseInt", "DateTimeFormatPrototypeFormatToParts": "Intl.DateTimeFormat.prototype.formatToParts",
		"StringPrototypeToLowerCaseIntl": "String.prototype.toLowerCase", "LoadIC": "",
	} {
		if got, _ := FullName(builtin); got != want {
			t.Errorf("%s is %q, want %q", builtin, got, want)
		}
	}
}
