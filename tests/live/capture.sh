# shellcheck shell=bash disable=SC2154 # start_daemon sets $daemon
# Switches, wakeups and migrations, checked against the kernel's own accounts.

set_up() { require_tracing; }

test_switches_equal_getrusage() {
	local partner_cpu
	for partner_cpu in 0 1; do
		record ping-pong 3000 0 "$partner_cpu"
		holds "the workload switched" "$(fact switches) > 0"
		equal switches "$(between_marks | grep -c " switch .* prev_tid=$(fact tid) ")" "$(fact switches)"
		equal loss "$(info trace.fxt .lost)" 0
		check_schedule
	done
}

# Both print CPU, tid, priority and state for each switch-out of a thread named st-*.
ftrace_switch_outs() {
	sed -nE 's/.*\[0*([0-9]+)\].* prev_comm=st-[a-z]+ prev_pid=([0-9]+) prev_prio=([0-9]+) prev_state=([^ ]+) .*/\1 \2 \3 \4/p' ftrace
}

our_switch_outs() {
	sed -nE 's/.* switch +cpu=([0-9]+) prev_tid=([0-9]+) prev_name="st-[a-z]+" prev_prio=([0-9]+) prev_state=([^ ]+) .*/\1 \2 \3 \4/p' events
}

record_states_beside_ftrace() {
	local state
	mkdir tracefs
	# shellcheck disable=SC2016 # for the inner shell
	unshare --mount sh -ec '
		mount -t tracefs tracefs tracefs
		instance=tracefs/instances/tracerd-test-$$
		mkdir $instance
		trap "rmdir $instance" EXIT
		echo 8192 >$instance/buffer_size_kb
		echo "prev_comm ~ \"st-*\"" >$instance/events/sched/sched_switch/filter
		echo 1 >$instance/events/sched/sched_switch/enable
		tracectl record -o trace.fxt -- workload states 1
		cat $instance/trace >ftrace'
	tracectl dump trace.fxt >events
	diff <(ftrace_switch_outs) <(our_switch_outs)
	for state in R+ S D T t Z X; do
		our_switch_outs | grep -c " $state\$" >/dev/null || fail "no switch in state $state"
	done
	holds "switches at nice 3" "$(count 'prev_name="st-main" prev_prio=123 ') > 0"
	check_schedule
}

test_states_and_priorities_equal_ftrace() {
	record_states_beside_ftrace
}

start_shimmed_daemon() {
	KERNEL_SHIM=$1 LD_PRELOAD=$BUILD_DIR/tests/.libs/kernel-shim.so start_daemon --continuous no
}

test_states_without_the_prev_state_argument() {
	start_shimmed_daemon no-prev-state
	record_states_beside_ftrace
}

test_run_time_in_perfetto_matches_schedstat() {
	local stolen traced blind expected
	stolen=$(steal_ns)
	record spin 2000 1
	# The kernel leaves out what a hypervisor took; a trace cannot see that.
	stolen=$(($(steal_ns) - stolen)) expected=$(fact run_ns)
	traced=$(sql trace.fxt "select sum(dur) from sched join thread using (utid) where tid = $(fact tid)")
	# Nor can it see past a switch that the kernel did not report; see schedule.awk.
	blind=$(sql trace.fxt "select coalesce(sum(dur), 0) from sched join thread using (utid)
		where cpu = 1 and end_state = 'T' and tid != $(fact tid)")
	holds "run time" "$traced + $blind > $expected * 98 / 100 && $traced < $expected * 102 / 100 + $stolen"
	check_in_perfetto trace.fxt
}

test_a_timer_is_the_waker_and_not_the_thread_it_interrupts() {
	local kind=hardirq at_its_death=1
	# There, an ordinary thread's timer expires in a soft interrupt, and even spinlocks sleep.
	! is_preempt_rt || kind=softirq at_its_death=5
	record timer-sleeps 300 1
	holds "wakeups by interrupt" "$(count " wakeup .* tid=$(fact tid) .* waker_kind=$kind via=timer") >= 200"
	holds "wakeups by the hog, which has one reason: its death" "$(count " wakeup .* name=\"sleeper\" .* waker_name=\"hog\"") <= $at_its_death"
}

test_a_remote_wakeup_names_the_true_waker_and_target() {
	local wakeups
	record ping-pong 1000 0 1
	between_marks | grep " wakeup .* tid=$(fact partner) " >events.marked || true
	mv events.marked events
	wakeups=$(count " wakeup +cpu=1 .* waker_kind=thread waker_tid=$(fact tid) ")
	holds "wakeups of the partner" "$wakeups > 0"
	# Its first move to that CPU ends with a wakeup by the kernel.
	holds "wakeups by anybody else" "$(count .) - $wakeups <= 2"
}

test_a_soft_interrupt_is_the_waker() {
	record datagrams 200
	holds "timeouts" "$(count " wakeup .* tid=$(fact tid) .* waker_kind=softirq( via=timer)?$") >= 5"
	holds "datagrams, which are the sender's" "$(count " wakeup .* tid=$(fact tid) .* waker_tid=$(fact sender) .* via=socket") >= 100"
}

test_interrupts_are_tracked_where_the_context_cannot_be_read() {
	start_shimmed_daemon no-per-cpu
	record timer-sleeps 100 1
	holds "wakeups by interrupt" "$(count " wakeup .* tid=$(fact tid) .* waker_kind=hardirq") >= 80"
	holds "wakeups by the hog" "$(count " wakeup .* name=\"sleeper\" .* waker_name=\"hog\"") <= 1"
}

test_a_queued_thread_takes_its_wait_along() {
	record move-waiter 0 1
	grep -E " (prev_|next_)?tid=$(fact tid) " events | grep -B1 -A1 ' migrate .*cpu=1 from_cpu=0 ' |
		tail -n 3 >around
	has around " prev_tid=$(fact tid) prev_name=\"waiter\" prev_prio=120 prev_state=R"
	tail -n 1 around | grep -E " switch +cpu=1 .* next_tid=$(fact tid) "
	check_schedule
}

test_a_thread_that_never_switches_is_running_from_the_start() {
	workload spin 30000 1 >/dev/null &
	eventually grep -qx spinner /proc/$!/comm
	taskset -c 0 tracectl record --duration 200ms -o trace.fxt
	tracectl dump trace.fxt | grep ' synthetic=true$' | grep -F "$(tracectl dump trace.fxt | sed -n '1s/ .*//p')" >opening
	# It is on its CPU, or else waiting for it.
	grep -E "cpu=1 (.* next_)?tid=$! " opening
}

test_the_daemon_is_not_woken_for_each_event() {
	start_daemon
	record ping-pong 30000 1 1
	holds "wakeups of the daemon" "$(count " wakeup .* tid=$daemon ") * 100 < $(fact switches)"
}
