# shellcheck shell=bash
# perf.data, freshly recorded, against what perf itself prints of it.

set_up() {
	require_tracing
	require_tools perf
}

readonly SCHEDULE=(-e sched:sched_switch -e sched:sched_waking -e sched:sched_wakeup_new -e sched:sched_migrate_task)

# With no cache of build ids, which would be left in the home directory.
perf_record() { with_tracefs perf record -q --no-buildid --no-buildid-cache "$@"; }

# agrees_with_perf_script FILE
agrees_with_perf_script() {
	perf script --ns --show-lost-events -i "$1" >script.txt 2>/dev/null
	same_figures "$1" script.txt
	equal "switches in $1" "$(info "$1" '[.switches, ."import".unreadable_lines]' 2>/dev/null)" "[$(grep -cE 'sched_switch: |_WIDE OUT' script.txt),0]"
}

test_perf_sched_record_agrees_with_perf_script_and_timehist() {
	local run delay
	with_tracefs perf sched record -q -N -k monotonic -m 4M -o perf.data -- workload stall 40 3 1 >facts
	agrees_with_perf_script perf.data
	perf sched timehist -i perf.data >timehist.txt 2>/dev/null
	# Both take the waits that began with a wakeup.
	delay=$(awk -v who="[$(fact victim)]" 'index($3, who) { sum += $5 } END { printf "%.0f", sum * 1e3 }' timehist.txt)
	run=$(awk -v who="[$(fact blocker)]" 'index($3, who) { sum += $6 } END { printf "%.0f", sum * 1e3 }' timehist.txt)
	holds "the planted waits" "$delay > 110000"
	near "microseconds waited" "$(tracectl waits --json --tid "$(fact victim)" perf.data 2>/dev/null |
		jq -s 'map(select(.began_by != "preemption").wait_ns) | add / 1e3 | floor')" "$delay" $((delay / 20))
	tracectl report --json --tid "$(fact blocker)" perf.data >report.json 2>/dev/null
	near "microseconds run" "$(jq '.total.run_ns / 1e3 | floor' report.json)" "$run" $((run / 20))
	equal "the machine" "$(info perf.data '[.host, .kernel, (.topology.cpus | length)]' 2>/dev/null)" \
		"[\"$(uname -n)\",\"$(uname -r)\",$(getconf _NPROCESSORS_ONLN)]"
	near "the wall clock" "$(date -d "$(jq -r .start report.json)" +%s)" "$EPOCHSECONDS" 60
	gzip -k perf.data
	same_figures perf.data perf.data.gz
	tracectl dump - < <(cat perf.data) 2>/dev/null | cmp - <(tracectl dump perf.data 2>/dev/null)
}

test_every_layout_of_samples_is_read() {
	local options
	for options in -z -g '--call-graph dwarf,1024' '-d -W --sample-identifier -e cpu-clock'; do
		# shellcheck disable=SC2086 # several options
		perf_record -a -m 4M $options "${SCHEDULE[@]}" -o perf.data -- workload ping-pong 300 0 1 >/dev/null
		holds "switches with $options" "$(info perf.data .switches 2>/dev/null) >= 600"
		agrees_with_perf_script perf.data
	done
}

test_a_pipe_is_read() {
	local options
	for options in '' -z; do
		perf_record -a -m 4M $options "${SCHEDULE[@]}" -o - -- sh -c 'workload ping-pong 3000 0 1 >/dev/null' | tee pipe.data | tracectl info --json - >info.json 2>/dev/null
		holds switches "$(jq .switches info.json) >= 6000"
		agrees_with_perf_script pipe.data
	done
}

# Since Linux 6.16, perf pads each compressed record and gives it another type.
test_newer_compressed_records_are_read() {
	require_tools node
	perf_record -a -z "${SCHEDULE[@]}" -o - -- sleep 0.1 >older.data
	node "$TESTS_DIR/formats/align-perf-records.js" <older.data >newer.data
	holds "it has grown" "$(stat -c %s newer.data) > $(stat -c %s older.data)"
	same_figures older.data newer.data
}

test_switch_events_are_read_alone_and_not_twice() {
	perf_record -a -m 4M --switch-events -e dummy -o perf.data -- workload ping-pong 300 0 1 >facts
	perf script --ns --show-switch-events --show-task-events -i perf.data >script.txt
	same_figures perf.data script.txt
	holds "switches of the named thread" "$(tracectl report --json --comm "$(fact first)" perf.data 2>/dev/null | jq .total.switches) > 200"
	perf_record -a -m 4M --switch-events -e sched:sched_switch -o both.data -- workload ping-pong 300 0 1 >/dev/null
	agrees_with_perf_script both.data
}

worst_gap() { info "$1" '.gaps | max_by(.lost)' 2>/dev/null; }

test_lost_events_are_gaps() {
	# shellcheck disable=SC2016 # for the inner shell, whose parent is perf
	perf_record -a -m 8 -e sched:sched_switch -o perf.data -- \
		sh -c 'kill -STOP $PPID; workload ping-pong 20000 1 1; kill -CONT $PPID; sleep 0.2; workload ping-pong 5 1 1' >/dev/null 2>&1
	perf script --ns --show-lost-events -i perf.data >script.txt 2>/dev/null
	holds "losses" "$(grep -c PERF_RECORD_LOST script.txt) > 0"
	equal "the gap" "$(worst_gap perf.data)" "$(worst_gap script.txt)"
	holds "what it lost" "$(worst_gap perf.data | jq .lost) > 30000"
	holds "the count" "$(info perf.data .lost 2>/dev/null) >= $(awk '/PERF_RECORD_LOST/ { sum += $NF } END { print sum }' script.txt)"
}

# The first record that fits again is the spinner's exit, which comes before its last switch.
test_a_gap_ends_with_any_record_that_follows_the_loss() {
	taskset -pc 0 $BASHPID
	# shellcheck disable=SC2016 # for the inner shell, whose parent is perf
	perf_record -a -m 8 -e sched:sched_switch -o perf.data -- sh -c 'kill -STOP $PPID; workload ping-pong 20000 1 1
		taskset -c 1 chrt --fifo 1 sh -c "until [ -e done ]; do :; done" &
		sleep 0.1; kill -CONT $PPID; sleep 0.1; touch done; wait' >/dev/null 2>&1
	perf script --ns --show-lost-events -i perf.data >script.txt 2>/dev/null
	holds "what it lost" "$(worst_gap perf.data | jq .lost) > 30000"
	equal "the gap" "$(worst_gap perf.data)" "$(worst_gap script.txt)"
}

test_part_of_a_schedule_is_said_to_be() {
	local options
	for options in '-e sched:sched_switch' '-C 1 -e sched:sched_switch' '--switch-events --sample-cpu -e dummy'; do
		# shellcheck disable=SC2086 # several options
		perf_record $options -o perf.data -- workload ping-pong 100 1 1 >/dev/null
		exits 0 tracectl report --json perf.data
		has err 'only part of the schedule'
		equal "with $options" "$(jq -c '[.utilization, .total.wait_ns]' out)" '[null,null]'
	done
}

test_a_process_whose_threads_take_turns_is_part_of_a_schedule() {
	workload ping-pong 100000000 1 1 >/dev/null &
	perf_record -e sched:sched_switch -p $! -o perf.data -- sleep 0.1
	equal partial "$(info perf.data '."import".partial_schedule' 2>/dev/null)" true
}

test_a_cpu_whose_ring_was_overwritten_is_unknown_until_its_first_event() {
	perf_record -a --overwrite -m 8 -e sched:sched_switch -o perf.data -- taskset -c 0 sh -c 'sleep 0.01; workload ping-pong 5000 1 1' >/dev/null
	equal "gaps at the start" "$(info perf.data '.gaps[0].start_ns == .start_ns' 2>/dev/null)" true
}

test_a_refusal_names_what_is_missing() {
	perf_record -e cpu-clock -o perf.data -- workload spin 20 1 >/dev/null
	exits 1 tracectl why perf.data
	has err "has no scheduler events. Record the whole schedule with 'perf sched record'"
	perf_record --switch-events -e dummy -o perf.data -- sleep 0.01
	exits 1 tracectl why perf.data
	has err 'lack their CPU'
	perf_record -a --synth=no "${SCHEDULE[@]}" -o perf.data -- workload ping-pong 3000 0 1 >/dev/null
	exits 1 tracectl why - < <(head -c 200K perf.data)
	has err 'lacks the formats'
}

test_damage_is_survived() {
	perf_record -a -z "${SCHEDULE[@]}" -o file.data -- workload ping-pong 300 0 1 >/dev/null
	perf_record -a "${SCHEDULE[@]}" -o - -- sh -c 'workload ping-pong 300 0 1 >/dev/null' >pipe.data
	survives_damage file.data
	survives_damage pipe.data
}

test_a_recording_from_a_pid_namespace_has_the_host_s_ids() {
	require_samples
	agrees_with_perf_script "$(sample binary/perf-pipe.data)"
}
