package testenv

import (
	"fmt"
	"strings"
	"testing"
)

// Where the pinned Bun and Deno lie, below .tools.
const (
	BunPath        = "npm/runtimes/node_modules/@oven/bun-linux-x64/bin/bun"
	EarlierBunPath = "npm/bun/node_modules/@oven/bun-linux-x64/bin/bun"
	DenoPath       = "npm/runtimes/node_modules/@deno/linux-x64-glibc/deno"
)

// Bun returns the pinned Bun.
func Bun(t testing.TB) string {
	t.Helper()
	return Tool(t, BunPath)
}

// Deno returns the pinned Deno.
func Deno(t testing.TB) string {
	t.Helper()
	return Tool(t, DenoPath)
}

// Chromium returns the start of a command for a headless Chromium that reaches only this machine.
func Chromium(profile string) []string {
	return []string{
		"chromium", "--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
		"--disable-component-update", "--disable-sync", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--user-data-dir=" + profile,
	}
}

// FirefoxPreferences returns a user.js that sends all requests for other hosts to a local port, which is to refuse them.
func FirefoxPreferences(port string) string {
	var text strings.Builder
	for _, preference := range [][2]string{
		{"network.proxy.type", "1"}, {"network.proxy.http", `"127.0.0.1"`}, {"network.proxy.http_port", port},
		{"network.proxy.ssl", `"127.0.0.1"`}, {"network.proxy.ssl_port", port}, {"network.proxy.failover_direct", "false"},
		{"network.proxy.allow_bypass", "false"}, {"network.dns.disabled", "true"}, {"network.trr.mode", "5"},
		{"network.captive-portal-service.enabled", "false"}, {"network.connectivity-service.enabled", "false"},
		{"datareporting.policy.dataSubmissionEnabled", "false"}, {"browser.aboutwelcome.enabled", "false"},
		{"browser.startup.homepage_override.mstone", `"ignore"`}, {"dom.max_script_run_time", "0"},
		// On a busy machine, the default of one second leaves processes out of the profile.
		{"devtools.performance.recording.child.timeout_s", "120"},
	} {
		fmt.Fprintf(&text, "user_pref(%q, %s);\n", preference[0], preference[1])
	}
	return text.String()
}
