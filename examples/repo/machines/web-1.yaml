# yaml-language-server: $schema=../schemas/machine.json
roles: [web]
metadata:
  zone: a
  scheduler: yes
