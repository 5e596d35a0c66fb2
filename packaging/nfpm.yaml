# Paths are in the folder that scripts/stage lays out.
name: steward
version: ${VERSION}
version_schema: none
arch: ${ARCH}
section: admin
maintainer: steward maintainers
license: Apache-2.0
description: |
  GitOps agent for plain Linux hosts
  stewardd runs the systemd units of a Git repository, on one host or many.
recommends: [ca-certificates]
contents:
  - {src: usr/bin/, dst: /usr/bin}
  - {src: usr/lib/, dst: /usr/lib}
  - {src: usr/share/bash-completion/, dst: /usr/share/bash-completion}
  - {src: usr/share/doc/, dst: /usr/share/doc}
  - {src: usr/share/fish/, dst: /usr/share/fish}
  - {src: usr/share/man/, dst: /usr/share/man}
  - {src: usr/share/zsh/site-functions/_stewardd, dst: /usr/share/zsh/vendor-completions/_stewardd, packager: deb}
  - {src: usr/share/zsh/site-functions/_stewardd, dst: /usr/share/zsh/site-functions/_stewardd, packager: rpm}
  - {dst: /etc/steward/metadata.d, type: dir}
  - {src: needrestart.conf, dst: /etc/needrestart/conf.d/steward.conf, type: config|noreplace}
  - {src: stewardd.yaml, dst: /etc/steward/stewardd.yaml, type: config|noreplace, file_info: {mode: 0600}}
scripts:
  postinstall: hooks/after-install
  preremove: hooks/before-remove
  postremove: hooks/after-remove
