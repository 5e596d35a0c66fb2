# Usage: hub.sh MEMORY ADDRESS, in new mount and network namespaces.
#
# Holds what outlives any one host: the bridge, and the file system in memory
# that keeps each host's changes to its root.
set -eu
umask 022
memory=$1 address=$2

mount -n -t tmpfs -o mode=755 tmpfs "$memory"
mkdir "$memory/programs"
# A bridge without an address of its own changes it as ports come and go.
ip -batch - <<END
link set lo up
link add hub address 02:00:00:00:00:01 type bridge
address add $address dev hub
link set hub up
END
: >"$memory/ready"
exec sleep infinity
