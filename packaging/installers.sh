#!/bin/sh
# Writes what Homebrew and `cargo binstall` need for a release, and its checksums, beside the release's four archives.
# Usage: installers.sh REPOSITORY_URL VERSION FOLDER
set -eu

fail() {
    printf 'installers.sh: %s\n' "$1" >&2
    exit 1
}

[ $# = 3 ] || fail "usage: installers.sh REPOSITORY_URL VERSION FOLDER"
repository=$1 version=$2 folder=$3
packaging=$(CDPATH='' cd -- "$(dirname -- "$0")" && pwd)
# Both go into Ruby and TOML as they are.
case $repository$version in
    *[!A-Za-z0-9:/._+-]*) fail "the address or the version has a character that would need quoting" ;;
esac
cd "$folder"

script="s|@REPOSITORY@|$repository|g; s|@VERSION@|$version|g"
for system in aarch64-darwin x86_64-darwin aarch64-linux x86_64-linux; do
    archive=memward-$version-$system.tar.gz
    [ -f "$archive" ] || fail "$folder lacks $archive: build it with release.sh on such a machine"
    script="$script; s|@SHA256 $system@|$(sha256sum "$archive" | cut -d' ' -f1)|"
done
sed "$script" "$packaging/homebrew/memward.rb.in" >memward.rb
sed "$script" "$packaging/binstall/Cargo.toml.in" >Cargo.toml
sha256sum memward[-_.]* Cargo.toml >SHA256SUMS
