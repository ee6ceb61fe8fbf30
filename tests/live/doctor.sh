# shellcheck shell=bash

set_up() { require_tracing; }

failing() { jq -c '[.checks[] | select(.ok | not) | .name]' out; }

test_a_healthy_host() {
	start_daemon --max-disk 1M
	exits 0 tracectl doctor
	equal checks "$(awk '{ print $1, $2 }' out | xargs)" 'ok btf ok privileges ok socket ok disk ok switches ok history ok cgroups'
}

test_no_daemon() {
	exits 1 tracectl doctor --json
	equal failing "$(failing)" '["socket"]'
	has out 'systemctl start tracerd'
}

test_no_privileges() {
	start_daemon --max-disk 1M
	exits 1 as_nobody tracectl doctor --json
	equal failing "$(failing)" '["privileges","socket"]'
	has out 'usermod -aG tracerd'
}

test_no_btf() {
	exits 1 unshare --mount sh -c 'mount -t tmpfs tmpfs /sys/kernel/btf && tracectl doctor'
	has out 'FAIL  btf'
	has out 'CONFIG_DEBUG_INFO_BTF=y'
	exits 1 unshare --mount sh -c 'mount -t tmpfs tmpfs /sys/kernel/btf && tracectl record -o a.fxt'
	has err 'CONFIG_DEBUG_INFO_BTF=y'
	[ ! -e a.fxt ] || fail "an empty file was left"
}

test_too_little_disk() {
	start_daemon --max-disk 900T
	exits 1 tracectl doctor --json
	equal failing "$(failing)" '["disk"]'
	has out 'lower --max-disk'
}

test_a_shifted_boot_clock_is_refused() {
	[ -e /proc/self/timens_offsets ] || skip "needs time namespaces"
	exits 1 unshare --time --boottime 100 --fork tracerd --socket control --dir files
	has err 'time namespace'
}
