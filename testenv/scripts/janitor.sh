# Usage: janitor.sh SCRATCH CGROUP
#
# Waits for standard input to close, which it does however its owner ends, and
# then removes an environment. Its mounts and links go with its last process.
scratch=$1 cgroup=$2

read -r _
for _ in {1..600}; do
  [[ -d $cgroup ]] || exec rm -rf --one-file-system "$scratch"
  echo 1 >"$cgroup/cgroup.kill"
  find "$cgroup" -depth -type d -delete || sleep 0.05
done
exit 1
