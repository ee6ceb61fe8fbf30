# shellcheck shell=bash
# Topology, hotplug, cgroups and the clock, under the unit.

# shellcheck source=tests/guest/unit.sh
. "$TESTS_DIR/guest/unit.sh"
readonly CPUS=/sys/devices/system/cpu

set_online() {
	local cpu
	for cpu in "${@:2}"; do echo "$1" >"$CPUS/cpu$cpu/online"; done
}

test_cpus_come_and_go_and_nothing_is_lost() {
	local cpu daemon before_going
	for cpu in {1..11}; do set_online $((cpu < 5 || cpu == 6 || cpu == 8)) "$cpu"; done
	equal "the machine" "$(cat $CPUS/online $CPUS/possible | xargs)" '0-4,6,8 0-11'
	systemctl start tracerd
	daemon=$(property MainPID)
	status_is '.rings == 7'

	# With the daemon stopped, the new CPU has to do without a ring.
	kill -STOP "$daemon"
	set_online 1 11
	workload ping-pong 300 11 11 >facts
	kill -CONT "$daemon"
	eventually status_is '.rings == 8'
	set_online 1 5 7 9 10
	workload ping-pong 100 11 7 >/dev/null
	eventually status_is '.rings == 12'
	# What QEMU was asked for: 2 sockets, each a NUMA node with a cache, of 3 cores of 2 threads.
	# Some kernels number the dies within a socket, and some across the machine.
	tracectl rotate
	equal topology "$(info "$(tracectl rotate)" '.topology | [.vendor, .family, .model, .stepping], .cpus[]')" \
		"$(jq -nc --argjson die "$(cat $CPUS/cpu6/topology/die_id)" '["GenuineIntel", 6, 26, 3], (range(12) | (. / 6 | floor) as $socket | {cpu: ., socket: $socket,
			numa_node: $socket, die: ($socket * $die), core: (. % 6 / 2 | floor), thread: (. % 2), llc: ($socket * 6)})')"
	read -r before_going _ </proc/uptime
	set_online 0 {4..11}
	eventually status_is '.rings == 4 and .lost == 0'
	equal "mapped rings" "$(awk '/^Size:/ { size = $2 } /^VmFlags:.* sh / && !/ wr / && size == 2048' /proc/"$daemon"/smaps | wc -l)" 4
	equal "a new file's CPUs" "$(tracectl rotate >/dev/null && info "$(tracectl rotate)" '[.topology.cpus[].cpu]')" '[0,1,2,3]'
	tracectl snapshot --last 1h -o cut.fxt
	equal "the snapshot's CPUs" "$(info cut.fxt '.topology.cpus | length')" 12

	tracectl dump cut.fxt >events
	equal "switches on the new CPU" "$(between_marks | grep -c " cpu=11 prev_tid=$(fact tid) ")" "$(fact switches)"
	# PREEMPT_RT wakes the daemon from this thread, whose switches must not wake it in turn.
	holds "runs of irq_work/11" "$(count 'next_name="irq_work/11"') < 2000"
	holds "parked threads" "$(count 'prev_state=P') > 0"
	# An offline CPU runs no hooks, yet 5.10 moves threads off it then, and PREEMPT_RT wakes some.
	if ! grep -qw balance_push /proc/kallsyms || is_preempt_rt; then
		awk -v until="$before_going" '$1 < until' events >before
		mv before events
	fi
	check_schedule -v hotplug=1
	check_in_perfetto cut.fxt
}

test_threads_follow_their_process_into_a_cgroup_that_is_gone_later() {
	local deep=$CGROUPS/test residents
	deep+=$(printf '/%s' {1..40})
	mkdir -p "$CGROUPS/test/a b" "$deep"
	systemctl start tracerd
	workload residents 5 >facts &
	residents=$!
	eventually test -s facts
	echo $residents >"$CGROUPS/test/a b/cgroup.procs"
	kill -USR1 $residents
	wait $residents
	sh -c "echo \$\$ >$deep/cgroup.procs && exec workload short-lived 3" >/dev/null
	eventually find $CGROUPS/test -depth -type d -exec rmdir {} +
	tracectl snapshot --last 1h -o - | tracectl dump - >events
	equal "moved threads" "$(count " thread .* pid=$residents .* cgroup=\"/test/a b\"")" 6
	equal "a path that is too deep" "$(count " thread .*\"brief-.* cgroup=\"/\.\.\.$(printf '/%s' {9..40})\"")" 3
}

test_a_thread_that_execs_goes_on_as_the_leader() {
	# With no service, so through a private daemon.
	record exec-from-thread
	holds "sleeps under the leader's tid" "$(count " prev_tid=$(fact pid) prev_name=\"sleep\" .* prev_state=S") >= 1"
	check_in_perfetto trace.fxt
}

# phase NAME runs a workload, and notes the wall time around it.
phase() {
	date +@%s.%N >"$1.since"
	workload ping-pong 50 0 1 >"$1.facts"
	date +@%s.%N >"$1.until"
}

# Prints the phases that a snapshot with these options holds.
phases_in() {
	local name
	tracectl snapshot --force -o cut.fxt "$@" >/dev/null
	tracectl dump cut.fxt >events
	for name in before ahead behind; do
		[ "$(count " switch .* prev_tid=$(jq .tid $name.facts) ")" -lt 50 ] || echo $name
	done | xargs
}

step_clock() {
	date -s "$1" >/dev/null
	# The daemon looks at the clock when it is asked for its status.
	answers
}

test_snapshots_across_steps_of_the_clock() {
	local name
	systemctl start tracerd
	phase before
	step_clock '+2 days'
	phase ahead
	step_clock '-49 hours'
	phase behind

	for name in before ahead behind; do
		equal "by the clock as it was" "$(phases_in --since "$(cat $name.since)" --until "$(cat $name.until)")" $name
	done
	equal "since before" "$(phases_in --since "$(cat before.since)")" 'before ahead behind'
	equal "ten minutes ago" "$(phases_in --since -10min)" 'before ahead behind'
	equal "the last minutes" "$(phases_in --last 10min)" 'before ahead behind'
	step_clock '+1 hour'
	equal "gaps and length" "$(info cut.fxt '[.gap_count, .duration_ns < 600e9]')" '[0,true]'
	equal "the steps in hours" "$(tracectl dump --json cut.fxt | grep '"clock"' |
		jq -sc 'map(.wall_time_ns - .time_ns) | first as $first | map((. - $first) / 3600e9 | round + 0)')" '[0,48,-1]'
	check_schedule
	check_in_perfetto cut.fxt
}
