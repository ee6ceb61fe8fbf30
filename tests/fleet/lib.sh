# shellcheck shell=bash
# What the tests with several hosts share.

# shellcheck source=tests/fleet/hosts.sh
. "$TESTS_DIR/fleet/hosts.sh"

set_up() {
	require_tracing
	require_tools ssh ssh-keygen /usr/sbin/sshd ip tc sudo
	unset TRACERD_SOCKET
	trap 'remove_hosts; end_background_jobs' EXIT
	make_controller
}

add_hosts() {
	local name
	for name; do add_host "$name" && start_daemon_on "$name"; done
}

fleet() { tracectl fleet "$1" --ssh "$SSH" "${@:2}"; }
manifest() { jq -c "$2" "$1/manifest.json"; }
states() { jq -r '.hosts[] | "\(.host):\(.state)"' "$1/manifest.json" | xargs; }
spools() { find ./*/spool -type f -printf '%f\n' | cut -d . -f 1 | sort -u | wc -l; }
runs_no_tracectl() { ! on_host "$1" pgrep -x tracectl -r R,S,D >/dev/null; }
stop_daemon_on() { on_host "$1" kill "$(on_host "$1" tracectl status --json | jq .pid)"; }
