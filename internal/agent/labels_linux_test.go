package agent

import (
	"io/fs"
	"path/filepath"
	"strings"
	"testing"
)

func TestContainerAndPodAreFound(t *testing.T) {
	l, err := newLabeler()
	if err != nil {
		t.Fatal(err)
	}
	const uid = "0a1b2c3d-0000-4111-8222-abcdefabcdef"
	id, other := strings.Repeat("c1", 32), strings.Repeat("d2", 32)
	hosts := "1 2 8:1 /var/lib/kubelet/pods/" + uid + "/etc-hosts /etc/hosts rw\n"
	for _, c := range []struct{ cgroup, mounts, container, pod string }{
		{"0::/system.slice/app.service\n", "1 2 8:1 / /var/lib/docker/containers/" + other + "/shm rw\n", "", ""},
		{"0::/system.slice/docker-" + id + ".scope\n", "", id, ""},
		{"0::/\n", "1 2 8:1 /var/lib/docker/containers/" + id + "/hostname /etc/hostname rw\n", id, ""},
		{"3:cpu:/kubepods/burstable/pod" + uid + "/" + id + "\n", "", id, uid},
		{"0::/kubepods.slice/kubepods-pod" + strings.ReplaceAll(uid, "-", "_") + ".slice/cri-containerd-" + id + ".scope\n", "", id, uid},
		{"0::/../cri-containerd-" + id + ".scope\n", hosts, id, uid},
		{"0::/\n", hosts + "1 2 8:1 /var/lib/containerd/sandboxes/" + other + "/hostname /etc/hostname rw\n", "", uid},
	} {
		if container, pod := l.containerOf(c.cgroup, func() string { return c.mounts }); container != c.container || pod != c.pod {
			t.Errorf("%+v: got container %q and pod %q", c, container, pod)
		}
	}
}

func TestAServiceIsNamedAfterItsPackageOrScript(t *testing.T) {
	files := map[string]string{
		"/app/package.json": `{"name": "shop", "version": "2.0.0"}`, "/app/dist/package.json": `{"type": "module"}`, "/app/dist/main.js": "",
		"/app/node_modules/next/package.json": `{"name": "next"}`, "/app/node_modules/next/cli.js": "", "/opt/job.mjs": "",
	}
	for _, c := range []struct{ workDir, line, want string }{
		{"/app", "node dist/main.js secret", "shop 2.0.0"},
		{"/", "node /app/node_modules/next/cli.js start", "shop 2.0.0"},
		{"/app", "next-server", "shop 2.0.0"},
		{"/app", "node /opt/job.mjs", "job "},
		{"/", "node -e secret", " "},
	} {
		name, version := serviceOf(strings.Fields(c.line), c.workDir, func(path string, _ int64) ([]byte, error) {
			if !filepath.IsAbs(path) {
				path = filepath.Join(c.workDir, path)
			}
			if text, ok := files[path]; ok {
				return []byte(text), nil
			}
			return nil, fs.ErrNotExist
		})
		if got := name + " " + version; got != c.want {
			t.Errorf("%s: got %q, want %q", c.line, got, c.want)
		}
	}
}
