package main

import (
	"compress/gzip"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/jsprof/jsprof/internal/cli"
)

func TestEachCommandHasAManPageWithItsSynopsis(t *testing.T) {
	dir := t.TempDir()
	if err := writeManPages(dir, cli.NewRoot()); err != nil {
		t.Fatal(err)
	}
	for _, command := range cli.NewRoot().Commands() {
		file, err := os.Open(filepath.Join(dir, "jsprof-"+command.Name()+".1.gz"))
		if err != nil {
			t.Fatal(err)
		}
		defer file.Close()
		reader, err := gzip.NewReader(file)
		if err != nil {
			t.Fatal(err)
		}
		if page, _ := io.ReadAll(reader); !strings.Contains(strings.ReplaceAll(string(page), `\&`, ""), "jsprof "+command.Use) {
			t.Errorf("no %q in\n%s", command.Use, page)
		}
	}
}

func TestLicencesOfLinkedCodeAreCollected(t *testing.T) {
	path := filepath.Join(t.TempDir(), "licences")
	if err := writeLicences(path); err != nil {
		t.Fatal(err)
	}
	text, _ := os.ReadFile(path)
	for want, present := range map[string]bool{"==== Go:": true, "spf13/cobra": true, "pgregory.net/rapid": false, "GNU GENERAL PUBLIC LICENSE": false} {
		if strings.Contains(string(text), want) != present {
			t.Errorf("%q is present: %v", want, !present)
		}
	}
}
