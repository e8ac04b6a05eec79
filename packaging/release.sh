#!/bin/sh
# Builds a tarball to unpack over /usr/local, prints its path, and writes SHA256SUMS beside it.
# Usage: release.sh [BINARIES [OUTPUT]], as for deb.sh. Run that first to have its package in the sums too.
set -eu
umask 022

repository=$(CDPATH='' cd -- "$(dirname -- "$0")/.." && pwd)
target=${CARGO_TARGET_DIR:-$repository/target}
binaries=${1:-$target/release}
output=${2:-$target/dist}

[ -n "${1:-}" ] || cargo build --release --locked --manifest-path "$repository/Cargo.toml" --target-dir "$target"

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
version=$("$binaries/memward" --version)
# A Mac calls it arm64, and Linux aarch64.
name=memward-${version#memward }-$(uname -m | sed s/arm64/aarch64/)-$(uname -s | tr '[:upper:]' '[:lower:]')
"$repository/packaging/stage.sh" "$binaries" "$work/$name" /usr/local

mkdir -p "$output"
# Unpacked by root, the files would otherwise belong to whoever has the builder's uid there.
if [ "$(uname -s)" = Darwin ]; then
    COPYFILE_DISABLE=1 tar -czf "$output/$name.tar.gz" --uid 0 --gid 0 --numeric-owner -C "$work" "$name"
else
    tar -czf "$output/$name.tar.gz" --owner=0 --group=0 --numeric-owner -C "$work" "$name"
fi
if command -v sha256sum >/dev/null; then
    (cd "$output" && sha256sum memward[-_]* >SHA256SUMS)
else
    (cd "$output" && shasum -a 256 memward[-_]* >SHA256SUMS)
fi
echo "$output/$name.tar.gz"
