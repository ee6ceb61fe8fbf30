# shellcheck shell=bash disable=SC2154 # bench/run sets $daemon
# libfxt beside fwrite(), and a span beside its two clock reads.

figure() { jq ".$1" figures; }

span_rows() {
	row "span, $1: beyond two clock reads" "$(figure plain)" ns '<=' 25 "the reads take $(figure clock)"
	row "  with an integer and a string" "$(figure full)" ns '<=' 25
}

section_libraries() {
	local cpu
	taskset -c 1 libraries fxt >figures
	row "libfxt: interned events written" "$(figure write)" million/s '>=' 50 "fwrite() of the bare words $(figure fwrite)"
	row "libfxt: interned events read" "$(figure read)" million/s '>=' 50

	start_daemon
	libraries off >figures
	row "span, not recorded" "$(figure full)" ns '<=' 2 "two clock reads take $(figure clock)"
	stop_daemon

	start_daemon --categories bench
	cpu=$(status cpu_ns)
	taskset -c 1 libraries on >figures
	tracectl pause >/dev/null
	cpu=$(($(status cpu_ns) - cpu))
	span_rows "to the daemon"
	row "  missing from the files" $(($(figure events) - $(tracectl info --json files | jq .app_events))) events '==' 0
	row "  daemon CPU per event" $((cpu / $(figure events))) ns
	stop_daemon

	taskset -c 1 libraries own >figures
	span_rows "own trace"
}
