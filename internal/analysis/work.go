package analysis

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/jsprof/jsprof/profile"
)

// poolWork names the jobs that Node.js gives to libuv's pool, by how the names of their
// native functions start. The library's own are there for a binary that hides Node's.
var poolWork = []struct {
	name     string
	prefixes []string
}{
	{name: "PBKDF2", prefixes: []string{"node::crypto::PBKDF2", "PKCS5_PBKDF2_HMAC"}},
	{name: "scrypt", prefixes: []string{"node::crypto::Scrypt", "EVP_PBE_scrypt"}},
	{name: "Argon2", prefixes: []string{"node::crypto::Argon2"}},
	{name: "HKDF", prefixes: []string{"node::crypto::HKDF"}},
	{name: "key generation", prefixes: []string{"node::crypto::KeyGenJob", "EVP_PKEY_keygen", "EVP_PKEY_generate"}},
	{name: "key agreement", prefixes: []string{"node::crypto::DHBits", "node::crypto::ECDHBits"}},
	{name: "signatures", prefixes: []string{"node::crypto::SignTraits"}},
	{name: "hashing", prefixes: []string{"node::crypto::HashTraits", "node::crypto::HmacTraits"}},
	{name: "encryption", prefixes: []string{"node::crypto::CipherJob"}},
	{name: "random bytes", prefixes: []string{"node::crypto::RandomBytes"}},
	{name: "primes", prefixes: []string{"node::crypto::RandomPrime", "node::crypto::CheckPrime"}},
	{name: "zlib", prefixes: []string{"node::(anonymous namespace)::ZlibContext", "deflate", "inflate"}},
	{name: "Brotli", prefixes: []string{"BrotliEncoder", "BrotliDecoder"}},
	{name: "Zstandard", prefixes: []string{"ZSTD_"}},
	{name: "file I/O", prefixes: []string{"uv__fs_work"}},
	{name: "DNS", prefixes: []string{"uv__getaddrinfo_work", "uv__getnameinfo_work", "getaddrinfo", "getnameinfo"}},
}

// workNamer names the native work that a function shows.
type workNamer struct {
	p *profile.Profile
	// addons is by mapping, and jobs by function.
	addons []string
	jobs   map[profile.FunctionID]string
}

func newWorkNamer(p *profile.Profile) *workNamer {
	n := &workNamer{p: p, addons: make([]string, len(p.Mappings)), jobs: map[profile.FunctionID]string{}}
	for id := range n.addons {
		n.addons[id] = addonName(p.Mappings[id].Path)
	}
	return n
}

// label returns a function with no name if there is nothing to say. A job counts only
// if it is detached from any JavaScript, which would otherwise name it better.
func (n *workNamer) label(id profile.FunctionID, detached bool) profile.Function {
	f := &n.p.Functions[id]
	if addon := n.addons[f.Mapping]; addon != "" {
		return profile.Function{Name: addon, Mapping: f.Mapping, Kind: profile.KindLabel}
	}
	if !detached {
		return profile.Function{}
	}
	job, known := n.jobs[id]
	if !known {
		job = jobName(f.Name)
		n.jobs[id] = job
	}
	return labelFunction(job)
}

func jobName(function string) string {
	function = strings.TrimPrefix(function, "non-virtual thunk to ")
	for _, work := range poolWork {
		if slices.ContainsFunc(work.prefixes, func(prefix string) bool { return strings.HasPrefix(function, prefix) }) {
			return "(" + work.name + ")"
		}
	}
	return ""
}

// IsNamedWork reports whether a row is one that [Fold] gives to a job of the pool or to an addon.
func IsNamedWork(p *Place) bool {
	if p.Kind != profile.KindLabel {
		return false
	}
	for _, work := range poolWork {
		if p.Name == "("+work.name+")" {
			return true
		}
	}
	return p.Name == addonName(p.File)
}

// platformSuffix ends the name of a package that holds another's binary for one platform.
var platformSuffix = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(/binding|/core)?[-/](linux|linuxmusl|darwin|win32|freebsd)-.*$`)
})

// addonName returns the label of an addon, or of a binary that a package brought with it.
func addonName(file string) string {
	file = strings.ReplaceAll(file, `\`, "/")
	base, name := path.Base(file), installedPackage(file)
	isAddon := strings.HasSuffix(base, ".node")
	// Runtimes can be installed as packages too.
	isRuntime := slices.ContainsFunc([]string{"node", "libnode", "bun", "deno", "electron", "chrome", "workerd", "hermes"},
		func(runtime string) bool { return strings.HasPrefix(base, runtime) })
	if !isAddon && (name == "" || isRuntime) {
		return ""
	}
	if name = platformSuffix().ReplaceAllString(name, ""); !strings.Contains(name, "/") {
		name = strings.TrimPrefix(name, "@")
	}
	if name == "@next/swc" {
		name = "Turbopack and SWC"
	}
	return "(" + cmp.Or(name, base) + ")"
}
