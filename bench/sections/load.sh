# shellcheck shell=bash disable=SC2154 # bench/run sets $daemon and $perf
# The daemon under load: CPU, size and loss.

load_pipe() {
	local first
	taskset -c 0 perf bench sched pipe -l $((700000 / ${LOAD_DIVISOR:-1})) >/dev/null &
	first=$!
	taskset -c 1 perf bench sched pipe -l $((700000 / ${LOAD_DIVISOR:-1})) >/dev/null
	wait "$first"
}

load_messaging() { perf bench sched messaging -l $((2000 / ${LOAD_DIVISOR:-1})) >/dev/null; }

load_both() {
	local first
	load_messaging &
	first=$!
	load_pipe
	wait "$first"
}

load_yield() {
	local first
	workload yield-storm 5000 0 &
	first=$!
	workload yield-storm 5000 1
	wait "$first"
}

# Runs a load under a daemon with default settings, and sets cpu, seconds and info.
trace_load() {
	local start
	start_daemon
	cpu=$(status cpu_ns) start=$EPOCHREALTIME
	"load_$1"
	seconds=$(calc "$EPOCHREALTIME - $start" 3)
	tracectl pause >/dev/null
	cpu=$(($(status cpu_ns) - cpu))
	stop_daemon
	info=$(tracectl info --json files)
}

from_info() { jq "$1" <<<"$info"; }

section_load() {
	local load cpu seconds info ours peer_cpu peer_events peer client
	for load in pipe messaging; do
		trace_load "$load"
		start_perf -z
		peer_cpu=$(cpu_ns "$perf")
		"load_$load"
		peer_cpu=$(($(cpu_ns "$perf") - peer_cpu))
		stop_perf
		peer_events=$(perf_count SAMPLE)

		ours=$((cpu / $(from_info .events))) peer=$((peer_cpu / peer_events))
		row "daemon CPU per event, $load" "$ours" ns '<=' 200 "perf record -z $peer ($(calc "$ours / $peer" 2)x)"
		row "  lost" "$(from_info .lost)" events '==' 0 "at $(calc "$(from_info .events) / $seconds") events/s"
		[ "$load" = messaging ] || continue
		ours=$(calc "$(from_info '.size / (.switches + .wakeups)')" 1)
		peer=$(calc "$(stat -c %s perf.data) / $peer_events" 1)
		row "  size per switch or wakeup" "$ours" bytes '<=' 8 "perf record -z $peer ($(calc "$ours / $peer" 2)x)"
	done
	for load in both yield; do
		trace_load "$load"
		row "lost, ${load/both/pipe and messaging together}" "$(from_info .lost)" events '==' 0 \
			"at $(calc "$(from_info .events) / $seconds") events/s"
	done

	start_daemon
	tracectl record --duration 1h --json -o recording.fxt >recording.json &
	client=$!
	load_both
	kill -INT "$client"
	wait "$client"
	stop_daemon
	row "lost from a recording, under both" "$(jq .lost recording.json)" events '==' 0
}
