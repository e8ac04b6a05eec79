#!/bin/sh
# Lays out what the Debian package and the tarball both hold.
# Usage: stage.sh BINARIES ROOT PREFIX, which fills ROOT with files that are meant to be installed under PREFIX.
set -eu
umask 022

binaries=$1 root=$2 prefix=$3
packaging=$(CDPATH='' cd -- "$(dirname -- "$0")" && pwd)
manifest=$packaging/../Cargo.toml
generated=$(mktemp -d)
trap 'rm -rf "$generated"' EXIT

# The install of macOS has no -D.
put() {
    mode=$1 folder=$root/$2
    shift 2
    mkdir -p "$folder"
    install -m "$mode" "$@" "$folder"
}

put 755 bin "$binaries/memward" "$binaries/memwardd" "$binaries/memward-code"

if [ "$(uname -s)" = Linux ]; then
    sed "s|=/usr/bin/|=$prefix/bin/|" "$packaging/systemd/memward@.service" >"$generated/memward@.service"
    put 644 lib/systemd/system "$packaging/systemd/memward@.socket" "$generated/memward@.service"
fi

cargo run --quiet --locked --manifest-path "$manifest" --example manual -- "$generated"
sed "s|/usr/share/|$prefix/share/|" "$packaging/memwardd.8" >"$generated/memwardd.8"
cp "$packaging/memward-code.1" "$generated"
gzip -9n "$generated"/*.[18]
put 644 share/man/man1 "$generated"/*.1.gz
put 644 share/man/man8 "$generated"/*.8.gz

mv "$generated/memward.bash" "$generated/memward"
put 644 share/bash-completion/completions "$generated/memward"
put 644 share/fish/vendor_completions.d "$generated/memward.fish"
# Debian's zsh searches site-functions under /usr/local alone.
case $prefix in
    /usr) put 644 share/zsh/vendor-completions "$generated/_memward" ;;
    *) put 644 share/zsh/site-functions "$generated/_memward" ;;
esac

crates=$(cargo tree --quiet --locked --manifest-path "$manifest" --package memward \
    --edges normal,no-proc-macro --prefix none --format '{p}: {l}')
{
    cat "$packaging/../LICENSE"
    printf '\nThe programs include SQLCipher (BSD-3-Clause) and these crates:\n\n'
    echo "$crates" | sed '/^memward/d; s/ (\*)$//' | LC_ALL=C sort -u
} >"$generated/copyright"
put 644 share/doc/memward "$generated/copyright"
put 644 share/doc/memward/examples "$packaging/config.toml" "$packaging/policy.toml" "$packaging/systemd/provider.conf"
