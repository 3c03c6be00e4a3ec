# Runs as process 1 of fresh namespaces: furnishes them, then runs its arguments. When it ends, so does all it started.
set -eu

mount --make-rprivate /
mount -t sysfs -o ro sysfs /sys

# Root in here is root outside, and these settings belong to the whole machine.
for shared in /proc/sys/fs /proc/sys/kernel /proc/sys/vm; do
  mount --bind -o ro "$shared" "$shared"
done

# The kubelet wants to see cgroups. Nothing needs to change them.
if grep -qv '^0::' /proc/self/cgroup; then
  mount -t tmpfs tmpfs /sys/fs/cgroup
  for controllers in $(cut -d: -f2 /proc/self/cgroup | grep -v '^name='); do
    mkdir "/sys/fs/cgroup/$controllers"
    mount -t cgroup -o "$controllers" cgroup "/sys/fs/cgroup/$controllers"
    mount -o remount,bind,ro "/sys/fs/cgroup/$controllers"
  done
else
  mount -t cgroup2 cgroup2 /sys/fs/cgroup
  mount -o remount,bind,ro /sys/fs/cgroup
fi

for private in /dev/shm /run /var/lib /var/log; do
  mount -t tmpfs tmpfs "$private"
done
# A copy of /etc, so that /etc/kubernetes can be where a node has it.
cp -a /etc /run/etc
mount --bind /run/etc /etc
rm -rf /etc/resolv.conf /etc/kubernetes /etc/cni /etc/containerd
touch /etc/resolv.conf
mkdir -p /etc/kubernetes/manifests /etc/cni/net.d /etc/containerd
mount --make-rshared /

# Both ends of the only link are in here, so the default route leads nowhere.
hostname "$NODE_NAME"
ip link set lo up
ip link add name uplink type veth peer name nowhere
ip address add "$NODE_ADDRESS/24" dev uplink
ip link set uplink up
ip link set nowhere up
ip route add default dev uplink

# Not exec: process 1 must stay to reap the container shims.
"$@"
exit
