#!/bin/sh
# Builds memward, installs its programs and runs `memward setup` with this script's arguments.
# They go to $CARGO_INSTALL_ROOT/bin, else $CARGO_HOME/bin, else ~/.cargo/bin.
set -eu

fail() {
    printf 'install.sh: %s\n' "$1" >&2
    exit 1
}

have() {
    command -v "$1" >/dev/null 2>&1
}

have_openssl() {
    [ -n "${OPENSSL_DIR:-}" ] || printf '#include <openssl/evp.h>\n' | "${CC:-cc}" -E - >/dev/null 2>&1
}

repository=$(CDPATH='' cd -- "$(dirname -- "$0")/.." && pwd)
cargo_home=${CARGO_HOME:-$HOME/.cargo}
root=${CARGO_INSTALL_ROOT:-$cargo_home}

system=$(uname -s)
case $system in
    Linux | Darwin) ;;
    *) fail "memward runs on Linux and macOS, not $system: on Windows, install it inside WSL" ;;
esac

# rustup does not change the PATH of the shell that installed it.
build_path=$PATH:$cargo_home/bin
needed=$(sed -n 's/^rust-version = "1\.\([0-9]*\).*/\1/p' "$repository/Cargo.toml")
version=$(PATH=$build_path cargo --version 2>/dev/null) ||
    fail "cargo is missing or does not run: install Rust 1.$needed or later from https://rustup.rs"
minor=$(echo "$version" | sed -n 's/^cargo 1\.\([0-9]*\).*/\1/p')
[ "${minor:-$needed}" -ge "$needed" ] || fail "Rust 1.$needed or later is needed, and this is $version: run 'rustup update'"

have "${CC:-cc}" ||
    fail "no C compiler: install build-essential (Debian, Ubuntu) or gcc (Fedora), or run 'xcode-select --install' (macOS)"

# SQLCipher uses CommonCrypto on macOS and OpenSSL elsewhere.
features=
if [ "$system" = Linux ] && ! have_openssl; then
    if ! have perl || ! have make; then
        fail "OpenSSL's development files are missing: install libssl-dev (Debian, Ubuntu) or openssl-devel (Fedora)"
    fi
    echo "OpenSSL's development files are missing, so it is built from source, which adds several minutes."
    features=vendored-openssl
fi

echo "Building memward. The first build takes a few minutes."
PATH=$build_path cargo install --locked --force --path "$repository" --root "$root" --features "$features" ||
    fail "the build failed: the cause is in cargo's output above"

case :$PATH: in
    *:"$root/bin":* | *:"$root/bin/":*) ;;
    *) printf 'Add %s to your PATH to run memward by name. The agent does not need that.\n' "$root/bin" ;;
esac
exec "$root/bin/memward" setup "$@"
