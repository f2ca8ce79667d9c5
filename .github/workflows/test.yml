name: Test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  short:
    name: With only Go, on ${{ matrix.os }}
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-go@v6
        with:
          go-version-file: go.mod
      - run: go test -short ./...

  portable:
    name: Node.js ${{ matrix.node }} on ${{ matrix.os }}
    strategy:
      fail-fast: false
      matrix:
        os: [macos-latest, windows-latest]
        node: [20, 22, 24, 26]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-go@v6
        with:
          go-version-file: go.mod
      - uses: actions/setup-node@v5
        with:
          node-version: ${{ matrix.node }}
          package-manager-cache: false
      - run: go test -v ./e2e/portable

  full:
    name: With every runtime, on Debian
    runs-on: ubuntu-latest
    timeout-minutes: 90
    # tools/debian names Debian's packages. The tests trace their own processes and make namespaces.
    container:
      image: golang:1.26-bookworm
      options: --privileged --init --shm-size=1g
    steps:
      - uses: actions/checkout@v5
      - name: Let go build read the checkout's history
        run: git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - name: Install what unpacks micromamba
        run: apt-get update -qq && apt-get install -qq --yes bzip2
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
          micromamba-binary-path: /usr/local/bin/micromamba
      - name: Let ordinary users have perf events and namespaces, as Debian's tests expect
        run: |
          echo 2 > /proc/sys/kernel/perf_event_paranoid
          echo 0 > /proc/sys/kernel/yama/ptrace_scope
          echo 0 > /proc/sys/kernel/apparmor_restrict_unprivileged_userns
      - run: scripts/test
