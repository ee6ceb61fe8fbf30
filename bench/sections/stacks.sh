# shellcheck shell=bash disable=SC2154 # bench/run sets $daemon
# What stacks cost: those that are always on in the files, and user stacks for the whole host.

readonly STACK_SECONDS=15 STACK_PAIRS=31

size_row() {
	local with without
	start_daemon
	"${@:2}" >/dev/null
	stop_daemon
	read -r with without < <(stacks sizes files/*.zst)
	row "kernel stacks in the files: $1" "$(calc "100 * ($with / $without - 1)" 1)" % '<=' 10 "of $((without >> 10))K"
}

# keep_asking SECONDS keeps both CPUs busy with redis, nginx and their clients.
keep_asking() {
	local client
	timeout "$1" redis-benchmark -s redis.sock -l -q -t get,set -c 4 &
	client=$!
	wrk -t 1 -c 4 -d "$1s" "http://127.0.0.1:$port/"
	wait $client || true
}

# keep_forking SECONDS also starts about 15 short-lived programs a second.
keep_forking() {
	timeout "$1" sh -c 'while :; do seq 20000 | sort -R | tail -n 1; sleep 0.2; done' &
	set -- "$1" $!
	keep_asking "$1"
	wait "$2" || true
}

family_of() {
	local child
	echo "$1"
	for child in $(pgrep --parent "$1"); do family_of "$child"; done
}

sum_over() { for pid in $(family_of "$2"); do "$1" "$pid" && echo; done | awk '{ sum += $1 } END { printf "%.0f", sum }'; }
hook_ns() { cat /proc/"$1"/fdinfo/* 2>/dev/null | awk '$1 == "run_time_ns:" { sum += $2 } END { printf "%.0f", sum }'; }
peak_kib() { awk '$1 == "VmHWM:" { print $2 }' /proc/"$1"/status; }
share_of_host() { calc "100 * ($1) / ($STACK_SECONDS * 1e9 * $(nproc))" 2; }

# watch_cost PID LOAD sets what it and its children took under the load: own_ns, hooks_ns and kib.
watch_cost() {
	own_ns=$(sum_over cpu_ns "$1") hooks_ns=$(hook_ns "$1")
	"$2" $STACK_SECONDS >/dev/null
	own_ns=$(($(sum_over cpu_ns "$1") - own_ns)) hooks_ns=$(($(hook_ns "$1") - hooks_ns)) kib=$(sum_over peak_kib "$1")
}

# Prints what user stacks add to a round trip, which is two switches and two wakeups.
time_switch_hooks() (
	local pair stacks turn ns
	trap clean_up_probe EXIT
	taskset -pc 0 "$BASHPID" >/dev/null
	# shellcheck disable=SC2034,SC2153 # probe.sh has both
	coproc trips { workload timed-batches "$TRIPS" 1; }
	for ((pair = 0; pair < STACK_PAIRS; pair++)); do
		for stacks in none all; do
			start_daemon --stacks $stacks --compress none --summary-max-age 0
			for ((turn = 0; turn < 15; turn++)); do batch ns && echo "$ns"; done >batches
			median <batches >"$stacks.ns"
			stop_daemon
		done
		echo $(($(<all.ns) - $(<none.ns)))
	done >differences
	median <differences
)

# user_stack_rows LOAD TITLE. The kernel's count of a hook's time is of use only for one that is
# rare and slow, so the hooks of each switch are timed apart.
user_stack_rows() {
	local own_ns hooks_ns kib round plain tick_ns counts total
	for ((round = 0; round < 3; round++)); do
		start_daemon
		watch_cost "$daemon" "$1"
		plain=("$own_ns" "$kib")
		stop_daemon
		start_daemon --stacks all
		watch_cost "$daemon" "$1"
		tick_ns=$(bpftool --json prog show name on_tick | jq '[.] | flatten | last.run_time_ns')
		stop_daemon
		counts=$(tracectl profile --json --limit 1 --state all files 2>/dev/null | jq '(.samples + .sleep_stacks) / .samples')
		hooks_ns=$(calc "$tick_ns * $counts + $(tracectl info --json files | jq .switches) * $trip_ns / 2")
		echo "$(share_of_host "$own_ns - ${plain[0]} + $hooks_ns") $(share_of_host "$hooks_ns") $(((kib - plain[1]) >> 10))"
	done | sort -g >rounds
	read -r total hooks_ns kib < <(sed -n 2p rounds)
	row "user stacks, $2: CPU" "$total" '% host' '<=' 1 "hooks $hooks_ns; rounds: $(cut -d ' ' -f 1 rounds | xargs)"
	row "  memory" "$kib" MiB '<=' 95
}

peer_rows() {
	local own_ns hooks_ns kib recorder user system script_kib
	perf record -q -a -e cpu-clock -F 100 --call-graph dwarf --no-buildid-cache -o perf.data 2>perf.log &
	recorder=$!
	sleep 2
	watch_cost $recorder "$1"
	kill -INT $recorder && { wait $recorder || true; }
	/usr/bin/time -o script.time -f '%U %S %M' perf script --no-inline -i perf.data >/dev/null 2>&1
	read -r user system script_kib <script.time
	row "  perf record --call-graph dwarf, and script" "$(share_of_host "$own_ns + ($user + $system) * 1e9")" '% host' \
		"without its interrupts; $((kib >> 10)) and $((script_kib >> 10)) MiB; $(($(stat -c %s perf.data) >> 20))M of stack bytes on disk"
	start_bpf_tool offcputime
	watch_cost "$tool" "$1"
	stop_bpf_tool
	row "  offcputime" "$(share_of_host "$own_ns + $hooks_ns")" '% host' "sleeps only, by frame pointers; $((kib >> 10)) MiB"
}

section_stacks() {
	local counter trip_ns
	size_row idle sleep 60
	start_services
	size_row "redis and nginx" keep_asking 10
	size_row "sched messaging" load_messaging
	trip_ns=$(time_switch_hooks)
	row "added to a round trip by user stacks" "$trip_ns" ns
	stacks count &
	counter=$!
	user_stack_rows keep_asking "redis and nginx"
	peer_rows keep_asking
	user_stack_rows keep_forking "with new programs"
	peer_rows keep_forking
	kill $counter
	stop_services
}
