# shellcheck shell=bash disable=SC2154 # bench/run sets $daemon
# What stacks cost: those that are always on in the files, and user stacks for the whole host.

readonly STACK_SECONDS=20

size_row() {
	local with without
	start_daemon
	"${@:2}" >/dev/null
	stop_daemon
	read -r with without < <(stacks sizes files/*.zst)
	row "kernel stacks in the files: $1" "$(calc "100 * ($with / $without - 1)" 1)" % '<=' 10 "of $((without >> 10))K"
}

# keep_asking SECONDS keeps both CPUs busy with redis, nginx and their clients, and starts processes.
keep_asking() {
	local clients=()
	timeout "$1" redis-benchmark -s redis.sock -l -q -t get,set -c 4 &
	clients+=($!)
	wrk -t 1 -c 4 -d "$1s" "http://127.0.0.1:$port/" &
	clients+=($!)
	timeout "$1" sh -c 'while :; do seq 20000 | sort -R | tail -n 1; sleep 0.2; done' &
	wait "${clients[@]}" $! || true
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

# watch_cost PID sets what it and its children took under the load: own_ns, hooks_ns and kib.
watch_cost() {
	own_ns=$(sum_over cpu_ns "$1") hooks_ns=$(hook_ns "$1")
	keep_asking $STACK_SECONDS >/dev/null
	own_ns=$(($(sum_over cpu_ns "$1") - own_ns)) hooks_ns=$(($(hook_ns "$1") - hooks_ns)) kib=$(sum_over peak_kib "$1")
}

user_stack_rows() {
	local own_ns hooks_ns kib round plain unwinder
	for round in 1 2 3; do
		start_daemon
		watch_cost "$daemon"
		plain=("$own_ns" "$hooks_ns" "$kib")
		stop_daemon
		start_daemon --stacks all
		watch_cost "$daemon"
		unwinder=$(sum_over cpu_ns "$(pgrep --parent "$daemon")")
		stop_daemon
		echo "$(share_of_host "$own_ns + $hooks_ns - ${plain[0]} - ${plain[1]}") $(share_of_host "$unwinder") $(share_of_host "$hooks_ns - ${plain[1]}")" \
			"$(((kib - plain[2]) >> 10)) $round"
	done | sort -g >rounds
	read -r own_ns unwinder hooks_ns kib _ < <(sed -n 2p rounds)
	row "user stacks of the whole host: CPU" "$own_ns" '% host' '<=' 1 "unwinder $unwinder, hooks $hooks_ns; rounds: $(cut -d ' ' -f 1 rounds | xargs)"
	row "  memory" "$kib" MiB '<=' 95 "$(tracectl profile --json --limit 1 files 2>/dev/null | jq -r '"\(.samples) samples, \(.sleep_stacks) sleeps"')"
}

peer_rows() {
	local own_ns hooks_ns kib recorder user system script_kib
	perf record -q -a -e cpu-clock -F 100 --call-graph dwarf --no-buildid-cache -o perf.data 2>perf.log &
	recorder=$!
	sleep 2
	watch_cost $recorder
	kill -INT $recorder && { wait $recorder || true; }
	/usr/bin/time -o time -f '%U %S %M' perf script --no-inline -i perf.data >/dev/null 2>&1
	read -r user system script_kib <time
	row "  perf record --call-graph dwarf, and script" "$(share_of_host "$own_ns + ($user + $system) * 1e9")" '% host' \
		"without its interrupts; $((kib >> 10)) and $((script_kib >> 10)) MiB; $(($(stat -c %s perf.data) >> 20))M of stack bytes on disk"
	start_bpf_tool offcputime
	watch_cost "$tool"
	stop_bpf_tool
	row "  offcputime" "$(share_of_host "$own_ns + $hooks_ns")" '% host' "sleeps only, by frame pointers; $((kib >> 10)) MiB"
}

section_stacks() {
	local counter
	size_row idle sleep 60
	start_services
	size_row "redis and nginx" keep_asking 10
	size_row "sched messaging" load_messaging
	stacks count &
	counter=$!
	user_stack_rows
	peer_rows
	kill $counter
	stop_services
}
