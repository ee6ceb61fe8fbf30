# shellcheck shell=bash disable=SC2154 # run sets $instance and $sections; measure sets $seconds and $mib
# Reading other programs' binary files, beside those programs.

readonly IMPORT_ROUND_TRIPS=250000

# against_dump WHAT FILE COMMAND...
against_dump() {
	local seconds mib peer_seconds peer_mib
	measure "${@:3}"
	peer_seconds=$seconds peer_mib=$mib
	measure tracectl report "$2"
	row "$1" "$(calc "$peer_seconds / $seconds" 1)" "x as fast" '>=' 1 \
		"$(tracectl info --json "$2" 2>/dev/null | jq .switches) switches: $seconds s, $mib MiB; ${3##*/} $peer_seconds s, $peer_mib MiB"
}

record_trace_dat() {
	local cpu
	mkdir "$instance"
	echo 131072 >"$instance/buffer_size_kb"
	echo sched:sched_switch sched:sched_waking >"$instance/set_event"
	taskset -c 1 perf bench sched pipe -l $IMPORT_ROUND_TRIPS >/dev/null
	echo 0 >"$instance/tracing_on"
	# 'trace-cmd extract' would empty the machine's own buffer, and set kptr_restrict for kallsyms.
	for cpu in "$instance"/per_cpu/*; do
		dd if="$cpu/trace_pipe_raw" of="${cpu##*/}.pages" bs=4096 iflag=nonblock 2>/dev/null || true
	done
	rmdir "$instance"
	trace-cmd restore -c -k /nonexistent -o header.dat >/dev/null 2>&1
	trace-cmd restore -i header.dat -o restored.dat cpu*.pages >/dev/null 2>&1
	trace-cmd convert -i restored.dat -o 7.dat --file-version 7 --compression zstd >/dev/null 2>&1
	trace-cmd convert -i restored.dat -o 6.dat --file-version 6 --compression none >/dev/null 2>&1
}

section_import() {
	local option
	record_trace_dat
	against_dump "trace.dat, version 6" 6.dat trace-cmd report -i 6.dat
	against_dump "trace.dat, version 7 with zstd" 7.dat trace-cmd report -i 7.dat
	for option in '' -z; do
		start_perf -m 16M $option
		taskset -c 1 perf bench sched pipe -l $IMPORT_ROUND_TRIPS >/dev/null
		stop_perf
		against_dump "perf.data $option" perf.data perf script -i perf.data
	done
	tracectl convert --force 6.dat -o trace.pftrace >/dev/null 2>&1
	against_dump "Perfetto's protobuf" trace.pftrace "$sections/../../tests/tools/perfetto-sql" trace.pftrace \
		'select sum(length(to_ftrace(id))) from ftrace_event'
	tracectl convert --force 6.dat -o trace.binproto >/dev/null 2>&1
	against_dump "SchedViz's collection" trace.binproto sh -c 'protoc --decode_raw <trace.binproto'
}
