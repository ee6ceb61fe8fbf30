# shellcheck shell=bash
# The service on 128 CPUs: make check-guest MACHINE=wide.

# shellcheck source=tests/guest/unit.sh
. "$TESTS_DIR/guest/unit.sh"
readonly N_CPUS=128

start_ms() { echo $((($(property ActiveEnterTimestampMonotonic) - $(property ExecMainStartTimestampMonotonic)) / 1000)); }

memory() {
	awk '/^(VmRSS|RssAnon):/ { printf "%s %d MiB, ", $1, $2 / 1024 }' "/proc/$(property MainPID)/status"
	echo "cgroup: $(($(property MemoryCurrent) >> 20)) MiB"
}

# Prints each CPU with the switches of its own workload there, between that one's marks.
recorded_switches() {
	jq -r '"\(.tid) \(.first) \(.last)"' "$@" | awk '
		NR == FNR { home[$1] = NR - 1; first[$1] = $2; last[$1] = $3; next }
		$2 == "thread" && (tid = substr($3, 5)) in home {
			if (index($0, " name=\"" first[tid] "\"")) counting[tid] = 1
			if (index($0, " name=\"" last[tid] "\"")) counting[tid] = 0
		}
		$2 == "switch" && $NF != "synthetic=true" && counting[tid = substr($4, 10)] && $3 == "cpu=" home[tid] { switches[home[tid]]++ }
		END { for (cpu = 0; cpu in switches; cpu++) print cpu, switches[cpu] }' - events
}

test_every_cpu_is_recorded_and_nothing_is_lost() {
	local cpu pid pids=() facts=()
	[ "$(nproc)" = $N_CPUS ] || skip "needs MACHINE=wide"
	systemctl start tracerd
	echo "Ready after $(start_ms) ms. $(memory)" >>"$FIGURES"
	status_is ".rings == $N_CPUS"

	for ((cpu = 0; cpu < N_CPUS; cpu++)); do
		workload ping-pong 500 $cpu $cpu >facts-$cpu &
		pids+=($!) facts+=("facts-$cpu")
	done
	for pid in "${pids[@]}"; do wait "$pid"; done
	status_is '.lost == 0'
	echo "After the workload: $(memory)" >>"$FIGURES"
	equal restarts "$(property NRestarts)" 0
	systemctl stop tracerd
	equal result "$(property Result)" success

	zstd -qdc /var/lib/tracerd/* >all.fxt
	equal "loss and gaps" "$(info all.fxt '[.lost, .gaps]')" '[0,[]]'
	tracectl dump all.fxt >events
	echo "$(wc -l <events) events" >>"$FIGURES"
	diff <(recorded_switches "${facts[@]}") <(jq -rs 'to_entries[] | "\(.key) \(.value.switches)"' "${facts[@]}")
	# What QEMU was asked for: 4 sockets, each a NUMA node with a cache, of 16 cores of 2 threads.
	# Some kernels number the dies within a socket, and some across the machine.
	diff <(info all.fxt '.topology.cpus[]') <(jq -nc --argjson die "$(cat /sys/devices/system/cpu/cpu32/topology/die_id)" \
		"range($N_CPUS)"' | (. / 32 | floor) as $socket | {cpu: ., socket: $socket, numa_node: $socket,
			die: ($socket * $die), core: (. % 32 / 2 | floor), thread: (. % 2), llc: ($socket * 32)}')
	check_schedule
	check_in_perfetto all.fxt
}
