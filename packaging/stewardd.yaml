# stewardd's settings. Only repo is needed. Each key is also a flag of `stewardd run` and a
# STEWARD_* variable, and those are stronger. Values are examples unless they say "default".
#
# After a change: systemctl restart stewardd. That restarts no unit.
# To see what is in force: stewardd config

## The repository

# An https://, ssh:// or git:// URL, or a path.
#repo: https://git.example.com/infra.git
# Without a branch, the remote's HEAD is followed.
#branch: main
# The folder of the repository that steward reads.
#path: steward
# Applies the presets of envs/NAME.yaml.
#env: staging
# How often the leader asks for new commits.
#poll: 5s # default

# For HTTPS: a token, here or in a file, the user that goes with it, and further authorities.
#git-token: TOKEN
#git-token-file: /etc/steward/git.token
#git-username: deploy
#git-ca-file: /etc/steward/git-ca.pem
# For SSH. Without these, root's key and known hosts are used.
#ssh-key: /etc/steward/deploy.key
#known-hosts: /etc/steward/known_hosts
# Applies only commits signed by an SSH or OpenPGP key in this file.
#allowed-signers: /etc/steward/allowed_signers

## This machine

# Without a name, the hostname is used. A new name renames the machine.
#name: web-1
# Metadata, here and in the folder's YAML files, applies with no restart.
# On a host with several addresses, the key ip chooses the one that others discover.
#metadata: {zone: a, disk: ssd}
#metadata-dir: /etc/steward/metadata.d # default
# The age or SSH key that decrypts secrets. Without it, the host's Ed25519 SSH key is used.
#age-identity: /etc/steward/age.key

## The cluster. Without servers, a join token or etcd-endpoints, this machine runs alone and opens no port.

# The same on every server: the hosts that run the embedded etcd, and the key from `stewardd keygen`.
#servers: [10.0.0.1, 10.0.0.2, 10.0.0.3]
#key-file: /etc/steward/cluster.key

# Or, on any other host, what `stewardd token create NAME --role machine` prints. It is needed only once.
#join-token: TOKEN
#join-token-file: /etc/steward/join.token

# Or an etcd that you already run.
#etcd-endpoints: [https://etcd.example.com:2379]
# Clusters that share one etcd each have their own prefix.
#etcd-prefix: /steward/ # default
#etcd-ca-file: /etc/steward/etcd-ca.pem
#etcd-cert-file: /etc/steward/etcd.pem
#etcd-key-file: /etc/steward/etcd.key
#etcd-user: steward
#etcd-password: PASSWORD
#etcd-password-file: /etc/steward/etcd.password

# How long fenced units run without etcd. Without it: 10s, or 5m with one or two servers.
#fence-delay: 30s
# How long a machine without an overlay may be absent before it is forgotten.
#forget-after: 1h # default

## The status page, metrics and the webhook. Without listen, they are off.

#listen: 127.0.0.1:9180
# With these, it speaks HTTPS.
#listen-cert-file: /etc/steward/listen.pem
#listen-key-file: /etc/steward/listen.key
# Without a token, here or in a file, the page is served only on loopback.
#page-token: TOKEN
#page-token-file: /etc/steward/page.token
# What the Git server signs its webhooks with.
#webhook-secret: SECRET
#webhook-secret-file: /etc/steward/webhook.secret

## Commit statuses and notifications. One of the machines that have these settings does the telling.

# The cluster's name in both. The status is called steward/NAME.
#cluster-name: production
# github, gitlab or gitea, and a token, here or in a file, that may set commit statuses.
#forge: github
#forge-token: TOKEN
#forge-token-file: /etc/steward/forge.token
# The forge, or the repository's page there, if repo does not tell.
#forge-url: https://git.example.com:3000
# A hook, here or in a file, for rollbacks, held and rejected commits, lost machines and unplaced units.
#notify-url: https://chat.example.com/hooks/KEY
#notify-url-file: /etc/steward/notify.url
# What those posts are signed with.
#notify-secret: SECRET
#notify-secret-file: /etc/steward/notify.secret

## Local paths

#state-dir: /var/lib/steward # default
#socket: /run/steward/api.sock # default
# The group that may use the socket, and so the CLI, besides root.
#socket-group: steward
