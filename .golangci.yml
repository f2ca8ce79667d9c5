version: "2"
linters:
  default: standard
  enable: [depguard, errorlint, gocritic, misspell, nilerr, unconvert, unparam, usestdlibvars]
  exclusions:
    presets: [std-error-handling]
  settings:
    # These rules hold docs/architecture.md. Tests may import what they like.
    depguard:
      rules:
        portable core:
          list-mode: lax
          files:
            - "**/internal/outside/{capture,describe,engine,image,libuv,site,unwind,walk}/*.go"
            - "**/internal/outside/{jsc,v8}/**"
            - "!$test"
          deny:
            - { pkg: os, desc: it knows the world only through a target }
            - { pkg: syscall, desc: it knows the world only through a target }
            - { pkg: golang.org/x/sys, desc: it knows the world only through a target }
            - { pkg: github.com/jsprof/jsprof/internal/system, desc: it knows the world only through a target }
            - { pkg: github.com/jsprof/jsprof/internal/outside/target/live, desc: it must replay with no process }
        engines behind their interface:
          list-mode: lax
          files: ["**/internal/outside/{describe,engine,objfile,sampler,site,target,unwind,walk}/**", "!$test"]
          deny:
            - { pkg: github.com/jsprof/jsprof/internal/outside/v8, desc: only the pipeline names an engine }
            - { pkg: github.com/jsprof/jsprof/internal/outside/jsc, desc: only the pipeline names an engine }
        sampling knows no output:
          list-mode: lax
          files: ["**/internal/{outside,jitlog,sink,system,text}/**", "**/internal/inside/{inspector,logdir,switches}/**", "!$test"]
          deny:
            - { pkg: github.com/jsprof/jsprof/format$, desc: that links every format }
            - { pkg: github.com/jsprof/jsprof/internal/analysis, desc: data moves from samplers to outputs }
            - { pkg: github.com/jsprof/jsprof/internal/view, desc: data moves from samplers to outputs }
            - { pkg: github.com/jsprof/jsprof/internal/route, desc: routes wire samplers and not the reverse }
            - { pkg: github.com/jsprof/jsprof/internal/cli, desc: commands are the top }
        outputs know no sampler:
          list-mode: lax
          files: ["**/internal/{analysis,heap,view,share,sourcemap}/**", "**/format/**", "!$test"]
          deny:
            - { pkg: github.com/jsprof/jsprof/internal/outside, desc: outputs read profiles }
            - { pkg: github.com/jsprof/jsprof/internal/inside, desc: outputs read profiles }
            - { pkg: github.com/jsprof/jsprof/internal/route, desc: outputs read profiles }
            - { pkg: github.com/jsprof/jsprof/internal/cli, desc: commands are the top }
        small public packages:
          list-mode: lax
          files: ["**/format/**", "**/host/**", "**/profile/*.go", "!**/format/{html,svg}/**", "!$test"]
          deny:
            - { pkg: github.com/evanw/esbuild, desc: it would double the size of users' programs }
            - { pkg: github.com/jsprof/jsprof/format/html, desc: it is linked only on request }
            - { pkg: github.com/jsprof/jsprof/format/svg, desc: it is linked only on request }
            - { pkg: github.com/jsprof/jsprof/internal/view, desc: it would double the size of users' programs }
            - { pkg: github.com/jsprof/jsprof/internal/analysis, desc: it would grow users' programs }
formatters:
  enable: [gofmt]
