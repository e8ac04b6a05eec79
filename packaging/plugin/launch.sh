#!/bin/sh
# Finds memward for the plugin. Usage: launch.sh start|hook|mcp, where `start` is the session-start hook.
# An agent started from a desktop launcher often lacks ~/.cargo/bin on its PATH.

# Codex and Copilot CLI install this plugin too. Both repeat its folder in PLUGIN_ROOT, and Copilot CLI once more.
agent=claude-code
[ "${PLUGIN_ROOT:-none}" = "${CLAUDE_PLUGIN_ROOT:-}" ] && agent=codex
[ "${COPILOT_PLUGIN_ROOT:-none}" = "${CLAUDE_PLUGIN_ROOT:-}" ] && agent=copilot

for program in "$(command -v memward)" "${CARGO_HOME:-$HOME/.cargo}/bin/memward"; do
    # A relative PATH entry would let a project supply the program.
    case $program in /*) ;; *) continue ;; esac
    if [ -x "$program" ]; then
        case $1 in
            mcp) exec "$program" mcp ;;
            *) exec "$program" hook "$agent" ;;
        esac
    fi
done

missing="memward is not installed, so nothing is remembered. Run packaging/install.sh in a clone of the memward repository, then start a new session."
if [ "$1" = mcp ]; then
    echo "$missing" >&2
    exit 1
fi
# Reading the payload spares the agent a broken pipe.
cat >/dev/null
if [ "$1" = start ]; then
    printf '{"systemMessage":"%s"}\n' "$missing"
fi
