package main

import (
	"path/filepath"
	"slices"
	"testing"

	"github.com/jsprof/jsprof/format"
	"github.com/jsprof/jsprof/profile"
)

func TestTheProfileHasLabelsGoAndJavaScript(t *testing.T) {
	path := filepath.Join(t.TempDir(), "shop.jsprof")
	p, err := profileOrders(100)
	if err == nil {
		err = save(path, p)
	}
	if err == nil {
		p, err = format.ReadFile(path)
	}
	if err != nil {
		t.Fatal(err)
	}
	for _, name := range []string{"POST /checkout", "priceOrder", "lookUpPrice", "SELECT price", "bestDiscount"} {
		if !slices.ContainsFunc(p.Functions, func(f profile.Function) bool { return f.Name == name }) {
			t.Errorf("no frame is named %s", name)
		}
	}
}
