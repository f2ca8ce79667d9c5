package calltrace

import (
	"crypto/rand"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/jsprof/jsprof/internal/system/launch"
)

//go:embed preload/*.cjs
var preloadFiles embed.FS

// config is the Config of preload/main.cjs.
type config struct {
	Address     map[string]any `json:"address"`
	Secret      string         `json:"secret"`
	Option      string         `json:"option"`
	StackOption string         `json:"stackOption"`
	Timed       bool           `json:"timed"`
	Include     string         `json:"include"`
	Exclude     string         `json:"exclude"`
}

// preload is a temporary folder with the preload in it, and the socket that it reports to.
// A child that runs as another user must be able to load it, so what keeps strangers
// out is the secret name of a folder that they cannot list.
type preload struct {
	config
	dir      string
	listener net.Listener
}

func installPreload(options Options) (*preload, error) {
	dir, err := os.MkdirTemp("", "jsprof-")
	if err != nil {
		return nil, fmt.Errorf("cannot write the tracer's preload: %w; set TMPDIR to a folder that you can write to", err)
	}
	p := &preload{dir: dir, config: config{
		Secret: rand.Text(), StackOption: stackOption(), Timed: options.Timed,
		Include: expression(options.Include), Exclude: expression(options.Exclude),
	}}
	if p.dir, err = filepath.Abs(dir); err == nil {
		err = p.listen()
	}
	if err == nil {
		err = p.write()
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

func (p *preload) write() error {
	dir := filepath.Join(p.dir, p.Secret)
	p.Option = `--require="` + strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(filepath.Join(dir, "main.cjs")) + `"`
	// The modes are set afterwards, whatever the umask.
	writeFile := func(name string, data []byte) error {
		path := filepath.Join(dir, name)
		return errors.Join(os.WriteFile(path, data, 0o600), os.Chmod(path, 0o644))
	}
	settings, err := json.Marshal(p.config)
	if err != nil {
		return err
	}
	if err := errors.Join(os.Mkdir(dir, 0o700), os.Chmod(dir, 0o755), os.Chmod(p.dir, 0o711), writeFile("config.json", settings)); err != nil {
		return err
	}
	return fs.WalkDir(preloadFiles, "preload", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, _ := preloadFiles.ReadFile(path)
		return writeFile(entry.Name(), data)
	})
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
