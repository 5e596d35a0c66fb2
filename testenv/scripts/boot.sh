# Usage: boot.sh SCRATCH NAME MACHINE_ID BOOT_ID TREE [READ_ONLY_DIR]...
#
# Runs as PID 1 of a host's new namespaces, builds its file system, and becomes
# systemd once standard input closes, which says that the network is up.
set -eu
umask 022
scratch=$1 name=$2 machine_id=$3 boot_id=$4 tree=${5%/}
shift 5
disk=$scratch/hosts/$name layers=$scratch/memory/hosts/$name root=$scratch/memory/hosts/$name/root

# overlay DIR shows the tree's DIR in the host and keeps every write from it.
overlay() {
  local layer=$layers/layer${1//\//-}
  mkdir -p "$layer"/{upper,work} "$root"
  mount -n -t overlay overlay -o "lowerdir=$tree$1,upperdir=$layer/upper,workdir=$layer/work,index=off" "$root$1"
}

# attach SOURCE TARGET [OPTION] mounts one of the machine's directories in the host.
attach() {
  mkdir -p "$2"
  mount --bind -o "${3:-rw}" "/.machine$1" "$2"
}

overlay /
if mountpoint -q "$tree/usr"; then overlay /usr; fi

# From here on, not even an absolute symbolic link leads to the machine's files.
mkdir -p "$root/.machine"
cd "$root"
pivot_root . .machine
cd /
# The tree may keep its programs in other places than the machine does.
hash -r

mount -t proc proc /proc
mount -t sysfs -o ro sysfs /sys
mount -t cgroup2 cgroup2 /sys/fs/cgroup
mount -t tmpfs -o mode=755 tmpfs /run
mount -t tmpfs -o mode=1777 tmpfs /tmp
mount -t tmpfs -o mode=755 tmpfs /dev
for device in null zero full random urandom tty; do
  : >"/dev/$device"
  mount --bind "/.machine/dev/$device" "/dev/$device"
done
mkdir /dev/{shm,pts}
mount -t devpts -o newinstance,ptmxmode=666,mode=620,gid=5 devpts /dev/pts
ln -s pts/ptmx /dev/ptmx
ln -s /proc/self/fd /dev/fd
ln -s fd/0 /dev/stdin
ln -s fd/1 /dev/stdout
ln -s fd/2 /dev/stderr

echo "$boot_id" >/run/boot_id
# The settings of the network are the host's own, and Podman changes them.
mount --bind /proc/sys /proc/sys
mount --bind /proc/sys/net /proc/sys/net
mount -o remount,bind,ro /proc/sys
mount --bind -o ro /run/boot_id /proc/sys/kernel/random/boot_id

# These start empty, so that the machine's own settings and state play no part.
for dir in /var /root /etc/steward /etc/systemd; do
  mkdir -p "/.machine$disk$dir"
  attach "$disk$dir" "$dir"
done
mkdir -p /var/{cache,lib,log/journal} /etc/systemd/system /run/systemd/journal
install -d -m 1777 /var/tmp /var/log/race
ln -sfn /run /var/run
# Without this flag, the journal stays in /run.
: >/run/systemd/journal/flushed

# The distribution's units would start udev, cron and the like.
for dir in {/usr,/usr/local,}/lib/systemd/{system,system-generators,system-shutdown}; do
  if [[ -d $dir ]]; then mount -t tmpfs -o mode=755 tmpfs "$dir"; fi
done
cp -r --no-preserve=mode "/.machine$scratch/base/units/." /lib/systemd/system
cp -r --no-preserve=mode "/.machine$scratch/base/settings/." /etc/systemd
if [[ -x /usr/libexec/podman/quadlet ]]; then
  ln -s /usr/libexec/podman/quadlet /lib/systemd/system-generators/podman-system-generator
  cp -r --no-preserve=mode "/.machine$scratch/base/containers" /etc
fi

attach "$scratch/shared" /shared
attach "$scratch/memory/programs" /opt/testenv ro
for dir; do attach "$dir" "$dir" ro; done
umount -l /.machine
# Units get their credentials through mount propagation, which ends at the host.
mount --make-rshared /

# A machine that comes from a container image forbids packages to start services.
rm -f /etc/{hostname,hosts,machine-id,resolv.conf} /usr/sbin/policy-rc.d
echo "$name" >/etc/hostname
echo "127.0.0.1 localhost" >/etc/hosts
# This names no server. Podman's own does not start without the file.
: >/etc/resolv.conf
echo "$machine_id" >/etc/machine-id

read -r _ || true
exec setpriv --bounding-set=-sys_boot,-sys_time,-sys_module \
  env -i container=testenv /lib/systemd/systemd --system --unit=multi-user.target
