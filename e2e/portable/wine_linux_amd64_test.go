package portable

import (
	"strings"
	"testing"

	"github.com/jsprof/jsprof/internal/testenv"
)

func TestUnderWine(t *testing.T) {
	wine := testenv.StartWine(t)
	out, err := wine.Run(wine.Build(t, "portable.exe", "test -c", "./e2e/portable"), "-test.v", "-test.timeout=8m")
	if t.Log(out); err != nil || strings.Contains(out, "wine: Unhandled") || !strings.Contains(out, "--- PASS: TestBatchFile") {
		t.Fatalf("the tests failed as a Windows program: %v", err)
	}
}
