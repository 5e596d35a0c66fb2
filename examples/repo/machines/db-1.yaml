# yaml-language-server: $schema=../schemas/machine.json
roles: [db]
metadata:
  zone: c
