#!/usr/bin/env bash
# Checks the Debian package, the tarball and the system units in them, and installs nothing.
# Usage: check.sh PACKAGE.deb TARBALL
set -euo pipefail

# In tenths, as systemd-analyze counts.
readonly most_exposure=15
package=$1 tarball=$2
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

fail() {
    echo "check.sh: $1" >&2
    exit 1
}

dpkg-deb --extract "$package" "$work"
usr=$work/usr
for file in bin/memward{,d,-code} lib/systemd/system/memward@.{service,socket} \
    share/man/man1/memward{,-code,-search,-token-create}.1.gz share/man/man8/memwardd.8.gz \
    share/{bash-completion/completions/memward,fish/vendor_completions.d/memward.fish,zsh/vendor-completions/_memward} \
    share/doc/memward/{copyright,examples/{config.toml,policy.toml,provider.conf}}; do
    [[ -s $usr/$file ]] || fail "the package lacks /usr/$file"
done
if dpkg-deb --contents "$package" | grep -vE '^(-rw-r--r--|[-d]rwxr-xr-x) root/root '; then
    fail "those entries have the wrong owner or mode"
fi
[[ $(dpkg-deb --field "$package" Depends) == *libc6* ]] || fail "the package names no libraries"
[[ $("$usr/bin/memward-code" --version) == "memward-code $("$usr/bin/memward" --version | cut -d' ' -f2)" ]] ||
    fail "memward-code does not run, or is of another release"
bash -n "$usr/share/bash-completion/completions/memward"

# That page is not generated, because most of what it says is not in --help.
page=$(gzip -dc "$usr/share/man/man8/memwardd.8.gz" | sed 's/\\-/-/g')
for option in $("$usr/bin/memwardd" --help | grep -oE -- '--[a-z-]+'); do
    [[ $page == *"$option"* ]] || fail "packaging/memwardd.8 does not describe $option"
done

(cd "$(dirname "$tarball")" && sha256sum --check --quiet SHA256SUMS)
diff <(find "$usr" -type f -printf '%f\n' | sort) <(tar -tzf "$tarball" | sed '/\/$/d; s|.*/||' | sort) ||
    fail "the package and the tarball hold different files"

# The one archive stands in for all four.
version=$("$usr/bin/memward" --version | cut -d' ' -f2)
mkdir "$work/release"
for system in {aarch64,x86_64}-{darwin,linux}; do
    ln -s "$(realpath "$tarball")" "$work/release/memward-$version-$system.tar.gz"
done
"$(dirname "$0")/installers.sh" https://example.invalid/memward "$version" "$work/release"
ruby -c "$work/release/memward.rb" >/dev/null
if grep '@[A-Z]' "$work/release/memward.rb" "$work/release/Cargo.toml"; then
    fail "installers.sh has left those lines unfilled"
fi

units=$usr/lib/systemd/system
systemd-analyze security --offline=true --threshold="$most_exposure" "$units/memward@.service" | tail -n 1 ||
    fail "memward@.service is too exposed: 'systemd-analyze security --offline=true' on it says where"
# verify wants the program and the pages to exist, and exits 0 on a line that it has to ignore.
sed -i "s|=/usr/bin/|=$usr/bin/|" "$units/memward@.service"
if ! remarks=$(MANPATH=$usr/share/man systemd-analyze verify "$units"/memward@.{socket,service} 2>&1) ||
    [[ $remarks == *memward* ]]; then
    fail "systemd-analyze verify objects: $remarks"
fi
echo "The packages and their units are in order."
