# shellcheck shell=bash disable=SC2154 # bench/run sets $daemon and $perf
# The daemon at rest.

readonly IDLE_SECONDS=30 RESIDENTS=20000

section_idle() {
	local cpu peer_cpu base peer_kib residents
	start_daemon
	sleep 2
	cpu=$(cpu_ns "$daemon")
	sleep "$IDLE_SECONDS"
	cpu=$(($(cpu_ns "$daemon") - cpu))
	base=$(beside_rings_kib)

	start_perf -z
	peer_cpu=$(cpu_ns "$perf")
	sleep 5
	peer_cpu=$(($(cpu_ns "$perf") - peer_cpu)) peer_kib=$(resident_kib "$perf")
	stop_perf
	row "idle: CPU" "$(calc "$cpu / $IDLE_SECONDS / 1e7" 3)" '% core' '<=' 0.1 "perf record -z $(calc "$peer_cpu / 5 / 1e7" 3)"
	row "idle: resident beside the rings" "$(calc "$base / 1024" 1)" MiB '<=' 16 "perf record -z $(calc "$peer_kib / 1024" 1)"

	# Buffers that any burst would touch are not the threads' doing.
	workload ping-pong 100000 1 1 >/dev/null
	sleep 2
	base=$(beside_rings_kib)
	row "  after a burst" "$(calc "$base / 1024" 1)" MiB '<=' 16
	coproc residents { exec workload residents "$RESIDENTS"; }
	read -r -u "${residents[0]}" residents
	sleep 2
	row "  for each of $RESIDENTS more threads" "$((($(beside_rings_kib) - base) * 1024 / RESIDENTS))" bytes '<=' 256
	kill -USR1 "$(jq .pid <<<"$residents")"
	wait "$(jq .pid <<<"$residents")"
	stop_daemon
}
