# shellcheck shell=bash
# Reading other programs' traces. The counts are those that grep finds in the samples.

# counted FILE prints its switches, wakeups, migrations, spans and counter values.
counted() {
	validate "$(sample "$1")"
	tracectl dump "$(sample "$1")" >events
	info "$(sample "$1")" '.switches, .wakeups // 0, .migrations // 0' | xargs printf '%s '
	echo "$(count '^[0-9.]+ span ') $(count '^[0-9.]+ counter ')"
}

states() { grep -v synthetic=true events | grep -o 'prev_state=[^ ]*' | cut -d= -f2 | sort | uniq -c | xargs; }

test_every_sample_gives_its_counts() {
	require_samples
	equal android-2013 "$(counted ftrace/android-2013.txt)" '10 6 0 9 0'
	equal legacy "$(counted ftrace/catapult-android-legacy.txt.gz)" '11074 6827 0 5984 1611'
	equal "its states" "$(states)" '1238 D 4323 R 5513 S'
	equal atrace-z "$(counted ftrace/catapult-atrace-z.ctrace)" '0 0 0 463 88'
	equal surfaceflinger "$(counted ftrace/trappy-surfaceflinger.txt)" '715 421 0 70 18'
	equal "its states" "$(states)" '36 D 244 R 52 R+ 380 S 3 X'
	equal html "$(counted ftrace/trappy-systrace.html)" '4 4 0 0 0'
	equal raw "$(counted ftrace/lisa-trace-cmd-raw.txt)" '1856 1068 0 0 0'
	equal "its states" "$(states)" '137 D 438 R 335 R+ 929 S 17 X'
	equal report "$(counted ftrace/lisa-trace-cmd-report.txt)" '399 0 28 0 0'
	equal schedviz "$(counted schedviz/ebpf_trace.tar.gz)" '975 16 0 0 0'
	equal "raw pages" "$(counted schedviz/ftrace_test.tar.gz | cut -d' ' -f1)" 15056
	equal "version 6" "$(counted binary/lisa-v6.dat.gz)" '399 0 28 0 0'
	equal "version 7" "$(counted binary/trappy-v7.dat | cut -d' ' -f1)" 23
	equal "perf's pipe" "$(counted binary/perf-pipe.data)" '297 0 0 0 0'
	equal Perfetto "$(counted binary/android.pftrace.gz)" "24698 $((15470 + 39)) 0 0 0"
	equal "C program" "$(counted fxt/richiesams-trace.fxt)" '0 0 0 17296 0'
	equal "OCaml program" "$(counted fxt/magic-trace-ocaml-hello-world.fxt.gz)" '0 0 0 34690 0'
}

# Perfetto knows nothing of a CPU before its first switch or after its last, so the threads that
# ran then are left out. It reads times as floating point, so it is a few nanoseconds off.
test_run_times_agree_with_perfetto() {
	require_samples
	local name
	for name in catapult-android-legacy.txt.gz trappy-surfaceflinger.txt; do
		zcat -f "$(sample "ftrace/$name")" >trace.txt
		tracectl dump trace.txt | grep synthetic=true | grep -o '_tid=[0-9]*' | cut -d= -f2 | sort -u >edges
		sql trace.txt "select tid, (sum(dur) + 500) / 1000 from sched join thread using (utid)
			where tid not in (0, $(paste -sd, edges)) group by tid having sum(dur) > 0" | sort >expected
		tracectl report --json --limit all trace.txt | jq -r '.threads[] | [.tid, .run_ns / 1000] | @tsv' | sort >actual
		holds "threads compared" "$(wc -l <expected) > 20"
		equal "run times in $name that differ" "$(comm -23 expected actual)" ''
	done
}

test_files_as_people_save_them_read_the_same() {
	require_samples
	local clean variant
	clean=$(sample ftrace/trappy-surfaceflinger.txt)
	sed 's/$/\r/' "$clean" >crlf
	tr '\n' '\r' <"$clean" >cr
	{ printf '\xef\xbb\xbf' && cat "$clean"; } >marked
	iconv -t UTF-16 crlf >wide
	sed G "$clean" >spaced
	{ printf '$ adb shell atrace sched\ncapturing trace... done\n' && cat "$clean"; } >chatter
	{ cat "$clean" && grep -m 1 sched_switch "$clean" | head -c 110; } >cut-off
	gzip -c "$clean" >gzipped
	zstd -qo zstandard "$clean"
	all_but_end() { tracectl dump "$1" | head -n -1; }
	all_but_end "$clean" >expected
	for variant in crlf cr marked wide spaced chatter cut-off gzipped zstandard; do
		all_but_end $variant | cmp - expected || fail "$variant differs"
		all_but_end - <$variant | cmp - expected || fail "$variant differs on standard input"
	done
}

test_unreadable_lines_are_counted_and_the_first_is_shown() {
	cat >trace.txt <<-'END'
		# tracer: nop
		a-1 [000] 5.000001: sched_switch: prev_comm=a prev_pid=1 prev_prio=120 prev_state=S ==> next_comm=b next_pid=2 next_prio=120
		b-2 [000] 5.000002: sched_switch: scrambled
		CPU:0 [LOST 9 EVENTS]
		noise
		b-2 [000] 5.000003: sched_switch: prev_comm=b prev_pid=2 prev_prio=120 prev_state=S ==> next_comm=a next_pid=1 next_prio=120
	END
	exits 0 tracectl info --json trace.txt
	equal counts "$(jq -c '[."import".unreadable_lines, .switches, .lost, .wakeups]' out)" '[2,2,9,null]'
	has err 'line 3'
	has err scrambled
}

test_formats_that_are_not_read_are_named() {
	require_tools xz
	{ printf 2ELIFREP && head -c 200 /dev/zero; } >first
	exits 1 tracectl report first
	has err 'perf script'
	two_switches | xz >second
	exits 1 tracectl report second
	has err 'xz -dc'
	tar -cf third first
	exits 1 tracectl why - <third
	has err 'neither ebpf_trace nor traces'
}

test_fresh_perf_script_output_is_read() {
	require_tracing
	require_tools perf
	with_tracefs perf record -q -e sched:sched_switch -e sched:sched_wakeup -- sh -c 'for i in 1 2 3 4 5; do sleep 0.01; done'
	perf script >trace.txt
	validate trace.txt
	holds switches "$(grep -c sched_switch: trace.txt) >= 5"
	equal counts "$(info trace.txt '[.switches, ."import".unreadable_lines]')" "[$(grep -c sched_switch: trace.txt),0]"
}

test_fresh_tracefs_output_is_read() {
	require_tracing
	# shellcheck disable=SC2016 # for the inner shell
	with_tracefs sh -ec '
		instance=/sys/kernel/tracing/instances/tracerd-test-$$
		mkdir $instance
		trap "rmdir $instance" EXIT
		echo $$ >$instance/set_event_pid
		echo sched:sched_switch sched:sched_waking sched:sched_wakeup >$instance/set_event
		echo "B|$$|naps" >$instance/trace_marker
		for i in 1 2 3 4 5; do sleep 0.01; done
		echo "E|$$" >$instance/trace_marker
		echo 0 >$instance/tracing_on
		cat $instance/trace >trace.txt'
	validate trace.txt
	equal counts "$(info trace.txt '[.switches, .wakeups, ."import".unreadable_lines]')" \
		"[$(grep -c sched_switch: trace.txt),$(grep -c sched_wakeup: trace.txt),0]"
	equal "the span" "$(tracectl report --json trace.txt | jq -c '.spans[] | [.name, .count]')" '["naps",1]'
}

# switch CPU SECONDS PREV NEXT
switch() { echo "t$3-$3 [00$1] $2: sched_switch: t$3:$3 [120] R ==> t$4:$4 [120]"; }

test_the_time_of_a_loss_is_blamed_on_nobody() {
	{ switch 0 10.0 2 1 && switch 0 11.0 1 2 && echo 'CPU:0 [LOST 900 EVENTS]' && switch 0 15.0 2 1; } >trace.txt
	validate trace.txt
	exits 0 tracectl report --json trace.txt
	equal "all run time, and the gap" "$(jq -c '[.total.run_ns, .gap_ns]' out)" '[1000000000,4000000000]'
	has err 'tells of lost events'
}

test_what_cannot_be_exact_is_said() {
	{ switch 0 10.0 2 1 && switch 0 13.0 1 2 && switch 0 11.0 2 1; } >late.txt
	validate late.txt
	exits 0 tracectl report late.txt
	has err 'later time: 1, by up to 2s'
	{ echo '# entries-in-buffer/entries-written: 1/901   #P:2' && switch 0 10.0 2 1; } >overwritten.txt
	exits 0 tracectl report overwritten.txt
	has err 'oldest events (900)'
	equal overwritten "$(info overwritten.txt '."import".overwritten')" 900
	{ switch 0 10.0 2 1 && echo 'CPU:0 [LOST EVENTS]' && switch 0 11.0 1 2; } >uncounted.txt
	equal "a loss without a count" "$(info uncounted.txt .lost)" null
	exits 1 tracectl report late.txt overwritten.txt
	has err 'cannot be joined'
	echo 'a-5 [000] 1.0: tracing_mark_write: B|5|alone' >markers.txt
	exits 0 tracectl report markers.txt
	has out 'waits are unknown'
	exits 1 tracectl convert markers.txt -o empty.tar.gz
	[ ! -e empty.tar.gz ]
}

test_markers_belong_to_the_process_that_they_name() {
	printf '%s\n' '# tracer: nop' 'a-5 [000] 1.000000: tracing_mark_write: S|7|job|3' 'b-9 [000] 1.500000: tracing_mark_write: F|7|job|3' \
		'a-5 [000] 2.000000: tracing_mark_write: C|7|big|1500000000000000001' >trace.txt
	tracectl convert trace.txt -o out.pftrace
	equal "the span" "$(sql out.pftrace "select dur from slice where name = 'job'")" 500000000
	tracectl convert trace.txt -o out.txt
	has out.txt 'C|7|big|1500000000000000001'
}

# An archive's lines are in no order, and these are more than are sorted in memory.
test_a_large_archive_comes_back_whole() {
	awk 'BEGIN { for (i = 0; i < 900000; i++)
		printf "a-1 [000] 1.%06d: sched_switch: a:%d [120] R ==> a:%d [120]\n", i, 1 + i % 2, 2 - i % 2 }' |
		tracectl convert - -o out.tar.gz
	exits 0 tracectl report --json out.tar.gz
	equal "run times" "$(jq -c '[.threads[].run_ns / 1e6 | round]' out)" '[450,450]'
	equal "the longest wait" "$(jq '.total.wait_max_ns <= 1001' out)" true
}

test_every_shape_of_line_is_read() {
	local full='prev_comm=a b-c:d prev_pid=7 prev_prio=120 prev_state=D|W ==> next_comm=e next_pid=8 next_prio=100'
	local compact='a b-c:d:7 [120] D ==> e:8 [100]' line
	for line in \
		"a b-c:d-7 [003] 5.250000: sched_switch: $full" \
		"<...>-7 (-------) [003] d..2. 5.250000: sched_switch: $full" \
		"<7>-7 (    7) [003] dn..1.. 5.250000000: sched_switch: $full" \
		"a b-c:d-7     3d..3. 5.250000: sched_switch: $compact" \
		"a b-c:d     7 [003] 5.250000: sched:sched_switch: $compact" \
		"a b-c:d   7/7 [003] 5.250000: sched:sched_switch: $full"; do
		tracectl dump - <<<"$line" >events
		has events '5.250000000 switch   cpu=3 prev_tid=7 prev_name="a b-c:d" prev_prio=120 prev_state=D next_tid=8 next_name="e" next_prio=100'
	done
}

test_the_older_html_wrapper_is_read() {
	require_samples
	zcat "$(sample ftrace/catapult-android-legacy.txt.gz)" >bare.txt
	{ printf '<!DOCTYPE HTML>\n<script>\n  var linuxPerfData = "\\\n' && sed 's/$/\\n\\/' bare.txt && printf '";\n</script>\n'; } >old.html
	cmp <(tracectl dump bare.txt) <(tracectl dump old.html)
}

test_every_atrace_marker_means_what_it_does_to_perfetto() {
	local marker n=0 query="select ts, dur, name from slice order by ts"
	echo '# tracer: nop' >trace.txt
	for marker in 'B|5|span' 'E|5' 'B|5|bare end' E 'S|5|async|1' 'F|5|async|1' 'I|5|instant' 'N|5|track|on a track' \
		'G|5|track|long|2' 'H|5|track|2'; do
		echo "a-5 (    5) [000] ...1 $((++n)).000000: tracing_mark_write: $marker"
	done >>trace.txt
	validate trace.txt
	tracectl convert trace.txt -o out.pftrace
	sql trace.txt "$query" >expected
	equal slices "$(wc -l <expected)" 6
	sql out.pftrace "$query" | diff expected -
}

two_switches() {
	echo 'a-1 [000] 1.000000: sched_switch: a:1 [120] R ==> b:2 [120]'
	echo 'b-2 [000] 2.000000: sched_switch: b:2 [120] R ==> a:1 [120]'
}

test_a_marker_of_any_length_fits_in_fxt() {
	local form long
	long=$(printf 'x%.0s' {1..33000})
	for form in %s 'B|1|%s' 'C|1|%s|5' 'N|1|%s|on a track'; do
		echo "a-1 [000] 1.000000: tracing_mark_write: ${form/\%s/$long}"
	done >trace.txt
	tracectl convert trace.txt -o out.fxt
	equal "events" "$(info out.fxt .app_events)" 4
}

test_zstd_may_begin_with_a_frame_to_skip() {
	two_switches | pzstd -q >trace.zst
	equal magic "$(od -An -tx1 -N4 trace.zst)" ' 50 2a 4d 18'
	equal switches "$(info trace.zst .switches)" 2
}

test_a_cut_off_trace_is_still_incomplete_once_converted() {
	two_switches | tracectl convert - -o whole.fxt
	head -c -8 whole.fxt >part.fxt
	exits 0 tracectl convert part.fxt -o again.fxt
	has err 'is cut off'
	equal "whole, and not" "$(info whole.fxt .complete) $(info again.fxt .complete)" 'true false'
}

test_an_archive_is_compressed_as_its_name_says() {
	two_switches >trace.txt
	tracectl convert trace.txt -o out.tar
	tracectl convert trace.txt -o out.tgz
	equal magic "$(tail -c +258 out.tar | head -c 5)" ustar
	gzip -t out.tgz
}

test_a_thread_that_an_archive_does_not_describe_has_the_default_priority() {
	local file
	{ two_switches && two_switches | sed 's/ \([12]\)\./ 1\1./'; } | tracectl convert - -o out.tar
	mkdir unpacked
	tar -C unpacked -xf out.tar
	file=$(grep -rl '^P:' unpacked)
	sed -i '/^P:/d' "$file"
	(cd unpacked && tar -cf ../bare.tar -- *)
	equal priorities "$(tracectl dump bare.tar | grep -o '_prio=[0-9]*' | sort -u)" _prio=120
}

test_an_archive_tells_of_what_bpftrace_lost() {
	printf '%s\n' ST:0:0 'Lost 5120 events' S:1:0:0:0:5 S:9:0:5:1:0 >ebpf_trace
	exits 0 tracectl info --json <(tar -c ebpf_trace)
	has err 'tells of lost events'
	equal "the count" "$(jq .lost out)" null
}
