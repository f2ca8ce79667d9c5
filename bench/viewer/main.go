// Command viewer times jsprof's viewer beside speedscope and cpupro, in one
// Chromium and on one .cpuprofile, and then times its answers to zooming and selecting.
//
//	go run ./bench/viewer [-samples 1000000] [-runs 3] [-file FILE]
//
// jsprof is timed from the start of its process. speedscope is timed from the start of its
// page, and cpupro from the dropping of the file on a page that has already loaded.
package main

import (
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/jsprof/jsprof/bench/internal/synthetic"
	"github.com/jsprof/jsprof/format"
	"github.com/jsprof/jsprof/internal/testenv"
	"github.com/jsprof/jsprof/internal/view/web/webtest"
)

var (
	samples  = flag.Int("samples", 1_000_000, "samples in the generated profile")
	runs     = flag.Int("runs", 3, "times to open each viewer")
	file     = flag.String("file", "", "a .cpuprofile to use in place of the generated one")
	jsprof   = flag.String("jsprof", "", "the binary to time; built if not given")
	only     = flag.String("only", "", "time only the first \"picture\", or only the \"keys\"")
	patience = flag.Duration("timeout", 2*time.Minute, "how long to wait for a picture")
	shots    = flag.String("screenshots", "", "a folder for what each viewer shows when its time is taken")
)

func main() {
	flag.Parse()
	if err := run(); err != nil {
		log.Fatal(err)
	}
}

func run() error {
	dir, err := os.MkdirTemp("", "jsprof-bench")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	if err := prepare(dir); err != nil {
		return err
	}
	// speedscope draws with WebGL, which a machine with no GPU has only in software.
	browser, stop, err := webtest.StartBrowser(chromedp.Flag("enable-unsafe-swiftshader", true))
	if err != nil {
		return err
	}
	defer stop()
	if *only != "keys" {
		err = firstPictures(browser)
	}
	if err == nil && *only != "picture" {
		err = interactions(browser)
	}
	return err
}

func prepare(dir string) error {
	if *file == "" {
		*file = filepath.Join(dir, "generated.cpuprofile")
		if err := format.WriteFile(*file, synthetic.Profile(*samples), "cpuprofile", format.Options{}); err != nil {
			return err
		}
	}
	if *jsprof == "" {
		*jsprof = filepath.Join(dir, "jsprof")
		if out, err := exec.Command("go", "build", "-o", *jsprof, testenv.Root("cmd", "jsprof")).CombinedOutput(); err != nil {
			return fmt.Errorf("building jsprof: %w\n%s", err, out)
		}
	}
	p, err := format.ReadFile(*file)
	if err == nil {
		fmt.Printf("%d samples, %d stacks, %d functions\n\n", p.Samples.Len(), len(p.Stacks), len(p.Functions))
	}
	return err
}
