# shellcheck shell=bash disable=SC2154 # start_daemon sets $daemon
# Loss is exact, marked, and costs only the one who caused it.

set_up() { require_tracing; }

sum_of() { sed -n "s/.* $1=\([0-9]*\).*/\1/p" | awk '{ sum += $1 } END { print sum + 0 }'; }

# Stops the daemon under load for at least so many milliseconds.
check_loss_while_stopped() {
	local recorded lost
	workload overflow 2000 1 "$daemon" "$1" >facts
	tracectl pause
	status_is ".lost >= 3500 and .lost_by_cpu == $(info files .lost_by_cpu)"
	tracectl status >out
	has out ' on CPU 1'
	eventually grep -q 'events were lost' daemon.log
	stop_daemon
	tracectl dump files >events 2>err
	has err 'events were lost'

	recorded=$(between_marks | grep ' switch  *cpu=1 ' | grep -vc synthetic=true)
	lost=$(between_marks | grep ' gap_end  *cpu=1 ' | sum_of lost_switches)
	holds "both kinds" "$recorded > 0 && $lost >= 3500"
	if in_guest; then
		equal "switches on the CPU" $((recorded + lost)) "$(fact switches)"
	else
		# The host's own threads are not ours to count on; see schedule.awk.
		holds "switches on the CPU" "$recorded + $lost >= $(fact own) && $recorded + $lost <= $(fact switches)"
	fi
	equal "loss by CPU" "$(info files '[.lost_by_cpu[].lost] | add')" "$(grep ' gap_end ' events | sum_of lost)"
	check_schedule
	zstd -qdc files/* >all.fxt
	check_in_perfetto all.fxt
	in_guest || equal "gaps in Perfetto" "$(sql all.fxt "select count(*) from slice where name = 'gap'")" "$(count ' gap ')"
}

test_with_a_tiny_ring_recorded_plus_lost_is_the_truth() {
	start_daemon --ring-size 4K --rotate-every 200ms
	check_loss_while_stopped 0
}

test_a_daemon_that_is_stopped_for_five_seconds_counts_what_it_missed() {
	start_daemon --ring-size 64K
	check_loss_while_stopped 5000
	equal "a long gap" "$(info files '[.gaps[] | select(.cpu == 1 and .reason == "ring") | .end_ns - .start_ns] | max > 3e9')" true
}

test_a_recording_stops_while_the_ring_is_full() {
	local client
	start_daemon --ring-size 4K --continuous no
	tracectl record --duration 1h --json -o trace.fxt >result 2>err &
	client=$!
	eventually status_is '.clients == 1'
	workload yield-storm 60000 1 &
	kill -STOP "$daemon"
	workload ping-pong 2000 0 0 >/dev/null
	kill -INT $client
	eventually has_handled_its_signals $client
	kill -CONT "$daemon"
	wait $client
	equal "result" "$(jq '.complete and .lost_switches >= 3000' result)" true
	has err 'larger --ring-size'
	check_in_perfetto trace.fxt
}

# has_caught_up SECONDS, since the boot. The end of one gap is not enough, since another may follow.
has_caught_up() {
	tracectl dump trace.fxt >events 2>/dev/null &&
		awk -v time="$1" '$2 == "wakeup" && $1 > time + 0.01 { found = 1 } END { exit !found }' events
}

test_a_stalled_client_gets_a_gap_and_the_files_lose_nothing() {
	local client first last
	start_daemon --ring-size 16M
	tracectl record --duration 1h --buffer-size 64K -o - >trace.fxt 2>err &
	client=$!
	eventually status_is '.clients == 1'
	kill -STOP $client
	workload ping-pong 30000 1 1 >facts
	kill -CONT $client
	eventually has_caught_up "$(cut -d' ' -f 1 /proc/uptime)"
	workload short-lived 10 >/dev/null
	kill -INT $client
	wait $client
	stop_daemon

	has err 'larger --buffer-size'
	equal reasons "$(info trace.fxt '[.gaps[].reason] | unique')" '["queue"]'
	equal "lost from the files" "$(info files .lost)" 0
	first=$(info trace.fxt .start_ns) last=$(info trace.fxt .end_ns)
	equal "recorded plus lost" "$(info trace.fxt '.events + .lost')" "$(tracectl dump files |
		grep -E ' (switch|wakeup|migrate) ' | grep -v synthetic=true | tr -d . |
		awk -v first="$first" -v last="$last" '$1 >= first && $1 < last' | wc -l)"
	tracectl dump trace.fxt >events
	holds "threads named after the gap" "$(count ' thread .*"brief-') == 10 && $(count '<unknown>') == 0"
	check_schedule
	check_in_perfetto trace.fxt
}

test_hooks_that_the_kernel_skipped_count_as_lost() {
	KERNEL_SHIM=recursion LD_PRELOAD=$BUILD_DIR/tests/.libs/kernel-shim.so start_daemon --continuous no
	tracectl record -o trace.fxt -- touch skipped
	equal loss "$(info trace.fxt '[.lost, .gaps[0].reason]')" '[7,"recursion"]'
}
