# Usage: sshd.sh DIR TOOLS SSHD PORT ADDRESS [OPTION]..., in a new mount namespace.
#
# Runs sshd with the keys in DIR. It needs an account and a directory that only
# an installed sshd has, so it gets its own /etc/passwd and /run.
set -eu
dir=$1 tools=$2 sshd=$3 port=$4 address=$5
options=("${@:6}")

if [[ $sshd == "$tools"/* ]]; then
  # The checkout may be under /run, which is about to be hidden.
  mkdir -p "$dir/tools"
  mount -n --bind "$tools" "$dir/tools"
  sshd=$dir/tools${sshd#"$tools"}
  LD_LIBRARY_PATH=$(printf '%s:' "$dir"/tools{/usr,}/lib/*-linux-*)
  export LD_LIBRARY_PATH=${LD_LIBRARY_PATH%:}
  # Later versions are several programs.
  for part in Session Auth; do
    path=$dir/tools/usr/lib/openssh/sshd-${part,}
    if [[ -e $path ]]; then options+=(-o "Sshd${part}Path=$path"); fi
  done
fi

cat >"$dir/passwd" <<END
git:*:0:0::$dir:$(command -v git-shell)
sshd:*:65534:65534::/run/sshd:/bin/false
END
mount -n --bind "$dir/passwd" /etc/passwd
mount -n -t tmpfs -o mode=755 tmpfs /run
mkdir /run/sshd
# sshd records failed logins here.
mount -n -t tmpfs tmpfs /var/log

exec "$sshd" -D -e -f /dev/null -p "$port" -h "$dir/host_key" "${options[@]}" \
  -o "ListenAddress=$address" -o "AuthorizedKeysFile=$dir/key.pub" -o PidFile=none \
  -o StrictModes=no -o AuthenticationMethods=publickey -o DisableForwarding=yes -o MaxStartups=100
