# shellcheck shell=bash
# Writing other programs' formats, as those programs read them.

readonly NO_COMPLAINTS="select name from stats where value > 0 and severity != 'info'"
# Away from the sample's edges, where we add the slices that they cut.
readonly SLICES="select cpu, tid, end_state, count(*), (sum(dur) + 500) / 1000 from sched join thread using (utid)
	where tid != 0 and dur >= 0 and ts > 538.7e9 and ts + dur < 538.8e9 group by 1, 2, 3"
readonly SPANS="select name, count(*), (sum(dur) + 500) / 1000 from slice where dur >= 0 and name = 'handleMessageRefresh' group by 1"
readonly COUNTERS="select count(*), sum(value) from counter join counter_track t on t.id = track_id where name glob 'VSYNC-*'"

android_trace() {
	require_samples
	cp "$(sample ftrace/trappy-surfaceflinger.txt)" android.txt
}

scheduler_events() { real_events "$1" | cut -d' ' -f2- | sed 's/ waker.*//' | sort; }

test_perfetto_sees_in_our_exports_what_it_sees_in_the_original() {
	android_trace
	local name
	sql android.txt "$SPANS" "$COUNTERS" >expected
	sql android.txt "$SLICES" >slices
	holds "kinds of slices" "$(wc -l <slices) > 50"
	for name in out.pftrace out.txt out.json; do
		tracectl convert android.txt -o $name
		sql $name "$SPANS" "$COUNTERS" "$NO_COMPLAINTS" | diff expected - || fail "$name differs"
	done
	for name in out.pftrace out.txt out.json; do
		sql $name "$SLICES" | diff slices - || fail "the slices of $name differ"
	done
}

test_a_recording_keeps_its_states_wakers_and_wall_clock() {
	require_tracing
	local before=$EPOCHSECONDS
	tracectl record -o trace.fxt -- sh -c 'sleep 0.05; sleep 0.05' 2>log
	tracectl convert trace.fxt -o out.pftrace
	tracectl dump trace.fxt >events
	equal complaints "$(sql out.pftrace "$NO_COMPLAINTS")" ''
	# Perfetto has no unknown state, so a slice that the trace cuts off ends in S.
	equal "ends of slices" "$(sql out.pftrace "select count(*) from sched where utid != 0 and end_state = 'S'")" \
		"$(grep -c ' switch .* prev_tid=[1-9].* prev_state=[S?] ' events)"
	holds "the shell is woken by its children" "$(sql out.pftrace "select count(*) from thread_state s
		join thread t using (utid) join thread w on w.utid = s.waker_utid where t.name = 'sh' and w.name = 'sleep'") >= 2"
	holds "the wall clock" "$(sql out.pftrace "select cast(to_realtime(min(ts)) / 1e9 as int) - $before from sched") / 30 == 0"
}

test_every_kind_of_program_event_reaches_perfetto() {
	require_tracing
	local name
	tracectl record --categories demo -o trace.fxt -- instrumented kinds >facts 2>log
	for name in out.pftrace out.json; do
		tracectl convert trace.fxt -o $name
		check_every_kind $name
	done
}

test_interrupts_are_exported_or_said_to_be_left_out() {
	require_tracing
	local name soft all
	tracectl record --categories irq -o trace.fxt -- workload datagrams 1000 >/dev/null 2>log
	tracectl dump trace.fxt >events
	soft=$(grep -c ' irq  .* name="NET_RX"' events) all=$(info trace.fxt .interrupt_edges)
	holds "recorded" "$soft >= 1000"
	for name in out.pftrace out.json; do
		equal "written to $name" "$(tracectl convert --json trace.fxt -o $name | jq .interrupt_edges)" "$all"
		equal "in $name" "$(sql $name "select count(*) from slice where name = 'NET_RX' and dur >= 0" \
			"select count(*) from slice where name glob '*_timer*' and dur >= 0" "$NO_COMPLAINTS" | xargs)" \
			"$soft $(grep -c ' irq  .* name=".*_timer"' events)"
	done
	# Perfetto passes over these lines in text, as it does the kernel's.
	tracectl convert trace.fxt -o out.txt
	equal "in the kernel's spelling" "$(grep -c ': softirq_entry: vec=3 \[action=NET_RX\]$' out.txt)" "$soft"
	equal "in Perfetto" "$(sql out.txt "$NO_COMPLAINTS")" ''
	validate out.txt
	equal "read back" "$(tracectl dump out.txt | grep -c ' irq  .* name="NET_RX"')" "$soft"
	equal "an archive" "$(tracectl convert --json trace.fxt -o out.tar.gz | jq -c '[.interrupt_edges, .left_out]')" "[0,$all]"
	exits 0 tracectl convert trace.fxt -o out.binproto
	has out 'Left out'
}

test_our_importer_reads_back_text_and_archives() {
	android_trace
	tracectl convert android.txt -o out.txt
	tracectl convert android.txt -o out.tar.gz
	validate out.txt
	validate out.tar.gz
	equal "switches and wakeups missing from the text" "$(comm -23 <(scheduler_events android.txt) <(scheduler_events out.txt) | head -n 3)" ''
	equal "wakeups in the archive" "$(info out.tar.gz .wakeups)" 421
	holds "switches in the archive" "$(info out.tar.gz .switches) >= 715"
}

test_an_archive_has_the_layout_of_schedviz() {
	require_samples
	tracectl convert "$(sample schedviz/ebpf_trace.tar.gz)" -o out.tar.gz
	mkdir ours theirs
	tar -C ours -xf out.tar.gz
	tar -C theirs -xf "$(sample schedviz/ebpf_trace.tar.gz)"
	local file
	has ours/metadata.textproto 'trace_type: EBPF'
	holds "topology files" "$(find ours/topology -name core_id | wc -l) == 4"
	while read -r file; do test -f "theirs/$file" || fail "SchedViz's own archive has no $file"; done < <(cd ours && find . -type f)
	for file in ours/topology/*/*/topology/{core_id,physical_package_id}; do cmp "$file" "theirs/${file#ours/}"; done
}

test_protoc_decodes_a_collection() {
	android_trace
	require_tools protoc
	tracectl convert android.txt -o incident.binproto
	protoc -I "$TESTS_DIR/formats" --decode Collection collection.proto <incident.binproto >decoded
	has decoded 'collection_unique_name: "incident"'
	has decoded 'creation_time {'
	has decoded 'string_table: "surfaceflinger"'
	equal "unknown fields" "$(grep -cE '^ *[0-9]+[: ]' decoded)" 0
	equal "events that are not clipped" $(($(grep -c '^  event {' decoded) - $(grep -c 'clipped: true' decoded))) $((715 + 421))
}

test_a_failure_leaves_no_output() {
	android_trace
	local name
	mkdir results
	for name in out.{pftrace,json,txt,html,binproto,tar.gz}; do
		exits 1 prlimit --fsize=2048 tracectl convert android.txt -o "results/$name"
		has err 'File too large'
	done
	equal leftovers "$(ls -A results)" ''
}

test_perfetto_gets_a_threads_last_name() {
	printf '%s\n' 'a-1 [000] 1.0: sched_switch: a:1 [120] R ==> before:2 [120]' 'a-1 [000] 2.0: sched_switch: after:2 [120] S ==> a:1 [120]' |
		tracectl convert - -o out.pftrace
	equal names "$(sql out.pftrace 'select name from thread where tid = 2')" after
}
