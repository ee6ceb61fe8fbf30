# shellcheck shell=bash disable=SC2154 # bench/run sets $daemon
# This build beside an earlier commit, which is release 0.1 unless BASELINE names another.

: "${BASELINE:=05547c4}" "${ROUNDS:=15}"
baseline_dir=$BUILD_DIR/baseline-$BASELINE

build_baseline() { "$sections/../../scripts/build-commit" "$BASELINE" "$baseline_dir" bench/libraries bench/replay; }

as_baseline() { PATH=$baseline_dir:$baseline_dir/bench:$PATH "$@"; }

# compare FIGURE UNIT COMMAND... where the command prints a cost. The two builds take turns, since
# the machine's speed drifts. It is slower if it costs more in over three quarters of the rounds.
compare() {
	local round ours theirs ratios verdict='not slower'
	for ((round = 0; round < ROUNDS; round++)); do
		((round % 2)) || theirs=$(as_baseline "${@:3}")
		ours=$("${@:3}")
		! ((round % 2)) || theirs=$(as_baseline "${@:3}")
		echo "$(calc "$ours / $theirs" 3) $ours $theirs"
	done | sort -n >rounds
	mapfile -t ratios < <(cut -d' ' -f 1 rounds)
	[ "$(calc "(${ratios[ROUNDS / 4]} > 1)")" = 0 ] || verdict=SLOWER
	printf '%-46s %10.2f %-10s %-24s %s\n' "$1" "${ratios[ROUNDS / 2]}" "x $BASELINE" "$verdict" \
		"quartiles ${ratios[ROUNDS / 4]} to ${ratios[ROUNDS * 3 / 4]}; $(cut -d' ' -f 2 rounds | median) $2, was $(cut -d' ' -f 3 rounds | median)"
}

wall_ms() {
	local start=$EPOCHREALTIME
	"$@" >/dev/null 2>&1
	calc "($EPOCHREALTIME - $start) * 1000" 1
}

ns_each() { calc "1e9 / $("$@")" 1; }
replay_to_files() { rm -rf replayed && replay store replayed; }
library_ns() { taskset -c 1 libraries "$1" | jq "$2 * 10 | round / 10"; }

# daemon_ns LOAD OPTION... is the CPU time of the whole daemon, for each event.
daemon_ns() {
	local cpu
	start_daemon "${@:2}"
	cpu=$(status cpu_ns)
	LOAD_DIVISOR=8 "load_$1"
	tracectl pause >/dev/null
	calc "($(status cpu_ns) - $cpu) / $(status events)"
	stop_daemon
}

traced_trip_ns() {
	taskset -pc 0 "$BASHPID" >/dev/null
	start_daemon
	seq "$PAIRS" | tr -cd '\n' | workload timed-batches "$TRIPS" 1 | median
	stop_daemon
}

compare_capture() {
	compare "a traced pipe round trip" ns traced_trip_ns
	compare "merge and encode, 256 rings" ns ns_each taskset -c 1 replay encode
	compare "256 rings to zstd files" ns ns_each replay_to_files
	compare "daemon CPU per event, pipe" ns daemon_ns pipe
	compare "  messaging" ns daemon_ns messaging
	printf '[Trigger]\nWaitOver=1h\n' >trigger.conf
	compare "  pipe, with triggers" ns daemon_ns pipe --config trigger.conf
	compare "  pipe, with metrics" ns daemon_ns pipe --metrics-file tracerd.prom
	compare "  pipe, with both" ns daemon_ns pipe --config trigger.conf --metrics-file tracerd.prom
	compare "libfxt: an event written" ns library_ns fxt '1000 / .write'
	compare "libfxt: an event read" ns library_ns fxt '1000 / .read'
	compare "a span in a program's own trace" ns library_ns own '(.full + .clock)'
}

# The files are the baseline's, so that both builds can read them.
compare_reading() {
	local name
	as_baseline start_daemon --ring-size 16M
	as_baseline tracectl record --force -o pipe.fxt -- taskset -c 1 perf bench sched pipe -l 340000 >/dev/null 2>&1
	as_baseline tracectl record --force -o crowd.fxt -- workload crowd 1000 2000 >/dev/null 2>&1
	stop_daemon
	as_baseline tracectl convert --force pipe.fxt -o pipe.txt >/dev/null

	compare "report, pipe" ms wall_ms tracectl report pipe.fxt
	compare "report, 1,000 runnable threads" ms wall_ms tracectl report crowd.fxt
	compare "why, on a directory" ms wall_ms tracectl why files
	compare "snapshot" ms wall_ms tracectl snapshot --force --dir files --last 1h -o cut.fxt
	compare "info" ms wall_ms tracectl info pipe.fxt
	compare "dump" ms wall_ms tracectl dump pipe.fxt
	compare "text import" ms wall_ms tracectl info pipe.txt
	for name in out.{fxt,pftrace,json,txt,tar.gz,binproto,html}; do
		compare "convert to ${name#out}" ms wall_ms tracectl convert --force pipe.fxt -o "$name"
	done
}

section_release() {
	build_baseline
	compare_capture
	compare_reading
}
