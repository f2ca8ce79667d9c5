package logdir

import (
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// awkward are the characters at which some runtime splits its list of flags, or that V8 expands.
const awkward = ` ,%"'`

// systemCache is root's place for what other users must read. Unlike a temporary folder, nothing sweeps it.
const systemCache = "/var/cache"

// lastingFolder returns a folder that only this user can write to, and that jsprof never removes.
// If public is set, other users can reach what it holds.
func lastingFolder(public bool) (string, error) {
	cache, mode := systemCache, os.FileMode(0o711)
	if !public {
		cache, _ = os.UserCacheDir()
		mode = 0o700
	}
	if folder := filepath.Join(cache, "jsprof"); cache != "" && !strings.ContainsAny(cache, awkward) && mayCreateIn(cache) {
		if os.MkdirAll(folder, mode) == nil && os.Chmod(folder, mode) == nil {
			return folder, nil
		}
	}
	parent, err := filepath.Abs(os.TempDir())
	if (err != nil || strings.ContainsAny(parent, awkward)) && filepath.Separator == '/' {
		parent = "/tmp"
	}
	folder := filepath.Join(parent, "jsprof-user"+strconv.Itoa(os.Geteuid()))
	_ = os.Mkdir(folder, 0o700) // it may exist
	if !isOwnFolder(folder) {
		// Someone else has taken the name, and could swap the code in it.
		if folder, err = os.MkdirTemp(parent, "jsprof-"); err != nil {
			return "", fmt.Errorf("%w; set TMPDIR to a folder that you can write to", err)
		}
	}
	return folder, os.Chmod(folder, 0o711)
}

// PrivateFolder returns a lasting folder that only this user can read.
func PrivateFolder(name string) (string, error) {
	root, err := lastingFolder(false)
	if err != nil {
		return "", err
	}
	folder := filepath.Join(root, name)
	return folder, errors.Join(os.MkdirAll(folder, 0o700), os.Chmod(folder, 0o700))
}

// Install makes sure that a folder holds these files, given by name, and returns its path.
// It stays for good, since a process that outlives jsprof may load them at any time.
// changesUser says that the command will run as another user, as root's children always may.
func Install(files map[string]string, changesUser bool) (string, error) {
	root, err := lastingFolder(changesUser || os.Geteuid() == 0)
	if err != nil {
		return "", fmt.Errorf("making a folder for the preload: %w", err)
	}
	names, sum := slices.Sorted(maps.Keys(files)), sha256.New()
	for _, name := range names {
		fmt.Fprintf(sum, "%s %d\n%s", name, len(files[name]), files[name])
	}
	folder := filepath.Join(root, fmt.Sprintf("%x", sum.Sum(nil)[:6]))
	for _, name := range names {
		if err := installFile(filepath.Join(folder, name), files[name]); err != nil {
			return "", fmt.Errorf("installing %s: %w", name, err)
		}
	}
	return folder, nil
}

func installFile(path, content string) error {
	if have, err := os.ReadFile(path); err == nil && string(have) == content {
		return nil
	}
	folder := filepath.Dir(path)
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return err
	}
	// Another jsprof may be installing or using it at this moment. The modes are set whatever the umask.
	draft := path + "." + rand.Text()
	err := errors.Join(os.Chmod(folder, 0o755), os.WriteFile(draft, []byte(content), 0o700), os.Chmod(draft, 0o755))
	if err == nil {
		err = os.Rename(draft, path)
	}
	if err != nil {
		_ = os.Remove(draft)
	}
	return err
}
