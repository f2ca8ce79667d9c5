// Command extras writes what a release holds besides the binary into a folder:
// shell completions, man pages, and the licences of the code that is linked in.
package main

import (
	"bytes"
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/klauspost/compress/gzip"
	"github.com/spf13/cobra"
	"github.com/spf13/cobra/doc"
	"github.com/spf13/pflag"

	"github.com/jsprof/jsprof/internal/cli"
)

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: extras FOLDER")
	}
	if err := write(os.Args[1]); err != nil {
		log.Fatal(err)
	}
}

func write(dir string) error {
	completions, man := filepath.Join(dir, "completions"), filepath.Join(dir, "man")
	if err := errors.Join(os.MkdirAll(completions, 0o755), os.MkdirAll(man, 0o755)); err != nil {
		return err
	}
	root := cli.NewRoot()
	return errors.Join(
		root.GenBashCompletionFileV2(filepath.Join(completions, "jsprof.bash"), true),
		root.GenZshCompletionFile(filepath.Join(completions, "_jsprof")),
		root.GenFishCompletionFile(filepath.Join(completions, "jsprof.fish"), true),
		root.GenPowerShellCompletionFileWithDesc(filepath.Join(completions, "jsprof.ps1")),
		writeManPages(man, root),
		writeLicences(filepath.Join(dir, "THIRD_PARTY_LICENSES")),
	)
}

func writeManPages(dir string, command *cobra.Command) error {
	// The generator reads help texts as Markdown, in which <date> would vanish.
	escape := strings.NewReplacer("<", `\<`, ">", `\>`, "*", `\*`, "[", `\[`).Replace
	command.Use, command.Long, command.DisableAutoGenTag = escape(command.Use), escape(command.Long), true
	command.DisableFlagsInUseLine = true
	command.LocalFlags().VisitAll(func(flag *pflag.Flag) { flag.Usage = escape(flag.Usage) })

	var page bytes.Buffer
	packer := gzip.NewWriter(&page)
	if err := errors.Join(doc.GenMan(command, &doc.GenManHeader{Source: "jsprof", Manual: "jsprof manual"}, packer), packer.Close()); err != nil {
		return err
	}
	err := os.WriteFile(filepath.Join(dir, strings.ReplaceAll(command.CommandPath(), " ", "-")+".1.gz"), page.Bytes(), 0o644)
	for _, child := range command.Commands() {
		if child.IsAvailableCommand() {
			err = errors.Join(err, writeManPages(dir, child))
		}
	}
	return err
}

// linkedModules returns "path\tfolder" for each module that is in the binary on some system.
func linkedModules() ([]string, error) {
	var modules []string
	for _, system := range []string{"linux", "darwin", "windows"} {
		const template = "{{with .Module}}{{if not .Main}}{{.Path}}\t{{.Dir}}{{end}}{{else}}{{if eq .ImportPath `runtime`}}Go\t{{.Root}}{{end}}{{end}}"
		list := exec.Command("go", "list", "-deps", "-f", template, "github.com/jsprof/jsprof/cmd/jsprof")
		list.Env, list.Stderr = append(os.Environ(), "CGO_ENABLED=0", "GOOS="+system), os.Stderr
		out, err := list.Output()
		if err != nil {
			return nil, fmt.Errorf("listing modules: %w", err)
		}
		modules = append(modules, strings.Split(strings.TrimSpace(string(out)), "\n")...)
	}
	slices.Sort(modules)
	return slices.Compact(modules), nil
}

func writeLicences(path string) error {
	modules, err := linkedModules()
	if err != nil {
		return err
	}
	var out bytes.Buffer
	for _, module := range modules {
		name, dir, _ := strings.Cut(module, "\t")
		entries, err := os.ReadDir(dir)
		if err != nil {
			return err
		}
		before := out.Len()
		for _, entry := range entries {
			if upper := strings.ToUpper(entry.Name()); strings.HasPrefix(upper, "LICEN") || strings.HasPrefix(upper, "NOTICE") {
				text, err := os.ReadFile(filepath.Join(dir, entry.Name()))
				if err != nil {
					return err
				}
				fmt.Fprintf(&out, "==== %s: %s ====\n\n%s\n\n", name, entry.Name(), text)
			}
		}
		if out.Len() == before {
			return fmt.Errorf("%s has no licence file", name)
		}
	}
	return os.WriteFile(path, out.Bytes(), 0o644)
}
