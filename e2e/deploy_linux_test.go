package e2e

import (
	"bufio"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/jsprof/jsprof/internal/system/proc"
	"github.com/jsprof/jsprof/internal/testenv"
)

func readFile(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(testenv.Root(path))
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

// image is what deploy/Dockerfile builds.
type image struct {
	root            string
	env, entryPoint []string
}

func buildImage(t *testing.T) image {
	t.Helper()
	built := image{root: scratch(t), env: []string{"PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"}}
	for line := range strings.Lines(readFile(t, "deploy/Dockerfile")) {
		switch instruction, rest, _ := strings.Cut(strings.TrimSpace(line), " "); {
		case instruction == "#", instruction == "FROM" && rest == "scratch":
		case instruction == "COPY" && strings.HasPrefix(rest, "jsprof "):
			shell(t, `install -D "$1" "$2/jsprof"`, testenv.Binary(t), filepath.Join(built.root, rest[strings.LastIndex(rest, " ")+1:]))
		case instruction == "ENV":
			built.env = append(built.env, rest)
		case instruction == "ENTRYPOINT" && yaml.Unmarshal([]byte(rest), &built.entryPoint) == nil:
		default:
			t.Fatalf("this test cannot build %q", line)
		}
	}
	return built
}

// run starts a container in the PID namespace of a process, with nothing but the image, /proc and /dev.
func (i image) run(t *testing.T, beside proc.PID, added, args []string) *process {
	t.Helper()
	const script = `root=$1; shift; mkdir -p "$root/proc" "$root/dev"; mount -t proc proc "$root/proc"; mount --rbind /dev "$root/dev"; exec "$@"`
	// These are those of Docker's and containerd's default set that bear on jsprof, or on getting it into its root.
	capabilities := "-all,+dac_override,+fowner,+kill,+setgid,+setuid,+sys_chroot"
	for _, name := range added {
		capabilities += ",+" + strings.ToLower(name)
	}
	enter := []string{"nsenter", "--target", fmt.Sprint(beside), "--pid"}
	if os.Geteuid() != 0 {
		enter = append(enter, "--user", "--preserve-credentials")
	}
	return start(t, staticBuild.command(t, slices.Concat(enter, []string{"unshare", "--mount", "sh", "-ec", script, "sh", i.root},
		[]string{"setpriv", "--bounding-set", capabilities, "env", "-i"}, i.env, []string{testenv.Installed(t, "unshare"), "--root", i.root}, args)...))
}

func TestContainerCommandsOfTheDocs(t *testing.T) {
	built, node := buildImage(t), staticBuild.of("24").node(t)
	asUser := []string{}
	if os.Geteuid() == 0 {
		asUser = []string{"setpriv", "--reuid", "1000", "--regid", "1000", "--clear-groups"}
	}
	app := start(t, staticBuild.command(t, testenv.InPIDNamespace(append(asUser, node, "-e", spinning)...).Args...))
	app.line(t)
	commands := regexp.MustCompile(`(?m)^(docker run|kubectl debug) (.*)IMAGE (.*)$`).FindAllStringSubmatch(readFile(t, "docs/production.md"), -1)
	if len(commands) < 2 {
		t.Fatalf("found only %q", commands)
	}
	for _, command := range commands {
		options, args := command[2], strings.Fields(command[3])
		var added []string
		for _, option := range regexp.MustCompile(`--cap-add (\w+)`).FindAllStringSubmatch(options, -1) {
			added = append(added, option[1])
		}
		if strings.Contains(options, "--profile general") {
			added = append(added, "SYS_PTRACE")
		}
		// Docker appends to the entry point, and kubectl puts what follows "--" in its place.
		if command[1] == "docker run" {
			args = slices.Concat(built.entryPoint, args)
		} else {
			args = args[slices.Index(args, "--")+1:]
		}
		container := built.run(t, proc.PID(app.Process.Pid).Family()[1], added, args)
		for !strings.Contains(container.line(t), " spin ") {
		}
		container.stop()
	}
}

func TestDaemonSet(t *testing.T) {
	var manifest struct {
		Spec struct {
			Template struct {
				Spec struct {
					Containers []struct {
						Args     []string
						Security struct {
							AppArmor struct{ Type string } `yaml:"appArmorProfile"`
						} `yaml:"securityContext"`
					}
				}
			}
		}
	}
	if err := yaml.Unmarshal([]byte(readFile(t, "deploy/daemonset.yaml")), &manifest); err != nil {
		t.Fatal(err)
	}
	container := manifest.Spec.Template.Spec.Containers[0]
	if container.Security.AppArmor.Type != "Unconfined" {
		t.Error("the runtime's default AppArmor profile would keep it from processes that have another")
	}
	testenv.Needs(t, "a PID namespace")
	collector := httptest.NewServer(http.NotFoundHandler())
	defer collector.Close()
	for _, podIP := range []string{"127.0.0.1", "::1"} {
		expanded := strings.NewReplacer("$(POD_IP)", podIP, ":9464", ":0", "/spool", scratch(t)).Replace(strings.Join(container.Args, "\n"))
		command := testenv.InPIDNamespace(append([]string{testenv.Binary(t)}, strings.Split(expanded, "\n")...)...)
		command.Env = []string{"OTEL_EXPORTER_OTLP_ENDPOINT=" + collector.URL}
		log, err := command.StderrPipe()
		if err == nil {
			err = command.Start()
		}
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _, _ = command.Process.Signal(syscall.SIGKILL), command.Wait() })
		var address, said string
		for lines := bufio.NewScanner(log); address == "" && lines.Scan(); said += lines.Text() + "\n" {
			_, address, _ = strings.Cut(lines.Text(), "metrics are at ")
		}
		response, err := http.Get(address)
		if err != nil {
			t.Fatalf("at %s: %v\n%s", podIP, err, said)
		}
		if response.Body.Close(); response.StatusCode != http.StatusOK {
			t.Errorf("%s: %s", address, response.Status)
		}
	}
}
