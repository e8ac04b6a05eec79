#!/usr/bin/env bash
# Runs Schemathesis on docs/openapi.json against a scratch daemon. Fails on a 5xx, on an answer that the document does
# not describe, and on a bug or a database failure in the daemon's log.
#
# Usage: [SEED=1] [EXAMPLES=100] tests/api/fuzz.sh
set -euo pipefail

version=4.32.5
here=$(cd "$(dirname "$0")" && pwd)
root=$here/../..
target=${CARGO_TARGET_DIR:-$root/target}
venv=${XDG_CACHE_HOME:-$HOME/.cache}/memward-ci/schemathesis-$version

cargo build --locked --quiet --manifest-path "$root/Cargo.toml" --bins
if [[ ! -x $venv/bin/schemathesis ]]; then
    python3 -m venv "$venv"
    "$venv/bin/pip" install --quiet "schemathesis==$version"
fi

# Not TMPDIR: a socket's path has to fit in about 100 bytes.
scratch=$(mktemp -d /tmp/mw-fuzz.XXXXXX)
state=$scratch/.memward
memward() { env -i HOME="$scratch" PATH="$scratch/bin:/usr/bin:/bin" memward "$@"; }
finish() {
    [[ -z ${forwarder:-} ]] || kill "$forwarder" || true
    memward daemon stop >/dev/null || true
    rm -rf "$scratch"
}
trap finish EXIT
mkdir "$scratch/bin" "$scratch/shop"
cp "$target/debug/memward" "$target/debug/memwardd" "$target/debug/memward-code" "$scratch/bin"
cd "$scratch/shop"

free_port() { python3 -c 'import socket; print(socket.create_server(("127.0.0.1", 0)).getsockname()[1])'; }
port=$(free_port)
memward config set listen.port "$port" >/dev/null
memward daemon start >/dev/null
kinds=(observation observation summary prompt)
for n in {1..200}; do
    printf '{"title": "Cart total %d", "narrative": "Rounded once.", "kind": "%s", "files_read": ["cart.rs"]}\n' \
        "$n" "${kinds[n % 4]}"
done | memward import - >/dev/null
for n in {1..9}; do
    echo "{\"title\": \"Spare\", \"project\": \"spare$n\"}" | memward import - >/dev/null
    memward token create "spare$n" --scope read >/dev/null 2>&1
done
token=$(memward token create fuzz --scope admin 2>/dev/null)

socket_port=$(free_port)
python3 "$here/forward.py" "$socket_port" "$state/run/daemon.sock" &
forwarder=$!

failed=0
fuzz() {
    env -i HOME="$scratch" LANG=C.UTF-8 PYTHONDONTWRITEBYTECODE=1 SCHEMATHESIS_HOOKS="$here/hooks.py" \
        "$venv/bin/schemathesis" run "$root/docs/openapi.json" \
        --url "http://127.0.0.1:$1" --header "Authorization: Bearer $2" \
        --checks not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance \
        --phases coverage,fuzzing --seed "${SEED:-1}" --max-examples "${EXAMPLES:-100}" --request-timeout 30 \
        --generation-database none --generation-with-security-parameters false --suppress-health-check all \
        --continue-on-failure "${@:3}" || failed=1
}
access='^(POST|DELETE) /v1/(tokens|key|enrolment)'
forgetting='^(DELETE /v1/(records|projects)|POST /v1/forget)'
fuzz "$port" "$token" --exclude-name-regex "$access|$forgetting"
# After the others, which need the records.
fuzz "$port" "$token" --include-name-regex "$forgetting"
fuzz "$socket_port" "$(cat "$state/tokens/admin")" --include-name-regex "$access"

if grep -Ew "bug|database failed" "$state/run/daemon.log"; then
    failed=1
fi
((failed == 0))
