# shellcheck shell=bash disable=SC2154 # start_daemon sets $daemon
# What a trace did not see is unknown, and not taken for a sleep or a wait.

set_up() { require_tracing; }

is_asleep() { [ "$(ps -o state=,comm= -p "$1" | xargs)" = 'S sleep' ]; }

start_sleeper() {
	taskset -c 1 sleep 1h &
	sleeper=$!
	eventually is_asleep $sleeper
}

end_sleeper() {
	kill "$sleeper"
	wait "$sleeper" || true
}

# check_exit_during BEFORE AFTER ends a sleeping thread between those commands.
check_exit_during() {
	local life=${EPOCHREALTIME/./}
	start_sleeper
	$1
	end_sleeper
	life=$(((${EPOCHREALTIME/./} - life) * 1000))
	$2
	sleep 1
	stop_daemon
	validate files/*
	tracectl report --json --tid $sleeper files >why.json 2>err
	answer ".threads[0] | .sleep_ns < $life and .unknown_ns > 1e9"
}

test_a_sleeper_that_exits_during_a_restart() {
	start_daemon
	check_exit_during stop_daemon start_daemon
}

test_a_sleeper_that_exits_during_a_pause() {
	start_daemon
	check_exit_during 'tracectl pause' 'tracectl resume'
}

fill_rings() {
	local cpu
	kill -STOP "$daemon"
	for ((cpu = 0; cpu < $(nproc); cpu++)); do workload ping-pong 5000 $cpu $cpu >/dev/null; done
}

test_a_sleeper_that_exits_while_the_ring_is_full() {
	start_daemon --ring-size 64K
	check_exit_during fill_rings "kill -CONT $daemon"
}

test_a_run_that_the_kernel_did_not_report_leaves_no_wait() {
	local recorder top command
	KERNEL_SHIM=blind LD_PRELOAD=$BUILD_DIR/tests/.libs/kernel-shim.so start_daemon
	tracectl record --duration 1h -o trace.fxt >record.log 2>&1 &
	recorder=$!
	tracectl top --json --interval 1s --count 3 >frames &
	top=$!
	eventually status_is '.clients == 2'

	touch blind
	eventually test -e blinded
	# It is seen to be woken, and then never again.
	start_sleeper
	# This one is seen only to leave its CPU.
	chrt --fifo 1 workload spin 100 1 >/dev/null &
	rm blind
	wait $! $top
	kill -INT $recorder
	wait $recorder

	validate trace.fxt
	why --tid $sleeper
	answer '.wait_ns < 2e8 and .unknown_ns > 1e9'
	equal "in top" "$(jq -s "[.[].threads[] | select(.tid == $sleeper).wait_ns] | add < 2e8" frames)" true
	for command in report why; do tracectl $command trace.fxt; done >>record.log
	equal "its long waits" "$(grep -E '(over |>)[0-9.]+s\b' record.log | grep -w "$sleeper" || true)" ''
	status_is '.unreported_switches > 0'
	tracectl doctor >out || true
	has out 'This kernel did not report'
}

test_a_starved_thread_shows_before_its_wait_ends() {
	start_daemon
	taskset -pc 0 $BASHPID
	tracectl record -o trace.fxt -- sh -c 'workload stall 900 1 1 >/dev/null & sleep 0.7' 2>record.log
	why --comm victim
	answer '.partial_waits == 1 and .wait_ns > 3e8 and .culprits[0].name == "blocker"'
	has record.log 'waited over '
}
