#!/bin/sh
# Builds the Debian package and prints its path. Needs dpkg-dev.
# Usage: deb.sh [BINARIES [OUTPUT]]. Without a folder of built binaries it makes a release build.
# The package goes to OUTPUT, else target/dist.
set -eu
umask 022

repository=$(CDPATH='' cd -- "$(dirname -- "$0")/.." && pwd)
target=${CARGO_TARGET_DIR:-$repository/target}
binaries=${1:-$target/release}
output=${2:-$target/dist}

if ! command -v dpkg-shlibdeps >/dev/null; then
    echo "deb.sh: dpkg-shlibdeps is missing: install dpkg-dev" >&2
    exit 1
fi
[ -n "${1:-}" ] || cargo build --release --locked --manifest-path "$repository/Cargo.toml" --target-dir "$target"

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
# dpkg-shlibdeps expects the layout of a source package.
root=$work/debian/memward
mkdir -p "$root/DEBIAN" "$output"
echo 'Source: memward' >"$work/debian/control"
"$repository/packaging/stage.sh" "$binaries" "$root/usr" /usr

# In Debian's ordering it is a tilde that puts a pre-release before its release.
version=$("$binaries/memward" --version | sed 's/^memward //; s/-/~/g')
architecture=$(dpkg --print-architecture)
depends=$(cd "$work" && dpkg-shlibdeps -O "$root"/usr/bin/*)
size=$(du -sk --apparent-size "$root/usr" | cut -f1)

cat >"$root/DEBIAN/control" <<CONTROL
Package: memward
Version: $version
Architecture: $architecture
Maintainer: memward contributors <memward@localhost>
Installed-Size: $size
Depends: ${depends#shlibs:Depends=}
Recommends: ca-certificates
Section: devel
Priority: optional
Description: memory for coding agents that is safe on a shared workstation
 Hooks record what a coding agent does, a local daemon turns that into short
 records, and later sessions are given the few that matter. The store is
 encrypted, every request needs a token, and no port is open by default.
 .
 Installing starts nothing. "systemctl enable --now memward@USER.socket" gives
 a person a daemon whose key is out of reach of their own processes.
CONTROL
install -m 755 "$repository"/packaging/debian/* "$root/DEBIAN"
(cd "$root" && find usr -type f -print0 | LC_ALL=C sort -z | xargs -0 md5sum >DEBIAN/md5sums)

package=$output/memward_${version}_$architecture.deb
dpkg-deb --root-owner-group --build "$root" "$package" >/dev/null
echo "$package"
