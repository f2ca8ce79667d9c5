package calibrate

import (
	"embed"
	"encoding/json"

	"github.com/jsprof/jsprof/internal/outside/objfile"
	"github.com/jsprof/jsprof/internal/outside/target"
)

// Each file is named by a build id, and holds what Search gives for that build. docs/v8.md says how to add one.
//
//go:embed known/*.json
var knownFiles embed.FS

// cacheName changes with the meaning of the facts.
const cacheName = "v8-layout-3"

func parse(data []byte) (facts Facts) {
	if json.Unmarshal(data, &facts) != nil {
		return nil
	}
	return facts
}

func known(file *objfile.File) Facts {
	data, _ := knownFiles.ReadFile("known/" + file.BuildID + ".json")
	return parse(data)
}

// Recall returns the layout of a release that jsprof knows, or what [Keep] was given, or nil.
func Recall(file *objfile.File, prober target.Prober) Facts {
	if facts := known(file); facts != nil {
		return facts
	}
	return parse(prober.Load(cacheName))
}

// Keep stores a layout that has passed its check.
func Keep(facts Facts, prober target.Prober) {
	data, _ := json.Marshal(facts)
	prober.Store(cacheName, data)
}
