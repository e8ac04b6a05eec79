#!/usr/bin/env bash
# What an administrator and three users do with the package. Each check builds on the ones before it.
set -Eeuo pipefail

if ! grep -qz '^container=memward-test$' /proc/1/environ; then
    echo "checks.sh adds users and installs a package, so it runs only inside run.sh's namespaces" >&2
    exit 2
fi
package=$1
state=/var/lib/private/memward

fail() {
    echo "FAILED ${check:-}: $1" >&2
    journalctl --no-pager --lines 30 --grep memward --case-sensitive=no >&2 || true
    journalctl --no-pager --lines 30 --identifier memwardd >&2 || true
    exit 1
}
trap '((BASH_SUBSHELL > 0)) || fail "line $LINENO: $BASH_COMMAND"' ERR

# as USER COMMAND…, in that user's project.
as() {
    local user=$1
    shift
    setpriv --reuid "$user" --regid "$user" --init-groups env -i --chdir "/home/$user/shop" \
        HOME="/home/$user" PATH=/usr/bin:/bin XDG_RUNTIME_DIR="/run/user/$(id -u "$user")" "$@"
}

# prints PATTERN COMMAND…
prints() {
    local output
    output=$("${@:2}" 2>&1) || fail "'${*:2}' failed: $output"
    grep -qE -- "$1" <<<"$output" || fail "'${*:2}' did not print '$1': $output"
}

# refused PATTERN COMMAND…, where the pattern tells the intended refusal from any other failure.
refused() {
    local output
    if output=$("${@:2}" 2>&1); then
        fail "'${*:2}' was allowed"
    fi
    grep -qE -- "$1" <<<"$output" || fail "'${*:2}' failed without '$1': $output"
}

# status_is USER FILTER
status_is() {
    local status
    status=$(as "$1" memward status --json)
    jq -e "$2" <<<"$status" >/dev/null || fail "$1's status is not '$2': $status"
}

# hook USER SESSION EVENT [FIELDS]
hook() {
    jq -nc --arg cwd "/home/$1/shop" --arg session "$2" --arg event "$3" \
        "{cwd: \$cwd, session_id: \$session, hook_event_name: \$event, ${4:-}}" | as "$1" memward hook claude-code
}

# get USER SOCKET_OWNER TOKEN_OWNER. Root hands over the token, as a leak would.
get() {
    as "$1" curl --silent --show-error --fail --verbose --max-time 10 --unix-socket "/run/memward/$2.sock" \
        --header "Authorization: Bearer $(<"/home/$3/.memward/tokens/admin")" http://localhost/v1/status
}

daemon_of() {
    systemctl show --value --property MainPID "memward@$1.service"
}

remembers() {
    prints "$1 deploys through staging" as "$1" memward search deploys
}

add_user() {
    # The overlay shows the host's accounts, which may have the name already.
    if id "$1" >/dev/null 2>&1; then
        userdel --force "$1"
    fi
    useradd --create-home --user-group "$1"
    install -d -o "$1" -g "$1" "/home/$1/shop"
}

one_command_adds_a_person() {
    systemctl is-system-running --wait >/dev/null
    dpkg --install "$package" >/dev/null
    for user in alice bob; do
        add_user "$user"
        systemctl enable --quiet --now "memward@$user.socket"
        as "$user" memward remember "$user deploys through staging" >/dev/null
        remembers "$user"
    done
}

a_session_reaches_the_next() {
    for user in alice bob; do
        {
            hook "$user" first SessionStart 'source: "startup"'
            hook "$user" first UserPromptSubmit "prompt: \"Fix the rounding of totals in $user's invoices\""
            echo 'round(total)' | as "$user" tee totals.py
            hook "$user" first PostToolUse "tool_name: \"Write\", tool_use_id: \"call\", tool_response: {},
                tool_input: {file_path: \"/home/$user/shop/totals.py\", content: \"round(total)\"}"
            hook "$user" first Stop "last_assistant_message: \"Fixed the rounding of totals in $user's invoices.\""
        } >/dev/null
        as "$user" memward flush >/dev/null
        prints "$user's invoices" hook "$user" second SessionStart 'source: "startup"'
    done
}

each_daemon_has_a_dynamic_uid_of_its_own() {
    local uids=()
    for user in alice bob; do
        ! pgrep --uid "$user" --exact memwardd || fail "$user runs a daemon"
        [[ -z $(find "/home/$user/.memward" -path '*/data/*' -o -name database.json) ]] ||
            fail "$user's home holds a database or its key"
        uids+=("$(($(ps -o uid= -p "$(daemon_of "$user")")))")
        # The range that systemd keeps for dynamic users.
        ((uids[-1] >= 61184 && uids[-1] <= 65519)) || fail "$user's daemon has the uid ${uids[-1]}"
    done
    ((uids[0] != uids[1])) || fail "the daemons share a uid"
}

the_sandbox_holds_under_the_unit() {
    for user in alice bob; do
        status_is "$user" '.protections | .files_confined and .programs_denied and .network_denied'
    done
}

another_user_is_refused_even_with_the_token() {
    for pair in alice:bob bob:alice; do
        local owner=${pair%:*} other=${pair#*:} found
        prints '"version"' get "$owner" "$owner" "$owner"
        refused 'Permission denied' get "$other" "$owner" "$owner"
        refused 'error: 401' get "$other" "$other" "$owner"
        # With the socket's mode out of the way, the daemon's own check of the peer is what refuses.
        chmod 666 "/run/memward/$owner.sock"
        # It hangs up, which curl words in several ways, so the audit log is the witness.
        refused curl get "$other" "$owner" "$owner"
        chmod 600 "/run/memward/$owner.sock"
        prints "uid $(id -u "$other").*connected as another user" as "$owner" memward audit
        found=$(as "$other" memward search --all-projects)
        [[ $found != *"$owner"* ]] || fail "$other finds $owner's records"
    done
}

no_user_can_read_a_key() {
    for owner in alice bob; do
        local keys=("$state/$owner"/keys/*)
        [[ -s ${keys[0]} ]] || fail "$owner's daemon keeps no key in $state"
        for user in alice bob; do
            for key in "${keys[@]}"; do
                refused 'Permission denied' as "$user" cat "$key"
            done
        done
    done
}

only_root_gets_the_recovery_key() {
    refused 'root|administrator' as alice memward key recovery
    refused 'root|administrator' as alice memward key recovery --user alice
    prints '^mwr_' memward key recovery --user alice
}

enrolling_again_needs_root() {
    as alice sh -c 'rm ~/.memward/tokens/*'
    refused 'reenrol' as alice memward search deploys
    systemctl restart memward@alice.service
    refused 'reenrol' as alice memward search deploys
    refused 'root|administrator' as alice memward service reenrol alice
    memward service reenrol alice >/dev/null
    remembers alice
}

a_credential_wraps_the_key_and_opens_it_unattended() {
    local drop_in=/etc/systemd/system/memward@alice.service.d
    status_is alice '.protections.passphrase | not'
    mkdir -p /etc/memward "$drop_in"
    (umask 077 && systemd-id128 new >/etc/memward/alice.secret)
    printf '[Service]\nLoadCredential=passphrase:/etc/memward/alice.secret\n' >"$drop_in/passphrase.conf"
    systemctl daemon-reload
    # The first start wraps the key, and the second has to unwrap it.
    for _ in wrap unwrap; do
        systemctl restart memward@alice.service
        status_is alice '.protections.passphrase and (.locked | not)'
        remembers alice
    done
}

the_provider_drop_in_gives_one_daemon_the_network() {
    install -D -m 644 -t /etc/systemd/system/memward@bob.service.d /usr/share/doc/memward/examples/provider.conf
    systemctl daemon-reload
    systemctl restart memward@bob.service
    remembers bob
    [[ /proc/$(daemon_of bob)/ns/net -ef /proc/1/ns/net ]] || fail "bob's daemon is still cut off"
    [[ ! /proc/$(daemon_of alice)/ns/net -ef /proc/1/ns/net ]] || fail "alice's daemon has the network"
}

a_user_installs_and_uninstalls_a_service_of_their_own() {
    add_user carol
    systemctl start "user@$(id -u carol).service"
    as carol memward service install >/dev/null
    as carol memward remember "carol deploys through staging" >/dev/null
    remembers carol
    prints '/memward\.service$' cat "/proc/$(pgrep --uid carol --exact memwardd)/cgroup"
    as carol memward service uninstall >/dev/null
    ! pgrep --uid carol --exact memwardd || fail "carol's daemon still runs"
    [[ -z $(find /home/carol/.config/systemd -name 'memward*') ]] || fail "carol's units are still there"
    remembers carol
    as carol memward daemon stop >/dev/null
}

the_journal_holds_no_content() {
    journalctl --sync
    ! journalctl --no-pager --quiet --grep 'staging|invoices|mwr_' || fail "those lines are in the journal"
}

an_upgrade_restarts_the_running_daemons_alone() {
    local before
    before=$(daemon_of alice)
    systemctl stop --quiet memward@bob.service
    dpkg --install "$package" >/dev/null
    (($(daemon_of alice) != before && $(daemon_of alice) != 0)) || fail "alice's daemon was not restarted"
    (($(daemon_of bob) == 0)) || fail "bob's daemon was started"
    remembers alice
    remembers bob
}

removal_stops_the_daemons_and_keeps_the_memory() {
    dpkg --remove memward >/dev/null
    ! pgrep --exact memwardd || fail "a daemon still runs"
    [[ ! -e /run/memward/alice.sock ]] || fail "a socket is left, which a client would take for a service"
    dpkg --install "$package" >/dev/null
    remembers bob
    dpkg --purge memward >/dev/null
    dpkg --install "$package" >/dev/null
    refused disabled systemctl is-enabled memward@alice.socket
    systemctl enable --quiet --now memward@alice.socket
    remembers alice
}

for check in \
    one_command_adds_a_person \
    a_session_reaches_the_next \
    each_daemon_has_a_dynamic_uid_of_its_own \
    the_sandbox_holds_under_the_unit \
    another_user_is_refused_even_with_the_token \
    no_user_can_read_a_key \
    only_root_gets_the_recovery_key \
    enrolling_again_needs_root \
    a_credential_wraps_the_key_and_opens_it_unattended \
    the_provider_drop_in_gives_one_daemon_the_network \
    a_user_installs_and_uninstalls_a_service_of_their_own \
    the_journal_holds_no_content \
    an_upgrade_restarts_the_running_daemons_alone \
    removal_stops_the_daemons_and_keeps_the_memory; do
    "$check"
    echo "ok $check"
done
