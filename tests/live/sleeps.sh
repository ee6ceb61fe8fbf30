# shellcheck shell=bash
# Why threads sleep and who wakes them, and paths, against what is planted and against other tools.

set_up() { require_tracing; }

# For each sleeper: its main reason, and who ended its longest sleep.
sleepers() {
	tracectl report --json --comm 'z-*' trace.fxt |
		jq -r '.threads[] | select(.sleep_ns > 1e7) | "\(.name) \(.sleep_reasons | to_entries | max_by(.value).key) \(.tid)"' | sort |
		while read -r name reason tid; do
			echo "$name $reason $(tracectl path --json --tid "$tid" trace.fxt | jq -r '.threads[0].name | sub("z-.*"; "itself")')"
		done
}

check_sleepers() {
	local cpu
	for cpu in 0 1; do
		record sleeps "$(in_guest && echo 400 || echo 60)" $cpu
		diff <(sleepers) - <<-END
			z-child child grandchild
			z-flock lock workload
			z-mutex futex workload
			z-nanosleep timer itself
			z-pipe pipe workload
			z-poll-client network workload
			z-poll-eventfd pipe workload
			z-poll-inotify other workload
			z-poll-pipe pipe workload
			z-poll-server network workload
			z-poll-timeout timer itself
			z-ring network workload
			z-semaphore futex workload
			z-stopped stopped itself
			z-tcp-client network workload
			z-tcp-server network workload
			z-unix network workload
		END
		equal "a reply, a request and a held mutex" "$(count 'wakeup .*"z-poll-client".* via=reply') $(count 'wakeup .*"z-poll-server".* via=socket') \
$(count 'prev_name="z-tcp-client".* sleep=reply') $(count 'prev_name="z-tcp-server".* sleep=socket') $(count 'prev_name="z-mutex".* sleep=mutex')" '1 1 1 1 1'
		equal "the parent" "$(grep -E ' thread .* name="z-pipe"' events | grep -oE -m 1 'parent_pid=[0-9]+')" "parent_pid=$(fact pid)"
	done
}

test_each_sleep_has_its_reason_and_its_waker() {
	check_sleepers
}

test_the_same_on_a_kernel_that_needs_sched_waking_and_has_no_casts() {
	KERNEL_SHIM=linux-6.1 LD_PRELOAD=$BUILD_DIR/tests/.libs/kernel-shim.so start_daemon --continuous no
	bpftool prog show | grep -w on_waking
	check_sleepers
}

test_a_tick_during_a_send_does_not_hide_the_sender() {
	record loopback 200000 1
	holds "ticks, and wakeups by the sender" "$(count 'wakeup .* name="ticker"') > 50 && $(count 'wakeup .* name="echo".* waker_name="workload"') > 10000"
	# A real device's soft interrupt may still come between.
	holds "wakeups without a sender" "$(count 'wakeup .* name="(echo|workload)".* waker_kind=softirq via=socket') < 3"
}

test_off_cpu_time_agrees_with_offcputime() {
	local pid peer ours
	require_tools offcputime
	start_daemon
	(
		until [ -e begin ]; do sleep 0.05; done
		exec workload periodic 1 4 >facts
	) &
	pid=$!
	with_tracefs offcputime -p $pid 4 >offcputime.txt 2>offcputime.log &
	peer=$!
	eventually eval "bpftool prog show | grep -w sched_switch >/dev/null"
	sleep 0.5
	touch begin
	wait $pid $peer
	ours=$(tracectl report --json --comm workload --pid $pid | jq '.total | (.sleep_reasons.timer + .wait_ns) / 1000 | floor')
	peer=$(awk '$1 == "-" { name = $2; getline; if (name == "workload") sum += $1 } END { print sum + 0 }' offcputime.txt)
	holds "microseconds off the CPU" "$peer > 1000000 && $ours > $peer * 98 / 100 && $ours < $peer * 102 / 100"
}

# On one CPU, since Perfetto loses a waker that has exited by the time that its wakeup arrives.
test_paths_agree_with_perfetto() {
	local tid start length name ns
	start_daemon --continuous no
	# Perfetto also needs the holder's one wakeup, which a host may not report; see schedule.awk.
	for _ in 1 2 3; do
		taskset -c 0 workload held-mutex 250 0 >facts &
		tracectl record --force -o trace.fxt -- taskset -c 1 sh -c 'workload spin 200 1; workload periodic 50 50; sleep 0.3' >/dev/null 2>&1
		wait $!
		tracectl dump trace.fxt >events
		[[ $(grep -m1 -E " (wakeup .* tid|next_tid)=$! " events) != *' wakeup '* ]] || break
	done
	tracectl convert trace.fxt -o trace.pftrace >/dev/null 2>&1
	for options in '' "--stall --pid $(fact pid)"; do
		# shellcheck disable=SC2086 # they are several
		tracectl path --json $options trace.fxt >path.json
		read -r tid start length < <(jq -r '"\(.tid) \(.start_ns) \(.duration_ns)"' path.json)
		sql trace.pftrace 'include perfetto module sched.thread_executing_span' \
			"select t.tid || ' ' || sum(min(p.ts + p.dur, $start + $length) - max(p.ts, $start))
			from _thread_executing_span_critical_path((select max(utid) from thread where tid = $tid), $start, $length) p
			join thread t using (utid) group by t.tid" >theirs
		jq -r '.duration_ns as $all | .threads[] | select(.ns > $all / 50) | "\(.tid) \(.ns)"' path.json >ours
		holds "threads on the path" "$(wc -l <ours) > 0"
		while read -r name ns; do
			holds "thread $name, of $(xargs <theirs)" "($(awk -v tid="$name" '$1 == tid { ns = $2 } END { print ns ? ns : 0 }' theirs) - $ns) / ($length / 100) == 0"
		done <ours
	done
}

test_the_path_of_a_build_is_its_long_chain() {
	require_tools make
	# The short jobs go on beside the chain, and end most of make's sleeps. None ends together with a
	# link of it, since no trace could then tell which of the two let make go on.
	cat >Makefile <<-'END'
		.RECIPEPREFIX = >
		all: chain $(addprefix short-,$(shell seq 15))
		chain:
		> workload spin 500 1
		> workload spin 500 1
		> workload spin 500 1
		short-%: ; @sleep 0.22
	END
	env -u MAKEFLAGS tracectl record -o build.fxt -- make -s -j4 >facts 2>record.log
	tracectl path --json build.fxt >why.json
	answer '.follows == "command" and .name == "make" and ([.steps[].ns] | add) == .duration_ns and ([.threads[].ns] | add) == .duration_ns'
	answer '([.threads[:3][].ns] | add) > 0.9 * .duration_ns'
	equal "the chain" "$(tracectl path build.fxt | sed -n 's/.*%    spinner (\([0-9]*\)) .*/\1/p' | xargs)" "$(fact tid | xargs)"
}

test_an_old_file_has_unknown_reasons_and_still_has_paths() {
	tracectl why --json --comm pong "$TESTS_DIR/interfaces/format-1/files" >why.json 2>/dev/null
	answer '(.sleep_reasons_known | not) and .sleep_ns > 0 and .sleep_reasons.unknown == .sleep_ns'
	tracectl path --json --comm pong "$TESTS_DIR/interfaces/format-1/files" >why.json 2>/dev/null
	answer '([.steps[].ns] | add) == .duration_ns and any(.steps[]; .tid == 254 and .state == "running" and .depth == 1)'
}
