#!/usr/bin/env bash
# PID 1 of run.sh's namespaces: makes a root whose every change stays in memory, then becomes systemd.
set -euo pipefail
umask 022

if (($$ != 1)); then
    echo "boot.sh is for run.sh to start" >&2
    exit 2
fi
scratch=$1 package=$2
root=$scratch/root

mount -t tmpfs tmpfs "$scratch"
mkdir "$root"
mount -t tmpfs -o mode=755 tmpfs "$root"
mkdir "$root"/{dev,home,proc,root,run,sys,test,tmp}
chmod 1777 "$root/tmp"
for folder in /bin /etc /lib /lib64 /sbin /usr /var; do
    if [[ -L $folder ]]; then
        cp -P "$folder" "$root$folder"
    elif [[ -d $folder ]]; then
        layer=$scratch/layers$folder
        mkdir -p "$root$folder" "$layer"/{upper,work}
        mount -t overlay -o "lowerdir=$folder,upperdir=$layer/upper,workdir=$layer/work" overlay "$root$folder"
    fi
done
cp "$(dirname "$0")/checks.sh" "$root/test"
cp "$package" "$root/test/memward.deb"

# systemd sets kernel parameters that no namespace covers, so it gets them read-only.
mount -t proc proc "$root/proc"
mount --bind -o ro "$root/proc/sys" "$root/proc/sys"
mount -t sysfs -o ro sysfs "$root/sys"
mount -t cgroup2 cgroup2 "$root/sys/fs/cgroup"
mount -t tmpfs -o mode=755 tmpfs "$root/run"
mount -t tmpfs -o mode=755 tmpfs "$root/dev"
cp -a /dev/{full,null,random,tty,urandom,zero} "$root/dev"
mkdir "$root"/dev/{pts,shm}
mount -t devpts -o newinstance,ptmxmode=666 devpts "$root/dev/pts"
ln -s pts/ptmx "$root/dev/ptmx"

cd "$root"
mkdir host
pivot_root . host
umount --lazy /host
rmdir /host
mount --make-rshared /

# Nothing that the host has enabled starts here, and the host's own memward plays no part.
rm -rf /etc/systemd/{system,user}/* /{etc,lib,usr/lib}/systemd/{system,user}-generators \
    /{lib,usr/lib}/systemd/{system,user}/*.wants /etc/memward /var/lib/{,private/}memward /var/log/journal
# Container images forbid packages to touch services, and have dpkg leave out the manual.
rm -f /usr/sbin/policy-rc.d /etc/dpkg/dpkg.cfg.d/*
systemd-id128 new >/etc/machine-id
cat >/etc/systemd/system/test.target <<'UNIT'
[Unit]
Wants=basic.target systemd-journald.service dbus.socket
UNIT

# What these capabilities govern is shared with the host.
exec env -i container=memward-test \
    setpriv --bounding-set -audit_control,-audit_read,-sys_module,-sys_rawio,-sys_time,-syslog \
    /lib/systemd/systemd --unit=test.target
