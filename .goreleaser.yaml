# scripts/release builds all of this into dist/release. Nothing is published.
version: 2
project_name: jsprof
dist: dist/release

before:
  hooks:
    - rm -rf dist/extras
    - go run ./packaging/extras dist/extras

builds:
  - &build
    id: linux-amd64
    main: ./cmd/jsprof
    env: [CGO_ENABLED=0]
    flags: [-trimpath]
    ldflags: ["-s -w -X github.com/jsprof/jsprof/internal/cli.release={{ .Version }}"]
    mod_timestamp: "{{ .CommitTimestamp }}"
    targets: [linux_amd64_v1]
    hooks:
      post:
        - node packaging/npm/pack.js dist/release/npm {{ .Version }} {{ .Os }} {{ .Arch }} "{{ .Path }}" dist/extras/THIRD_PARTY_LICENSES
  - <<: *build
    id: others
    targets: [linux_arm64, darwin_amd64_v1, darwin_arm64, windows_amd64_v1, windows_arm64]
    skip: '{{ isEnvSet "ONLY_LINUX_AMD64" }}'

archives:
  - formats: [tar.gz]
    format_overrides:
      - {goos: windows, formats: [zip]}
    files:
      - LICENSE
      - README*
      - docs/*.md
      - deploy/*
      - {src: dist/extras/THIRD_PARTY_LICENSES, dst: ., strip_parent: true}
      - {src: dist/extras/completions/*, dst: completions}
      - {src: dist/extras/man/*, dst: man}

nfpms:
  - formats: [deb]
    maintainer: The jsprof project
    homepage: https://github.com/jsprof/jsprof
    license: MIT
    section: devel
    description: |-
      profiler for JavaScript programs that nobody prepared for it
      jsprof samples Node.js and other runtimes from outside, keeps its
      recording through a crash, and reads and writes the usual profile formats.
    contents:
      - {src: LICENSE, dst: /usr/share/doc/jsprof/copyright}
      - {src: dist/extras/THIRD_PARTY_LICENSES, dst: /usr/share/doc/jsprof/THIRD_PARTY_LICENSES}
      - {src: docs/*.md, dst: /usr/share/doc/jsprof/}
      - {src: dist/extras/man/*, dst: /usr/share/man/man1/}
      - {src: dist/extras/completions/jsprof.bash, dst: /usr/share/bash-completion/completions/jsprof}
      - {src: dist/extras/completions/_jsprof, dst: /usr/share/zsh/vendor-completions/_jsprof}
      - {src: dist/extras/completions/jsprof.fish, dst: /usr/share/fish/vendor_completions.d/jsprof.fish}
      # Installed, but not enabled.
      - {src: deploy/jsprof-agent.service, dst: /usr/lib/systemd/system/jsprof-agent.service}

snapshot:
  version_template: "{{ incpatch .Version }}-dev.g{{ .ShortCommit }}"
changelog:
  disable: true
release:
  disable: true
