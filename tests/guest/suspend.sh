# shellcheck shell=bash

set_up() { in_guest || skip "changes the machine, so it runs only in the guest"; }

test_a_suspend_is_a_gap_and_not_a_wait() {
	start_daemon
	rtcwake --mode mem --seconds 8
	stop_daemon
	equal gaps "$(info files '[.gaps[] | select(.reason == "suspend" and .lost == 0) | .end_ns - .start_ns] | add > 2e9')" true
	tracectl dump files >events
	# No thread runs or waits across the gap, since one on all CPUs ends both.
	equal "events inside the gap" "$(awk '$2 == "gap" { inside = 1; next } $2 == "gap_end" { inside = 0 } inside' events)" ''
	check_schedule -v hotplug=1
	check_in_perfetto files/*
}
