# shellcheck shell=bash disable=SC2154 # bench/run sets $daemon and $perf
# What the hooks add to a switch.

readonly PAIRS=101 BPF_TOOL_PAIRS=21 TRIPS=1500

tracerd_on() { tracectl resume >/dev/null; }
tracerd_off() { tracectl pause >/dev/null; }
ftrace_on() { printf 'sched:sched_switch\nsched:sched_waking\n' >"$instance/set_event"; }
ftrace_off() { : >"$instance/set_event"; }
perf_on() { start_perf; }
perf_off() { stop_perf; }

runqlat_on() { start_bpf_tool runqlat; }
runqlat_off() { stop_bpf_tool; }
offcputime_on() { start_bpf_tool offcputime; }
offcputime_off() { stop_bpf_tool; }

# Those of libbpf-tools attach the hook for switches last.
start_bpf_tool() {
	"$1" >/dev/null 2>&1 &
	tool=$!
	until grep -qs '^tp_name:.sched_switch' "/proc/$tool"/fdinfo/*; do
		sleep 0.05
		kill -0 "$tool"
	done
}

stop_bpf_tool() {
	kill "$tool"
	wait "$tool" || true
}

batch() {
	echo >&"${trips[1]}"
	read -r -u "${trips[0]}" "$1"
}

# Off, on, off, for each tracer in turn; the tracers' own threads stay on the other CPU.
section_probe() (
	local pair tracer before during after ours ftrace_ns perf_ns
	trap clean_up_probe EXIT
	taskset -pc 0 "$BASHPID" >/dev/null
	mkdir "$instance"
	echo boot >"$instance/trace_clock"
	start_daemon --continuous no
	coproc trips { workload timed-batches "$TRIPS" 1; }
	for ((pair = 0; pair < PAIRS; pair++)); do
		for tracer in tracerd ftrace perf runqlat offcputime; do
			[[ $tracer != @(runqlat|offcputime) ]] || ((pair < BPF_TOOL_PAIRS)) || continue
			batch before
			"${tracer}_on"
			batch during
			"${tracer}_off"
			batch after
			echo "$((during - (before + after) / 2))" >>"$tracer.ns"
			echo "$before" >>plain.ns
		done
	done
	ours=$(median <tracerd.ns) ftrace_ns=$(median <ftrace.ns) perf_ns=$(median <perf.ns)
	row "added to a pipe round trip" "$ours" ns "untraced $(median <plain.ns), ftrace +$ftrace_ns, perf +$perf_ns"
	row "  against ftrace" "$(calc "$ours / $ftrace_ns" 2)" x '<=' 0.62
	row "  against perf record" "$(calc "$ours / $perf_ns" 2)" x '<=' 0.28
	for tracer in runqlat offcputime; do
		row "  against $tracer" "$(calc "$ours / $(median <$tracer.ns)" 2)" x "+$(median <$tracer.ns) ns"
	done
)

clean_up_probe() {
	# shellcheck disable=SC2046 # one word for each job
	kill $(jobs -p) 2>/dev/null || true
	wait
	rmdir "$instance"
}
