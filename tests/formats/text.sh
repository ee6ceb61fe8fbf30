# shellcheck shell=bash
# Text that is easy to misread. Most files in cases/ spell one schedule, that of reference.txt: on
# CPU 0, hog runs from 0 to 5 ms and from 6 to 10, and web is woken at 1 ms and runs from 5 to 6.

readonly CASES=$TESTS_DIR/formats/cases REFERENCE_WAITS='web:4000:0:hog:hog hog:1000:0:web:preemption'

set_up() { require_tools jq; }

# line CPU MILLISECONDS TASK EVENT PAYLOAD, where a task is such as web-101.
line() { printf '%22s [%03d] %s %.6f: %s: %s\n' "$3" "$1" "${FLAGS-d..2.}" "${2}e-3" "$4" "$5"; }
# switch CPU MILLISECONDS PREV STATE NEXT
switch() { line "$1" "$2" "$3" sched_switch "prev_comm=${3%-*} prev_pid=${3##*-} prev_prio=120 prev_state=$4 ==> next_comm=${5%-*} next_pid=${5##*-} next_prio=120"; }
# wake EVENT CPU MILLISECONDS WAKER TASK TARGET
wake() { line "$2" "$3" "$4" "sched_$1" "comm=${5%-*} pid=${5##*-} prio=120 target_cpu=$6"; }
gaps() { info "$1" '[.gaps[] | [.cpu, .start_ns / 1e6, .end_ns / 1e6, .lost]]' 2>/dev/null; }

test_every_spelling_of_the_reference_gives_its_figures() {
	local name
	equal waits "$(waits_of "$CASES/reference.txt")" "$REFERENCE_WAITS"
	for name in ftrace-{fields-option,latency-format} function-graph-with-events \
		perf-{event-modifier,in-pid-namespace,no-comm-column,task-events-at-time-zero} \
		trace-cmd-{deadline-wakeup-prio,raw-placeholder-in-payload,raw-ts,ts-diff}; do
		same_figures "$CASES/reference.txt" "$CASES/$name.txt"
		equal "waits in $name" "$(waits_of "$CASES/$name.txt")" "$REFERENCE_WAITS"
		equal "unreadable in $name" "$(info "$CASES/$name.txt" '."import".unreadable_lines')" 0
	done
	equal "perf's own records" "$(info "$CASES/perf-switch-records.txt" .switches) $(waits_of "$CASES/perf-switch-records.txt")" \
		'4 hog:1000:0:web:preemption'
}

test_a_loss_is_a_gap_from_the_cpu_s_own_last_event() {
	local name prefix loss
	for name in perf-lost-record lost-on-one-cpu-while-other-busy; do
		equal "$name" "$(gaps "$CASES/$name.txt") $(waits_of "$CASES/$name.txt")" '[[0,100001,105001,900]] '
	done
	for prefix in '' '# ' 'mybuf: ' '[  105.001000] ' 'Dec 29 12:00:01 host kernel: ' $'\t'; do
		for loss in 'CPU:0 [LOST 900 EVENTS]' 'CPU:0 [900 EVENTS DROPPED]' 'lost 900 events on cpu 0' 'CPU:0 [LOST EVENTS]' 'CPU:0 [EVENTS DROPPED]'; do
			sed "s/^CPU:0.*/$prefix$loss/" "$CASES/lost-on-one-cpu-while-other-busy.txt" >trace.txt
			equal "$prefix$loss" "$(gaps trace.txt)" "[[0,100001,105001,$([[ $loss = *900* ]] && echo 900 || echo 0)]]"
		done
	done
	# Older kernels stamp perf's record just after the event that ends the loss.
	sed '3{h;d};4{G;s/105.001000: PERF/105.001002: PERF/}' "$CASES/perf-lost-record.txt" >late.txt
	equal "told late" "$(gaps late.txt)" '[[0,100001,105001,900]]'
	{ sed 3d "$CASES/perf-lost-record.txt" && echo 'Processed 4 events and lost 1 chunks!'; } >unplaced.txt
	exits 0 tracectl info --json unplaced.txt
	has err --show-lost-events
	equal "the count" "$(jq .lost out)" null
}

test_another_instance_s_events_do_not_shorten_a_loss() {
	{ sed '/LOST/,$d' "$CASES/lost-on-one-cpu-while-other-busy.txt" && line 0 105000.5 web-101 cpu_frequency state=1 | sed 's/^/other: /' &&
		sed -n '/LOST/,$p' "$CASES/lost-on-one-cpu-while-other-busy.txt"; } >trace.txt
	equal gaps "$(gaps trace.txt)" '[[0,100001,105001,900]]'
}

test_a_cpu_is_unknown_before_its_buffer_starts() {
	local variant
	grep -v 'buffer started' "$CASES/overwritten-cpu-starts-late.txt" >only-header.txt
	grep -v entries-in-buffer "$CASES/overwritten-cpu-starts-late.txt" >only-mark.txt
	for variant in "$CASES/overwritten-cpu-starts-late.txt" only-header.txt only-mark.txt; do
		equal "$variant" "$(gaps "$variant") $(waits_of "$variant" --comm web)" '[[1,100000,109000,0]] web:1000:1:hog:hog'
	done
}

test_lines_that_were_left_out_are_a_gap() {
	local cut
	for cut in '** 900 printk messages dropped **\n' '** 900 printk messages dropped ** ' '--\n' '# tracer: nop\n'; do
		sed "/LOST/d; s/^.* 105.001000/$cut&/" "$CASES/lost-on-one-cpu-while-other-busy.txt" >trace.txt
		equal "$cut" "$(gaps trace.txt | jq -c '.[0]') $(waits_of trace.txt)" '[0,100001,105001,0] '
	done
	sed -E 's/ +[0-9]+ \[000/ [000/' "$CASES/perf-lost-record.txt" >no-tid.txt
	equal "without the ids' column" "$(gaps no-tid.txt)" '[[0,100001,105001,900]]'
}

test_a_cpu_whose_buffer_has_filled_is_unknown_from_then() {
	local at
	for at in {1..120..2}; do switch 0 "$at" hog-200 R web-101 && switch 0 $((at + 1)) web-101 R hog-200; done >trace.txt
	{ switch 1 1000 swapper-0 R other-300 && switch 1 2000 other-300 S swapper-0; } >>trace.txt
	exits 0 tracectl report trace.txt
	has err 'end early'
	equal "while an ordinary thread holds it" "$(gaps trace.txt)" '[[0,120,2000,0]]'
	sed -i '120s/next_prio=120/next_prio=49/' trace.txt
	equal "while a real-time thread does" "$(gaps trace.txt) $(waits_of trace.txt | grep -o '[^ ]*$')" '[] web:1880000:0:hog:preemption'
	{ switch 0 0 swapper-0 R hog-200 && wake wakeup 1 1 other-300 web-101 0 && wake wakeup 1 50 other-300 web-101 0 &&
		switch 1 90 other-300 S swapper-0; } >woken-twice.txt
	equal "once a thread has run there unseen" "$(gaps woken-twice.txt)" '[[0,0,90,0]]'
}

test_a_thread_that_came_with_no_switch_holds_the_cpu_from_its_first_event() {
	local at
	for at in {1..20..2}; do switch 0 "$at" db-102 S other-300 && switch 0 $((at + 1)) other-300 S db-102; done >trace.txt
	{ wake wakeup 0 21 hog-200 web-101 0 && switch 0 61 hog-200 S web-101; } >>trace.txt
	equal waits "$(waits_of trace.txt)" web:40000:0:hog:hog
}

test_a_long_break_with_a_waiter_is_a_gap() {
	local at
	for at in {1..20..2}; do switch 0 "$at" hog-200 R web-101 && switch 0 $((at + 1)) web-101 R hog-200; done >trace.txt
	{ switch 0 5000 other-300 S db-102 && switch 0 5001 db-102 S hog-200; } >>trace.txt
	exits 0 tracectl report --json trace.txt
	has err 'do not follow'
	equal "the longest wait, and the gap" "$(jq .total.wait_max_ns out) $(gaps trace.txt)" '1000000 [[0,20,5000,0]]'
	equal "its reason, and that of a counted loss" \
		"$(info trace.txt '.gaps[0].reason' 2>/dev/null) $(info "$CASES/perf-lost-record.txt" '.gaps[0].reason' 2>/dev/null)" '"other" "ring"'
}

test_sched_waking_alone_gives_the_cpu_the_culprit_and_the_wait() {
	equal "another CPU" "$(waits_of "$CASES/waking-names-the-old-cpu.txt" --comm web)" web:8000:1:hog:other
	equal "before it has left" "$(waits_of "$CASES/waking-before-switch-out.txt" --comm web)" web:8000:0:hog:other
	# It was kept awake, and sleeps later until another wakeup.
	{ switch 0 0 swapper-0 R web-101 && wake waking 1 1 other-300 web-101 0 && switch 0 1.5 web-101 S hog-200 &&
		wake waking 1 7 other-300 web-101 0 && switch 0 9 hog-200 S web-101; } >awake.txt
	equal "kept awake" "$(waits_of awake.txt)" web:2000:0:hog:other
	# Its waker places it on CPU 1, and CPU 2 pulls it.
	{ switch 1 0 swapper-0 R hog-200 && switch 2 0 swapper-0 R late-400 && wake waking 0 1 other-300 web-101 0 &&
		line 0 1.002 other-300 sched_migrate_task 'comm=web pid=101 prio=120 orig_cpu=0 dest_cpu=1' &&
		line 2 8 late-400 sched_migrate_task 'comm=web pid=101 prio=120 orig_cpu=1 dest_cpu=2' && switch 2 9 late-400 S web-101; } >moved.txt
	equal "with migrations" "$(tracectl waits --json moved.txt 2>/dev/null | jq -c '[.ran_instead[] | .name, .ns]')" '["hog",7000000,"late",1000000]'
}

# Five threads that were placed on their waker's CPU cannot be told from 93 that it pulled later.
test_android_has_the_same_culprits_without_sched_wakeup() {
	require_samples
	zcat "$(sample binary/android.pftrace.gz)" >android.pftrace
	sql android.pftrace "select to_ftrace(id) from ftrace_event order by ts" >both.txt
	grep -v ' sched_wakeup: ' both.txt >waking.txt
	long_waits() { tracectl waits --json "$1" 2>/dev/null | jq -c 'select(.wait_ns >= 1e6 and .began_by != "preemption") | [.tid, .start_ns, .wait_ns, .culprit.tid]' | sort; }
	long_waits both.txt >expected
	holds "long waits" "$(wc -l <expected) > 2000"
	holds "those that differ" "$(long_waits waking.txt | comm -23 expected - | wc -l) <= 5"
}

test_what_grep_leaves_of_a_trace_is_part_of_a_schedule() {
	local word
	require_samples
	zcat "$(sample binary/android.pftrace.gz)" >android.pftrace
	sql android.pftrace "select to_ftrace(id) from ftrace_event order by ts" >whole.txt
	equal whole "$(info whole.txt '."import".partial_schedule')" false
	for word in HwBinder:363_2 audio.service AudioOut_D surfaceflinger '[001]' '[000]'; do
		equal "$word" "$(grep -F "$word" whole.txt | info - '."import".partial_schedule' 2>/dev/null)" true
	done
	equal "only its switches" "$(grep '\[000].* sched_switch' whole.txt | info - '."import".partial_schedule' 2>/dev/null)" true
}

test_the_thread_that_a_cpu_began_with_is_the_culprit() {
	{ wake wakeup 0 1 other-300 web-101 1 && switch 1 9 hog-200 S web-101; } >trace.txt
	equal waits "$(waits_of trace.txt)" web:8000:1:hog:other
}

# is_only_part FILE WARNING
is_only_part() {
	local name
	exits 0 tracectl report "$1"
	has err "$2"
	has out 'are unknown'
	! grep -E '% busy|waited|overloaded' out || fail "$1 has a figure for use"
	tracectl convert -f "$1" -o part.fxt >/dev/null 2>&1
	for name in "$1" part.fxt; do
		equal "$name" "$(tracectl report --json "$name" 2>/dev/null | jq -c '[.utilization, .total.wait_ns, .total.sleep_ns]') $(waits_of "$name")" '[null,null,0] '
		equal verdict "$(tracectl why --json --comm web "$name" 2>/dev/null | jq -r .verdict)" unknown
	done
}

test_part_of_a_schedule_gives_no_figure() {
	local at
	is_only_part "$CASES/perf-one-task-only.txt" 'do not follow from each other'
	{ switch 0 0 hog-200 S web-101 && wake wakeup 0 1 web-101 db-102 1 && wake wakeup 0 5 web-101 db-102 1 &&
		switch 0 6 web-101 R hog-200 && switch 0 900 hog-200 R web-101; } >one-cpu.txt
	# Two traced threads that mostly follow each other.
	for at in {1..60..3}; do
		switch 0 "$at" web-101 S db-102 && switch 0 $((at + 1)) db-102 S web-101 && { ((at % 18 != 1)) || switch 0 $((at + 2)) web-101 S swapper-0; }
	done >one-process.txt
	is_only_part one-process.txt 'do not follow from each other'
	is_only_part one-cpu.txt 'CPUs seem not to have been recorded'
	# web has run elsewhere, or its CPU would not have idled.
	{ switch 3 0 web-101 R hog-200 && switch 3 2 hog-200 S swapper-0 && switch 3 5000 swapper-0 R web-101; } >only-switches.txt
	is_only_part only-switches.txt 'CPUs seem not to have been recorded'
	exits 0 tracectl report --json "$CASES/wakeups-but-no-switches.txt"
	has err 'no sched_switch'
	equal "without switches" "$(jq -c '[.utilization, .total.wait_ns]' out)" '[null,null]'
}

# replies DELAY. Two threads on two CPUs take turns, and each wakeup comes that long after its waker has left.
replies() {
	local at cpu threads=(web-101 db-102)
	for at in {0..1900..100}; do
		cpu=$((at / 100 % 2))
		switch $cpu "$at" swapper-0 R "${threads[cpu]}" && switch $cpu $((at + 1)) "${threads[cpu]}" S swapper-0
		wake waking $cpu $((at + 1 + $1)) "${threads[cpu]}" "${threads[1 - cpu]}" $((1 - cpu))
	done
}

test_a_wakeup_that_arrives_after_its_waker_has_left_is_no_sign_of_a_filter() {
	replies 1 >trace.txt
	equal "a moment later" "$(info trace.txt '."import".partial_schedule') $(waits_of trace.txt --comm db | cut -d ' ' -f 1)" 'false db:98000:1:idle:web'
	replies 50 >trace.txt
	is_only_part trace.txt 'only some tasks'
}

test_a_wait_on_a_cpu_without_events_is_unknown() {
	{ cat "$CASES/reference.txt" && wake wakeup 0 100011 swapper-0 db-102 1 && switch 0 100015 swapper-0 R hog-200; } >trace.txt
	exits 0 tracectl report --json trace.txt
	has err 'no event from 1 CPU'
	equal "the others' waits" "$(waits_of trace.txt) $(jq -c '[.cpus[].cpu]' out)" "$REFERENCE_WAITS [0]"
}

test_a_waker_that_the_file_cannot_vouch_for_is_not_named() {
	equal "within an interrupt" "$(waits_of "$CASES/perf-waker-context-unknown.txt" --comm web)" web:4000:0:hog:hardirq
	equal "behind an instance's name" "$(waits_of "$CASES/trace-cmd-instance-name-in-thread-name.txt")" web:1000:0:ui:ui
	FLAGS='' eval 'switch 0 0 web-101 D hog-200 && wake wakeup 0 1 hog-200 web-101 0 && switch 0 5 hog-200 R web-101' >no-flags.txt
	equal "the end of a wait for a device" "$(waits_of no-flags.txt --comm web)" web:4000:0:hog:unknown
	exits 0 tracectl why no-flags.txt
	has out "lacks the kernel's flags"
	sed 's/ d\.\.2\. / .... /' "$CASES/reference.txt" >dots.txt
	exits 0 tracectl why dots.txt
	has out "lacks the kernel's flags"
	{ switch 0 0 web-101 S hog-200 && wake wakeup 0 1 hog-200 web-101 0 && wake waking 1 2 other-300 db-102 1 && switch 0 5 hog-200 R web-101; } >handed-over.txt
	equal "whose sched_waking is missing" "$(waits_of handed-over.txt --comm web)" web:4000:0:hog:unknown
}

test_a_clock_without_a_unit_is_named_and_can_be_given_one() {
	local file=$CASES/ftrace-x86-tsc-clock-3ghz.txt command
	exits 0 tracectl report "$file"
	has err 'unit is unknown'
	equal waits "$(waits_of "$file" --clock-rate 3GHz)" "$REFERENCE_WAITS"
	for command in info dump report why stalls "diff $file" 'convert -o out.fxt'; do
		# shellcheck disable=SC2086 # a command with its arguments
		exits 0 tracectl $command --clock-rate 3000MHz "$file"
		! grep 'unit is unknown' err || fail "$command ignores the rate"
	done
	exits 2 tracectl info --clock-rate 0 "$file"
	exits 0 tracectl info --clock-rate 3GHz "$CASES/reference.txt"
	has err 'is not used'
}

test_no_name_hides_an_event() {
	local name
	for name in '#hog' '=> x' 'CPU 1 is empty' 'a-1 [0] 1: 0: x' 'a-1 [0] 1.0: b:' 'x pid=1 prio=1' 'a:1 [0] S ==> b' 'CPU:0 [EVENTS' 'a: b' '(9)'; do
		# As ftrace prints it, and as perf does with a stack, unpadded and in the short style.
		sed "s/hog/$name/g" "$CASES/reference.txt" >first.txt
		sed -E "s/^ *([^ ]*)-([0-9]+) +/\\1 \\2 /; s/hog/$name/g; /^cpus/d" "$CASES/trace-cmd-deadline-wakeup-prio.txt" >second.txt
		sed "s/web/$name/g" "$CASES/reference.txt" >third.txt
		same_figures "$CASES/reference.txt" first.txt second.txt third.txt
		equal "the culprit" "$(tracectl waits --json --tid 101 second.txt 2>/dev/null | jq -r .culprit.name)" "$name"
	done
}

test_no_prefix_hides_an_event() {
	local prefix file
	for prefix in '# ' '\t' '=> ' '[  100.123456] ' '<0>[  100.123456][ T77] ' 'Dec 29 12:00:01 host kernel: ' 'trace.txt:12:' '2026-12-29T12:00:01.5Z stdout F '; do
		for file in reference ftrace-latency-format; do
			sed "s/^/$prefix/" "$CASES/$file.txt" >trace.txt
			equal "behind '$prefix'" "$(waits_of trace.txt)" "$REFERENCE_WAITS"
		done
		printf '%b%s\n' "$prefix" '      ui-77        1d..2. 5us : sched_wakeup: comm=web pid=101 prio=120 target_cpu=001' >latency.txt
		tracectl dump latency.txt 2>/dev/null >events
		has events 'waker_name="ui"'
	done
	grep --color=always -E 'sched_[a-z]+|hog' "$CASES/reference.txt" >coloured.txt
	equal "in colour" "$(waits_of coloured.txt)" "$REFERENCE_WAITS"
}

test_an_event_in_an_unknown_shape_is_counted() {
	local event='sched_switch: prev_comm=a prev_pid=1 prev_prio=120 prev_state=S ==> next_comm=b next_pid=2 next_prio=120'
	printf '%s\n' "before the header: $event" '# tracer: nop' '# cmdline : perf record -e sched:sched_switch -e sched:sched_wakeup' \
		"# $event" $'\t'"$event" "=> $event" "a-1 [000] 100.0: <new> $event" $'\t  ffffffff81 __traceiter_sched_switch+0x39' >trace.txt
	{ echo "a-1 [000] 100.0: tracing_mark_write: B|1|x$(switch 0 1 a-1 S b-2)" && cat "$CASES/reference.txt"; } >>trace.txt
	equal unreadable "$(info trace.txt '."import".unreadable_lines' 2>/dev/null)" 6
}

test_a_refusal_names_what_is_missing_and_the_command() {
	local name
	for name in perf-no-cpu-column{,-pid-read-as-cpu}; do
		exits 1 tracectl report "$CASES/$name.txt"
		has err 'no CPU column'
		has err 'perf script'
	done
	sed -E 's/ +[0-9.]+: sched/ sched/' "$CASES/perf-in-pid-namespace.txt" >no-time.txt
	exits 1 tracectl why - <no-time.txt
	has err 'no time column'
	sed -E 's/sched:[a-z_]+: //' "$CASES/perf-in-pid-namespace.txt" >no-names.txt
	exits 1 tracectl report no-names.txt
	has err "events' names"
	sed -E 's/^ +[0-9.]+ \|//' "$CASES/function-graph-with-events.txt" >graph.txt
	exits 1 tracectl report graph.txt
	has err funcgraph-abstime
	sed -E 's/(sched:[a-z_]+: ).*/\1/' "$CASES/perf-in-pid-namespace.txt" >no-fields.txt
	exits 1 tracectl report no-fields.txt
	has err 'without their fields'
	for name in {30..1}; do switch 0 "$name" a-1 R a-1; done >differences.txt
	exits 1 tracectl report differences.txt
	has err deltatime
	printf '{\n  "systemTraceEvents": "%s"\n}\n' "$(switch 0 1 a-1 S b-2)" >trace.json
	exits 1 tracectl report trace.json
	has err 'is JSON'
}

test_hitrace_s_markers_are_read() {
	local name
	for name in hitrace-api19 hitrace-space-separated; do
		tracectl convert -f "$CASES/$name.txt" -o out.pftrace >/dev/null
		equal "$name" "$(sql out.pftrace 'select name, dur from slice order by ts' \
			'select name, value from counter join counter_track t on t.id = track_id' | xargs)" 'H:draw 1000000 H:load 3000000 H:queue 42'
	done
}

test_sched_blocked_reason_tells_why_and_where_a_thread_slept() {
	local at
	for at in 0.9995 90.9; do
		{ switch 0 0 swapper-0 R web-101 && switch 0 1 web-101 D swapper-0 && FLAGS=d.h2. wake wakeup 0 91 swapper-0 web-101 0 &&
			switch 0 91.1 swapper-0 R web-101 && switch 0 92 web-101 S swapper-0 &&
			line 0 $at web-101 sched_blocked_reason 'pid=101 iowait=1 caller=wait_on_page_bit+0x10/0x40'; } | sort -k4,4 >trace.txt
		tracectl why --json --comm web trace.txt >why.json
		answer '.verdict == "blocked" and .sleep_reasons.disk == 9e7'
		exits 0 tracectl why --comm web trace.txt
		has out wait_on_page_bit
	done
}
