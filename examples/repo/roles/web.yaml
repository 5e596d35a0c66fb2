# yaml-language-server: $schema=../schemas/role.json
metadata:
  network: public
units:
  frontend.service:
    Service:
      LimitNOFILE: 4096
