# shellcheck shell=bash disable=SC2154 # bench/run sets $daemon, and release.sh $baseline_dir
# What sleep reasons, stalls and paths cost, beside release 0.1.

# record_with_both COMMAND... leaves the same events in ours/ and theirs/, as each daemon stores them.
record_with_both() {
	local theirs
	rm -rf ours theirs
	as_baseline start_daemon --ring-size 16M --dir theirs
	theirs=$daemon
	TRACERD_SOCKET=$work/control-2 start_daemon --ring-size 16M --dir ours --socket control-2
	"$@" >/dev/null 2>&1
	stop_daemon
	daemon=$theirs stop_daemon
}

bytes_per_event() { calc "$(cat "$1"/*.zst | wc -c) / $(tracectl info --json "$1" | jq .events)" 2; }

# Each build reads its own daemon's files.
why_ms() { wall_ms tracectl why "$@" "$([ "$(command -v tracectl)" -ef "$baseline_dir/tracectl" ] && echo theirs || echo ours)"; }

growth_rows() {
	record_with_both "${@:3}"
	row "files with reasons, $1" "$(calc "$(bytes_per_event ours) / $(bytes_per_event theirs)" 2)" "x $BASELINE" '<=' 1.15 \
		"$(bytes_per_event ours) bytes an event, was $(bytes_per_event theirs)"
	row "  why --comm" "$(for _ in {1..9}; do
		calc "$(why_ms --comm "$2") / $(as_baseline why_ms --comm "$2")" 2
		echo
	done | median)" "x $BASELINE" '<=' 2
}

thrice() { "$@" && "$@" && "$@"; }

section_stalls() {
	local seconds mib trips
	build_baseline
	start_services
	growth_rows redis redis-server thrice thrice ask_redis
	growth_rows nginx nginx thrice ask_nginx
	stop_services
	growth_rows messaging sched-messaging perf bench sched messaging -l 1000
	growth_rows pipe sched-pipe taskset -c 1 perf bench sched pipe -l 340000

	start_daemon --continuous no --ring-size 16M
	for trips in 150000 1500000; do
		tracectl record --force -o path.fxt -- sh -c \
			"taskset -c 1 perf bench sched pipe -l $trips; workload held-mutex 250 0" >/dev/null 2>&1
		measure tracectl path --stall --comm 'worker-*' path.fxt
		row "path of a stall, after $trips round trips" "$mib" MiB "$seconds s"
	done
	stop_daemon
	rm -r path.fxt ours theirs
}
