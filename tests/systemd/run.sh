#!/usr/bin/env bash
# Boots systemd as PID 1 in private namespaces and runs checks.sh there against the Debian package.
# Usage: run.sh PACKAGE.deb, as root. Exits 77 where the machine cannot do that.
set -euo pipefail

readonly deadline_seconds=300
here=$(dirname "$(realpath "$0")")
package=$(realpath -e "${1:?usage: run.sh PACKAGE.deb}")
namespaces=(--pid --mount --net --ipc --uts --cgroup)

skip() {
    echo "skipped the systemd checks: $1"
    exit 77
}

((EUID == 0)) || skip "they need root"
[[ -x /lib/systemd/systemd ]] || skip "systemd is not installed"
unshare "${namespaces[@]}" --fork true 2>/dev/null || skip "namespaces cannot be made here"
grep -qw overlay /proc/filesystems || skip "the kernel has no overlay file system"
hierarchy=$(findmnt --types cgroup2 --first-only --noheadings --output TARGET) || skip "cgroup2 is not mounted"
cgroup=$hierarchy$(sed -n 's/^0:://p' /proc/self/cgroup)/memward-test-$$
mkdir "$cgroup" 2>/dev/null || skip "a cgroup cannot be made here"
scratch=$(mktemp -d)

clean_up() {
    # The end of PID 1 is the end of every process in its namespace, and so of its mounts.
    { kill -KILL "${init:-${machine:-}}" && wait "$machine"; } 2>/dev/null || true
    while grep -q 'populated 1' "$cgroup/cgroup.events"; do sleep 0.1; done
    find "$cgroup" -depth -type d -delete
    rm -f "$scratch/boot.log"
    rmdir "$scratch"
}
trap clean_up EXIT

(
    echo "$BASHPID" >"$cgroup/cgroup.procs"
    # Should this script be killed outright, the machine goes with it.
    exec setpriv --pdeathsig KILL unshare "${namespaces[@]}" --propagation private --kill-child \
        "$here/boot.sh" "$scratch" "$package"
) </dev/null &>"$scratch/boot.log" &
machine=$!

until init=$(pgrep --parent "$machine" --exact systemd) && [[ -S /proc/$init/root/run/systemd/private ]]; do
    if ! kill -0 "$machine" 2>/dev/null || ((SECONDS > 30)); then
        echo "systemd did not boot: $(<"$scratch/boot.log")" >&2
        exit 1
    fi
    sleep 0.1
done

timeout --foreground "$deadline_seconds" nsenter --target "$init" "${namespaces[@]}" --root --wd \
    env -i PATH=/usr/sbin:/usr/bin:/sbin:/bin HOME=/root LANG=C.UTF-8 /test/checks.sh /test/memward.deb </dev/null
