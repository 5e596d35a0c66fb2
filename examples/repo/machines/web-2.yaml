# yaml-language-server: $schema=../schemas/machine.json
roles: [web]
metadata:
  zone: b
  scheduler: no
units:
  frontend.service:
    Service:
      Environment: [WORKERS=8]
