package logdir

import (
	"cmp"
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
	return inTemporaryFolder(func(parent string) (folder string, err error) {
		if strings.ContainsAny(parent, awkward) && filepath.Separator == '/' {
			return "", fmt.Errorf("%s has one of %q in its name", parent, awkward)
		}
		folder = filepath.Join(parent, "jsprof-user"+strconv.Itoa(os.Geteuid()))
		_ = os.Mkdir(folder, 0o700) // it may exist
		if !isOwnFolder(folder) {
			// Someone else has taken the name, and could swap the code in it.
			if folder, err = os.MkdirTemp(parent, "jsprof-"); err != nil {
				return "", err
			}
		}
		return folder, os.Chmod(folder, 0o711)
	})
}

// ErrNoFolder means that jsprof found nowhere to put a file.
var ErrNoFolder = errors.New("there is no folder to write to")

func noFolder(cause error) error {
	return fmt.Errorf("%w (%w); set TMPDIR to one", ErrNoFolder, cause)
}

// inTemporaryFolder has create try the temporary folder, and then those that a container with a read-only root may still have.
func inTemporaryFolder(create func(parent string) (string, error)) (string, error) {
	parents := []string{os.TempDir()}
	if filepath.Separator == '/' {
		parents = append(parents, "/tmp", os.Getenv("XDG_RUNTIME_DIR"), "/dev/shm")
	}
	var first error
	for _, named := range parents {
		parent, err := filepath.Abs(named)
		if named == "" || err != nil {
			continue
		}
		folder, err := create(parent)
		if err == nil {
			return folder, nil
		}
		first = cmp.Or(first, err)
	}
	return "", noFolder(first)
}

// TemporaryFolder makes a new folder, which its caller is to remove.
func TemporaryFolder() (string, error) {
	return inTemporaryFolder(func(parent string) (string, error) { return os.MkdirTemp(parent, "jsprof-") })
}

// PrivateFolder returns a lasting folder that only this user can read.
func PrivateFolder(name string) (string, error) {
	root, err := lastingFolder(false)
	if err != nil {
		return "", err
	}
	folder := filepath.Join(root, name)
	if err := cmp.Or(os.MkdirAll(folder, 0o700), os.Chmod(folder, 0o700)); err != nil {
		return "", noFolder(err)
	}
	return folder, nil
}

// Install makes sure that a folder holds these files, given by name, and returns its path.
// It stays for good, since a process that outlives jsprof may load them at any time.
// changesUser says that the command will run as another user, as root's children always may.
func Install(files map[string]string, changesUser bool) (string, error) {
	root, err := lastingFolder(changesUser || os.Geteuid() == 0)
	if err != nil {
		return "", err
	}
	names, sum := slices.Sorted(maps.Keys(files)), sha256.New()
	for _, name := range names {
		fmt.Fprintf(sum, "%s %d\n%s", name, len(files[name]), files[name])
	}
	folder := filepath.Join(root, fmt.Sprintf("%x", sum.Sum(nil)[:6]))
	for _, name := range names {
		if err := installFile(filepath.Join(folder, name), files[name]); err != nil {
			return "", noFolder(err)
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
