package agent

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/jsprof/jsprof/internal/agent/backend"
	"github.com/jsprof/jsprof/internal/system/proc"
	"github.com/jsprof/jsprof/profile"
)

// Keys from OpenTelemetry's semantic conventions.
const (
	keyService, keyVersion = "service.name", "service.version"
	keyHost, keyContainer  = "host.name", "container.id"
	keyPod, keyPodUID      = "k8s.pod.name", "k8s.pod.uid"
)

// ownKeys are those that a process may set for itself. Nothing else of its environment is used.
var ownKeys = []string{keyService, keyVersion, "service.namespace", "deployment.environment.name", keyPod, "k8s.namespace.name"}

// labeler describes processes to a back end.
type labeler struct {
	configured          []profile.Attr
	host                string
	containerID, podUID *regexp.Regexp
	known               map[int]labelled
}

type labelled struct {
	program string
	labels  []profile.Attr
}

func newLabeler() (*labeler, error) {
	configured, err := resourceFrom(os.Getenv)
	if err != nil {
		return nil, fmt.Errorf("OTEL_RESOURCE_ATTRIBUTES: %w", err)
	}
	host, _ := os.Hostname()
	return &labeler{
		configured: configured, host: host, known: map[int]labelled{},
		containerID: regexp.MustCompile(`[-/:]([0-9a-f]{64})\b`),
		podUID:      regexp.MustCompile(`pod(?:s/)?([0-9a-f]{8}(?:[-_][0-9a-f]{4}){3}[-_][0-9a-f]{12})`),
	}, nil
}

// resourceFrom reads OpenTelemetry's variables. As in all lists of labels here, the first value of a key counts.
func resourceFrom(getenv func(string) string) ([]profile.Attr, error) {
	attrs, err := backend.ParsePairs(getenv("OTEL_RESOURCE_ATTRIBUTES"))
	attrs = append(attrs, profile.Attr{Key: keyService, Value: getenv("OTEL_SERVICE_NAME")})
	slices.Reverse(attrs)
	return attrs, err
}

// meet labels a thread's process, unless that is done.
func (l *labeler) meet(thread *profile.Thread) {
	if have, ok := l.known[thread.PID]; thread.PID != 0 && (!ok || have.program != thread.Process) {
		l.known[thread.PID] = labelled{thread.Process, l.describe(proc.PID(thread.PID), thread.Process)}
	}
}

func (l *labeler) forgetEnded() {
	maps.DeleteFunc(l.known, func(pid int, _ labelled) bool {
		_, err := os.Stat(proc.PID(pid).Path(""))
		return err != nil
	})
}

// labels implements [backend.Labels].
func (l *labeler) labels(pid int) []profile.Attr {
	if process, ok := l.known[pid]; ok {
		return process.labels
	}
	// Time that belongs to no one process, as the kernel's may, goes to the service if there is only one.
	var shared []profile.Attr
	for _, process := range l.known {
		if shared != nil && !slices.Equal(shared, process.labels) {
			shared = nil
			break
		}
		shared = process.labels
	}
	if shared != nil {
		return shared
	}
	return l.combine(nil, []profile.Attr{{Key: keyService, Value: "unknown_service"}})
}

func (l *labeler) describe(pid proc.PID, program string) []profile.Attr {
	read := func(entry string) string {
		text, _ := os.ReadFile(pid.Path(entry)) // the process may be gone
		return string(text)
	}
	environment := "\x00" + read("environ")
	own, _ := resourceFrom(func(name string) string { // a list that is malformed is left out
		_, rest, _ := strings.Cut(environment, "\x00"+name+"=")
		value, _, _ := strings.Cut(rest, "\x00")
		return value
	})
	own = slices.DeleteFunc(own, func(a profile.Attr) bool { return !slices.Contains(ownKeys, a.Key) })

	files := filesOf(pid)
	workDir, _ := os.Readlink(pid.Path("cwd"))
	name, version := serviceOf(strings.Split(read("cmdline"), "\x00"), workDir, files)
	container, pod := l.containerOf(read("cgroup"), func() string { return read("mountinfo") })
	found := []profile.Attr{
		{Key: keyService, Value: cmp.Or(name, program, "unknown_service")}, {Key: keyVersion, Value: version},
		{Key: keyContainer, Value: container}, {Key: keyPodUID, Value: pod},
	}
	if pod != "" {
		hostname, _ := files("/etc/hostname", 253)
		found = append(found, profile.Attr{Key: keyPod, Value: strings.TrimSpace(string(hostname))})
	}
	return l.combine(own, found)
}

// combine prefers what a process says of itself, then what the agent was told, then
// what it found. The keys that identify a process lead, in case a back end takes only so many.
func (l *labeler) combine(own, found []profile.Attr) (labels []profile.Attr) {
	all := slices.Concat(own, l.configured, found, []profile.Attr{{Key: keyHost, Value: l.host}})
	all = slices.DeleteFunc(all, func(a profile.Attr) bool { return a.Value == "" })
	keys := []string{keyService, keyVersion, keyHost, keyContainer, keyPod, keyPodUID}
	for _, a := range all {
		if !slices.Contains(keys, a.Key) {
			keys = append(keys, a.Key)
		}
	}
	for _, key := range keys {
		if i := slices.IndexFunc(all, func(a profile.Attr) bool { return a.Key == key }); i >= 0 {
			labels = append(labels, all[i])
		}
	}
	return labels
}

// containerOf finds a process's container and pod in the path of its control group or, where
// a namespace hides that, in the folders that the runtime mounted its name and hosts from.
func (l *labeler) containerOf(cgroup string, mounts func() string) (container, pod string) {
	last := func(pattern *regexp.Regexp, text string) string {
		matches := pattern.FindAllStringSubmatch(text, -1)
		if matches == nil {
			return ""
		}
		return strings.ReplaceAll(matches[len(matches)-1][1], "_", "-")
	}
	if container, pod = last(l.containerID, cgroup), last(l.podUID, cgroup); pod != "" {
		return container, pod
	}
	for line := range strings.Lines(mounts()) {
		switch fields := strings.Fields(line); {
		case len(fields) < 5:
		case fields[4] == "/etc/hosts":
			pod = last(l.podUID, fields[3])
		case fields[4] == "/etc/hostname" && container == "" && strings.Contains(fields[3], "containers/"):
			container = last(l.containerID, fields[3])
		}
	}
	return container, pod
}

// fileReader returns the start of a file as a process sees it.
type fileReader func(path string, limit int64) ([]byte, error)

func filesOf(pid proc.PID) fileReader {
	files, filesErr := pid.Files()
	return func(path string, limit int64) ([]byte, error) {
		if filesErr != nil {
			return nil, filesErr
		}
		file, err := files.Open(path)
		if err != nil {
			return nil, err
		}
		defer file.Close()
		return io.ReadAll(io.LimitReader(file, limit))
	}
}

// serviceOf names a process after the package that holds its script, or else the script.
// A tool in node_modules counts as the project that installed it.
func serviceOf(args []string, workDir string, read fileReader) (name, version string) {
	script := proc.ScriptOf(args, func(path string) bool {
		_, err := read(path, 0)
		return err == nil
	})
	dir := filepath.Join(workDir, filepath.Dir(script))
	if filepath.IsAbs(script) {
		dir = filepath.Dir(script)
	}
	dir, _, _ = strings.Cut(dir+"/", "/node_modules/")
	for dir = filepath.Clean(dir); filepath.IsAbs(dir); dir = filepath.Dir(dir) {
		var manifest struct{ Name, Version string }
		text, _ := read(filepath.Join(dir, "package.json"), 1<<20)
		if json.Unmarshal([]byte(strings.TrimPrefix(string(text), "\uFEFF")), &manifest) == nil && manifest.Name != "" {
			return manifest.Name, manifest.Version
		}
		if dir == "/" {
			break
		}
	}
	if script == "" {
		return "", ""
	}
	return strings.TrimSuffix(filepath.Base(script), filepath.Ext(script)), ""
}
