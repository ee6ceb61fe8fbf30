# shellcheck shell=bash disable=SC2154 # start_daemon sets $daemon
# Topology, hotplug, cgroups and the clock.

readonly CPUS=/sys/devices/system/cpu CGROUPS=/sys/fs/cgroup

set_up() { in_guest || skip "changes the machine, so it runs only in the guest"; }

set_online() {
	local cpu
	for cpu in "${@:2}"; do echo "$1" >"$CPUS/cpu$cpu/online"; done
}

test_cpus_come_and_go_and_nothing_is_lost() {
	local cpu
	for cpu in {1..11}; do set_online $((cpu < 5 || cpu == 6 || cpu == 8)) "$cpu"; done
	equal "the machine" "$(cat $CPUS/online $CPUS/possible | xargs)" '0-4,6,8 0-11'
	start_daemon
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
	set_online 0 {4..11}
	eventually status_is '.rings == 4 and .lost == 0'
	equal "mapped rings" "$(awk '/^Size:/ { size = $2 } /^VmFlags:.* sh / && !/ wr / && size == 2048' /proc/"$daemon"/smaps | wc -l)" 4
	equal "a new file's CPUs" "$(tracectl rotate >/dev/null && info "$(tracectl rotate)" '[.topology.cpus[].cpu]')" '[0,1,2,3]'
	stop_daemon

	tracectl dump files >events
	equal "switches on the new CPU" "$(between_marks | grep -c " cpu=11 prev_tid=$(fact tid) ")" "$(fact switches)"
	holds "parked threads" "$(count 'prev_state=P') > 0"
	check_schedule -v hotplug=1
	zstd -qdc files/* >all.fxt
	check_in_perfetto all.fxt
}

test_threads_follow_their_process_into_a_cgroup_that_is_gone_later() {
	local deep=$CGROUPS/test residents
	deep+=$(printf '/%s' {1..40})
	mkdir -p "$CGROUPS/test/a b" "$deep"
	start_daemon
	workload residents 5 >facts &
	residents=$!
	eventually test -s facts
	echo $residents >"$CGROUPS/test/a b/cgroup.procs"
	kill -USR1 $residents
	wait $residents
	sh -c "echo \$\$ >$deep/cgroup.procs && exec workload short-lived 3" >/dev/null
	eventually find $CGROUPS/test -depth -type d -exec rmdir {} +
	stop_daemon

	tracectl dump files >events
	equal "moved threads" "$(count " thread .* pid=$residents .* cgroup=\"/test/a b\"")" 6
	equal "a path that is too deep" "$(count " thread .*\"brief-.* cgroup=\"/\.\.\.$(printf '/%s' {9..40})\"")" 3
}

test_a_thread_that_execs_goes_on_as_the_leader() {
	record exec-from-thread
	holds "sleeps under the leader's tid" "$(count " prev_tid=$(fact pid) prev_name=\"sleep\" .* prev_state=S") >= 1"
	check_in_perfetto trace.fxt
}

test_a_step_of_the_wall_clock_gives_a_fresh_pair() {
	start_daemon
	date -s '-1 hour' >/dev/null
	tracectl rotate
	stop_daemon
	date -s '+1 hour' >/dev/null
	set -- files/*
	equal "the step in seconds" "$(tracectl dump --json "$1" |
		jq -s 'map(select(.type == "clock") | .wall_ns - .time_ns) | (last - first) / 1e10 | round * 10')" -3600
	holds "names in the order of events" "$(info "$1" .start_ns) < $(info "$2" .start_ns)"
	holds "the length" "$(info files .duration_ns) < 600 * 10 ** 9"
	check_in_perfetto "$1"
}
