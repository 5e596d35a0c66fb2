# yaml-language-server: $schema=../schemas/role.json
metadata:
  network: private
  disk: ssd
