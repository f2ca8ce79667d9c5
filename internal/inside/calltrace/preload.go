package calltrace

import (
	"crypto/rand"
	"embed"
	"encoding/base64"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/jsprof/jsprof/internal/inside/logdir"
	"github.com/jsprof/jsprof/internal/system/launch"
)

//go:embed preload/*.cjs
var preloadFiles embed.FS

// config is the Config of preload/main.cjs.
type config struct {
	Path        string         `json:"path"`
	Address     map[string]any `json:"address"`
	Secret      string         `json:"secret"`
	Option      string         `json:"option"`
	StackOption string         `json:"stackOption"`
	Cache       string         `json:"cache"`
	Timed       bool           `json:"timed"`
	Include     string         `json:"include"`
	Exclude     string         `json:"exclude"`
	PathFlags   string         `json:"pathFlags"`
}

// preload is a temporary folder with the preload's settings, and the socket that it reports to.
// A child that runs as another user must be able to read them, so what keeps strangers
// out is the secret name of a file in a folder that they cannot list.
type preload struct {
	config
	dir      string
	listener net.Listener
}

func installPreload(options Options, changesUser bool) (*preload, error) {
	scripts, err := installScripts(changesUser)
	if err != nil {
		return nil, err
	}
	dir, err := logdir.TemporaryFolder()
	if err != nil {
		return nil, fmt.Errorf("cannot write the tracer's settings: %w", err)
	}
	p := &preload{dir: dir, config: config{
		Secret: rand.Text(), StackOption: stackOption(), Timed: options.Timed,
		Include: expression(options.Include), Exclude: expression(options.Exclude), PathFlags: pathFlags(),
	}}
	// Without a cache, each script is parsed again.
	if cache, err := logdir.PrivateFolder("parsed"); err == nil {
		p.Cache = cache
		go pruneCache(cache, maxCacheSize)
	}
	if err = p.listen(); err == nil {
		err = p.write(scripts)
	}
	if err != nil {
		p.remove()
		return nil, fmt.Errorf("setting up the tracer in %s: %w", dir, err)
	}
	return p, nil
}

func (p *preload) listen() (err error) {
	// Node has no Unix sockets on Windows, and elsewhere a folder's path may be too long for one.
	if path := filepath.Join(p.dir, "socket"); runtime.GOOS != "windows" {
		if p.listener, err = net.Listen("unix", path); err == nil {
			p.Address = map[string]any{"path": path}
			return os.Chmod(path, 0o666)
		}
	}
	if p.listener, err = net.Listen("tcp", "127.0.0.1:0"); err == nil {
		p.Address = map[string]any{"host": "127.0.0.1", "port": p.listener.Addr().(*net.TCPAddr).Port, "noDelay": true}
	}
	return err
}

// write saves the settings, and makes the option that loads the preload with them.
//
// The option must work for as long as any process holds it, and NODE_OPTIONS is the one variable
// that task runners pass on. So the path of the settings travels as a folder's name in the
// preload's own path, which Node drops with the ".." after it before it looks at the disk.
func (p *preload) write(folder string) error {
	path := filepath.Join(p.dir, p.Secret+".json")
	main := strings.Join([]string{folder, "run-" + base64.RawURLEncoding.EncodeToString([]byte(path)), "..", "main.cjs"}, string(filepath.Separator))
	p.Path, p.Option = path, `--require="`+strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(main)+`"`
	settings, err := json.Marshal(p.config)
	if err != nil {
		return err
	}
	// The modes are set afterwards, whatever the umask.
	return errors.Join(os.WriteFile(path, settings, 0o600), os.Chmod(path, 0o644), os.Chmod(p.dir, 0o711))
}

func installScripts(changesUser bool) (folder string, err error) {
	entries, _ := preloadFiles.ReadDir("preload") // they are embedded
	files := map[string]string{}
	for _, entry := range entries {
		text, _ := preloadFiles.ReadFile("preload/" + entry.Name())
		files[entry.Name()] = string(text)
	}
	return logdir.Install(files, changesUser)
}

func (p *preload) remove() {
	if p.listener != nil {
		p.listener.Close()
	}
	os.RemoveAll(p.dir)
}

// command loads the preload into a command and all that it starts. The preload comes
// first, so that the user's own are traced.
func (p *preload) command(args []string) launch.Command {
	options := p.Option
	if own, ok := os.LookupEnv("NODE_OPTIONS"); ok {
		options += " " + own
	}
	if name := strings.TrimSuffix(filepath.Base(args[0]), ".exe"); p.StackOption != "" && (name == "node" || name == "nodejs") {
		args = slices.Insert(slices.Clone(args), 1, p.StackOption) // NODE_OPTIONS may not hold it
	}
	return launch.Command{Args: args, Env: append(os.Environ(), "NODE_OPTIONS="+options)}
}
