# shellcheck shell=bash disable=SC2154 # bench/run sets $daemon and $perf
# Reports beside perf sched latency, and what triggers add to the daemon.

# measure COMMAND... sets seconds, the median of five runs, and mib.
measure() {
	local start
	seconds=$(for _ in 1 2 3 4 5; do
		start=$EPOCHREALTIME
		"$@" >/dev/null 2>&1
		calc "$EPOCHREALTIME - $start" 4
		echo
	done | median)
	command time -f %M -o peak "$@" >/dev/null 2>&1
	mib=$(calc "$(cat peak) / 1024" 1)
}

# against_perf WHAT COMMAND... records the command with both tools at once.
against_perf() {
	local seconds mib peer_seconds peer_mib
	tracectl record --force -o both.fxt -- perf sched record -q -m 64M -o perf.data -- "${@:2}" >/dev/null 2>&1
	measure perf sched latency -i perf.data
	peer_seconds=$seconds peer_mib=$mib
	measure tracectl report both.fxt
	row "report against perf sched latency, $1" "$(calc "$peer_seconds / $seconds" 1)" 'x faster' '>=' 5 \
		"$(tracectl info --json both.fxt | jq .events) events: $seconds s, perf $peer_seconds s"
	row "  memory" "$mib" MiB '<=' 64 "perf $peer_mib"
}

# live_analysis_ns LOAD is the CPU time of the thread that analyses, for each event.
live_analysis_ns() {
	local events task
	"load_$1"
	events=$(status events)
	for task in /proc/"$daemon"/task/*; do
		[ "$(cat "$task/comm")" != tracerd-analyse ] || calc "$(cut -d' ' -f 1 "$task/schedstat") / $events"
	done
}

section_analysis() {
	local seconds mib base load
	start_daemon --continuous no --ring-size 16M
	against_perf pipe taskset -c 1 perf bench sched pipe -l 150000
	against_perf '10x' taskset -c 1 perf bench sched pipe -l 1500000
	against_perf crowd workload crowd 1000 2000

	tracectl record --force -o few.fxt -- workload short-lived 10 >/dev/null 2>&1
	measure tracectl report --json few.fxt
	base=$mib
	tracectl record --force -o many.fxt -- workload short-lived 100000 >/dev/null 2>&1
	measure tracectl report --json many.fxt
	row "report: added by 100,000 short-lived threads" "$(calc "$mib - $base" 1)" MiB '<=' 64
	stop_daemon
	rm both.fxt perf.data many.fxt

	printf '[Trigger]\nWaitOver=1h\n' >trigger.conf
	for load in pipe messaging; do
		start_daemon --config trigger.conf
		row "triggers per event, $load" "$(live_analysis_ns $load)" ns '<=' 50 "$(status lost) lost"
		stop_daemon
		start_daemon --metrics-file tracerd.prom
		row "metrics per event, $load" "$(live_analysis_ns $load)" ns "$(status lost) lost"
		stop_daemon
	done
}
