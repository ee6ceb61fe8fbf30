# shellcheck shell=bash
# Perfetto's own format, against Perfetto; and SchedViz's Collection.

set_up() { require_tools jq protoc node zstd; }

encode() { protoc -I "$TESTS_DIR/formats" --encode Trace trace.proto; }
android() { require_samples && zcat "$(sample binary/android.pftrace.gz)" >android.pftrace; }
# wrap FIELD makes a packet that has standard input in that field.
wrap() { echo "packet { $1: \"$(od -An -v -to1 | tr -d '\n' | sed 's/ /\\/g')\" }" | encode; }
deflate() { node -e 'process.stdout.write(require("zlib").deflateSync(require("fs").readFileSync(0)))'; }

# Perfetto leaves out the time before every CPU has begun, and each last slice. So this leaves out their threads.
agrees_with_perfetto() {
	local early
	early=$(sql android.pftrace "select group_concat(extract_arg(arg_set_id, 'next_pid')) from ftrace_event
		where name = 'sched_switch' and ts < (select min(ts) from ftrace_event) + 2e7")
	validate "$1"
	sql "$1" "select tid, sum(dur) from sched join thread using (utid) where tid != 0 and dur > 0 and
		tid not in ($early) and utid not in (select utid from sched where dur < 0) group by tid" | sort >expected
	holds threads "$(wc -l <expected) > 250"
	equal "run times that differ" "$(tracectl report --json --limit all "$1" |
		jq -r '.threads | group_by(.tid)[] | [.[0].tid, (map(.run_ns) | add)] | @tsv' | sort | comm -23 expected -)" ''
}

test_run_times_and_processes_agree_with_perfetto() {
	android
	agrees_with_perfetto android.pftrace
	sql android.pftrace "select distinct tid, pid from sched join thread using (utid) join process using (upid)
		where tid != 0 and process.start_ts is null and thread.start_ts is null" | sort >expected
	holds "threads with a process" "$(wc -l <expected) > 100"
	equal "those in another" "$(tracectl report --json --limit all android.pftrace | jq -r '.threads[] | [.tid, .pid] | @tsv' | sort | comm -23 expected -)" ''
	equal "the wall clock" "$(date -d "$(info android.pftrace .start | tr -d '"')" +%s%N)" \
		"$(sql android.pftrace "select to_realtime(min(ts)) from ftrace_event")"
}

test_compact_events_agree_with_perfetto() {
	android
	sql android.pftrace "select ucpu, name, ts, coalesce(extract_arg(arg_set_id, 'next_pid'), extract_arg(arg_set_id, 'pid')),
		coalesce(extract_arg(arg_set_id, 'prev_state'), extract_arg(arg_set_id, 'target_cpu'))
		from ftrace_event where name in ('sched_switch', 'sched_waking') order by ucpu, ts" | awk '
		$1 != cpu || NR % 500 == 1 { printf "%s packet { ftrace_events { cpu: %d compact { names: \"t\"\n", (NR > 1 ? "}}}" : ""), cpu = $1; split("", last) }
		{ kind = substr($2, 7); printf "%s_time: %.0f %s_pid: %d %s_prio: 120 %s_name: 0 %s: %d\n", kind, $3 - last[kind], kind, $4, kind, kind,
			(kind == "switch" ? "switch_state" : "waking_cpu"), $5; last[kind] = $3 }
		END { print "}}}" }' | encode >compact.pftrace
	equal counts "$(info compact.pftrace '[.switches, .wakeups]')" '[24698,15470]'
	agrees_with_perfetto compact.pftrace
}

# web is blocked from 2 ms, is woken by an interrupt at 52 ms, and waits behind hog until 56.
small_trace() {
	encode <<-END
		packet { clock_snapshot { clock { id: 6 time: 1 } clock { id: 1 time: 1700000000000000001 } } }
		packet { sequence: 2 previous_packet_dropped: 1 interned_data { kernel_symbol { id: 1 name: "wait_on_page_bit" } }
			ftrace_events { cpu: 0
				event { time: 1500000 pid: 101 print { buf: "B|100|request\\n" } }
				event { time: 52000001 pid: 200 blocked_reason { pid: 101 caller: 1 io_wait: 1 } }
				event { time: 56500000 pid: 101 print { buf: "E|100\\n" } }
				compact { names: ["web", "hog"]
					switch_time: [1000000, 1000000, 54000000, 1000000] switch_state: [0, 2, 256, 1]
					switch_pid: [101, 200, 101, 200] switch_prio: [120, 120, 120, 120] switch_name: [0, 1, 0, 1]
					waking_time: 52000000 waking_pid: 101 waking_cpu: 0 waking_prio: 120 waking_name: 0 waking_flags: 9 } } }
		packet { timestamp: 99000000 process_tree { process { pid: 100 cmdline: ["/usr/bin/server", "--password=secret"] } thread { tid: 101 tgid: 100 } } }
	END
}

test_all_that_helps_why_is_kept() {
	small_trace >trace.pftrace
	validate trace.pftrace
	equal waits "$(waits_of trace.pftrace --pid 100)" web:4000:0:hog:hardirq
	exits 0 tracectl why --comm web trace.pftrace
	has out 'on the disk'
	has out wait_on_page_bit
	equal "the span, the process and the start" "$(tracectl report --json trace.pftrace | jq -c '[.spans[].name, (.processes[] | select(.pid == 100).name), .start]')" \
		'["request","server","2023-11-14T22:13:20.001000000Z"]'
	! tracectl dump trace.pftrace | grep secret || fail "a command line is kept"
}

test_compressed_packets_are_read() {
	small_trace >plain.pftrace
	deflate <plain.pftrace | wrap deflated >deflated.pftrace
	zstd -q <plain.pftrace | wrap zstd >zstd.pftrace
	equal "slices in Perfetto" "$(sql deflated.pftrace 'select count(*) from sched')" "$(sql plain.pftrace 'select count(*) from sched')"
	same_figures plain.pftrace deflated.pftrace zstd.pftrace
	deflate <deflated.pftrace | wrap deflated >nested.pftrace
	exits 1 tracectl info nested.pftrace
	has err 'is corrupt'
}

test_lost_events_and_lost_packets_are_gaps() {
	local later='cpu: 0 event { time: 95000000 pid: 200 } compact { names: "web" switch_time: 90000000 switch_state: 0 switch_pid: 101 switch_prio: 120 switch_name: 0 }' packet
	for packet in "ftrace_events { lost_events: true $later }" "previous_packet_dropped: 1 ftrace_events { $later }"; do
		{ small_trace && encode <<<"packet { sequence: 2 $packet }"; } >trace.pftrace
		equal gaps "$(info trace.pftrace '[.lost, (.gaps[] | .cpu, .start_ns / 1e6, .end_ns / 1e6)]' 2>/dev/null)" '[null,0,57,90]'
	done
	{ small_trace && encode <<<"packet { ftrace_events { error: '' $later } } packet { ftrace_events { cpu: 0 event { time: 99000000 } } }"; } >error.pftrace
	equal "a bundle with a page that was skipped" "$(info error.pftrace '[.gaps[] | .start_ns / 1e6, .end_ns / 1e6]' 2>/dev/null)" '[57,99]'
	{ small_trace && encode <<<"packet { ftrace_events { previous_bundle_end: 80000000 ${later/cpu: 0/cpu: 1} } }"; } >ring.pftrace
	equal "a CPU whose first bundles are gone" "$(info ring.pftrace '[.gaps[] | .cpu, .start_ns / 1e6, .end_ns / 1e6]')" '[1,1,90]'
}

test_our_exports_read_back() {
	local name
	require_samples
	tracectl convert "$(sample ftrace/trappy-surfaceflinger.txt)" -o out.binproto
	# The export moves events of one time apart, by nanoseconds.
	rounded() { figures "$1" | jq -c 'map(if type == "number" and . > 2e4 then . / 1e3 | round else . end)[:4]'; }
	rounded out.binproto | diff <(rounded "$(sample ftrace/trappy-surfaceflinger.txt)") -
	tracectl convert "$(sample schedviz/ebpf_trace.tar.gz)" -o places.binproto
	places() { info "$1" '[.topology.cpus[] | [.cpu, .socket, .core, .thread]]'; }
	equal topology "$(places places.binproto)" "$(places "$(sample schedviz/ebpf_trace.tar.gz)")"
	for name in web.pftrace web.binproto; do
		tracectl convert "$TESTS_DIR/formats/cases/waking-names-the-old-cpu.txt" -o $name
		equal "the wait in $name" "$(waits_of $name --comm web | cut -d: -f1-4)" web:8000:1:hog
		tracectl convert "$TESTS_DIR/formats/cases/lost-on-one-cpu-while-other-busy.txt" -o lost-$name
		equal "no wait within the gap in $name" "$(waits_of lost-$name) $(info lost-$name '.gaps[0].cpu')" ' 0'
	done
}

# SchedViz writes its table of strings first, keeps the kernel's common fields, and clips what it cannot vouch for.
test_a_collection_as_schedviz_writes_it_is_read() {
	protoc -I "$TESTS_DIR/formats" --encode Collection collection.proto >trace.binproto <<-'END'
		metadata { target_machine: "db1" }
		event_set {
			string_table: ["", "sched_switch", "sched_wakeup", "common_flags", "common_pid", "prev_pid", "prev_state", "next_comm", "next_pid", "pid", "target_cpu", "hog", "web"]
			event_descriptor { name: 1 property_descriptor: [{ name: 5 }, { name: 6 }, { name: 7 }, { name: 8 }] }
			event_descriptor { name: 2 property_descriptor: [{ name: 3 }, { name: 4 }, { name: 9 }, { name: 10 }] }
			event { timestamp_ns: 5000000 property: [200, 0, 12, 101] }
			event { timestamp_ns: 0 property: [0, 0, 11, 200] }
			event { event_descriptor: 1 timestamp_ns: 1000000 property: [0, 200, 101, 0] }
			event { timestamp_ns: 9000000 clipped: true property: [101, 1, 11, 200] }
		}
	END
	equal collection "$(waits_of trace.binproto --tid 101 | cut -d: -f2-) $(info trace.binproto '[.host, .switches]')" '4000:0:hog:hog ["db1",2]'
}

test_what_is_not_one_machine_s_schedule_is_refused() {
	encode <<<'packet { clock_snapshot { clock { id: 6 time: 1 } } } packet { timestamp: 5 }' >empty.pftrace
	exits 1 tracectl why empty.pftrace
	has err 'no kernel events'
	tracectl convert "$TESTS_DIR/interfaces/format-1/fleet" -o fleet.pftrace
	exits 1 tracectl why fleet.pftrace
	has err 'several machines'
}

test_damage_is_survived() {
	android
	survives_damage android.pftrace
	tracectl convert android.pftrace -o android.binproto
	survives_damage android.binproto
	head -c 2000000 android.pftrace >cut.pftrace
	exits 0 tracectl info --json cut.pftrace
	has err 'is cut off at byte'
	holds "CPUs that end early are unknown from then" "$(jq .gap_count out) >= 3"
}
