# shellcheck shell=bash
# What the tests share that run the daemon under its unit.

# shellcheck disable=SC2034 # for the tests
readonly FILES=/var/lib/tracerd CGROUPS=/sys/fs/cgroup

set_up() {
	in_guest || skip "changes the machine, so it runs only in the guest"
	unset TRACERD_SOCKET
	trap tear_down EXIT
}

tear_down() {
	journalctl -n 15 -u tracerd >&2
	dmesg | grep -A 1 'tracerd.*\(segfault\|trap\)' >&2 || true
	systemctl stop tracerd tracerd.socket tracerd-{apps,symbols}.socket
	rm -rf ${FILES:?}/{*,.summaries} /{etc,run,usr/lib}/tracerd.conf{,.d}
	end_background_jobs
}

property() { systemctl show --value -p "$1" tracerd; }
journal_has() { journalctl -b -u tracerd | grep -F -- "$1" >/dev/null; }

# ask SINCE OPTION... leaves why.json.
ask() { tracectl why --json --since "$@" >why.json; }
now() { date +@%s.%N; }

# in_cgroup PATH COMMAND... keeps to one CPU from the start, since cpu.stat adds up the time of each.
in_cgroup() (
	local self=$BASHPID
	taskset -pc 1 $self >/dev/null
	echo $self >"$CGROUPS/$1/cgroup.procs"
	exec "${@:2}"
)
