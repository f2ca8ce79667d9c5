package graph

import (
	"path"
	"slices"
	"strings"
)

// ShapeOf returns the class of a plain object. A key is empty among the public ones if it may be data, and among the private ones too unless values were asked for.
func ShapeOf(public, private []string) Class {
	class := Class{Kind: Shape, Name: shapeName(public)}
	if !slices.Equal(public, private) {
		class.Private = shapeName(private)
	}
	return class
}

func shapeName(keys []string) string {
	const most = 6
	var shown []string
	for _, key := range keys {
		if key != "" && len(shown) < most {
			shown = append(shown, key)
		}
	}
	if len(shown) < len(keys) {
		shown = append(shown, "…")
	}
	return "{" + strings.Join(shown, ", ") + "}"
}

// ScriptName drops the parts of a script's URL that may be data.
func ScriptName(url string) string {
	scheme, rest, _ := strings.Cut(url, ":")
	switch {
	case scheme == "data", scheme == "blob":
		return scheme + ":"
	case strings.HasPrefix(rest, "//"):
		rest, _, _ = strings.Cut(strings.ReplaceAll(rest[2:], "#", "?"), "?")
		if host, _, _ := strings.Cut(rest, "/"); strings.Contains(host, "@") {
			rest = rest[strings.LastIndex(host, "@")+1:]
		}
		if scheme == "file" {
			return rest
		}
		return scheme + "://" + rest
	}
	return url
}

// ShortFile is the part of a file's name that tells a reader which it is.
func ShortFile(file string) string {
	file = strings.ReplaceAll(file, `\`, "/")
	const packages = "node_modules/"
	if at := strings.LastIndex(file, packages); at >= 0 {
		return file[at+len(packages):]
	}
	if strings.HasPrefix(file, "node:") {
		return file
	}
	folder, name := path.Split(file)
	if strings.HasPrefix(name, "index.") && len(folder) > 1 {
		return path.Base(folder) + "/" + name
	}
	return name
}
