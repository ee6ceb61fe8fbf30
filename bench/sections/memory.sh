# shellcheck shell=bash disable=SC2154 # bench/run sets $daemon and $perf
# Whether memory stays flat.

# peak_mib SECONDS FUNCTION... prints the most that the function gives, once a second.
peak_mib() {
	local end=$((SECONDS + $1))
	calc "$(while [ $SECONDS -lt $end ]; do "${@:2}" && sleep 1; done | sort -n | tail -n 1) / 1024" 1
}

section_storm() {
	local early late storm
	start_daemon --rotate-every 10s
	workload fork-storm 61000 >storm.json &
	storm=$!
	early=$(peak_mib 20 beside_rings_kib)
	sleep 20
	late=$(peak_mib 20 beside_rings_kib)
	wait $storm
	row "fork storm: last 20 s against the first" "$(calc "$late / $early" 2)" x '<=' 1.1 \
		"$early to $late MiB; $(jq .forks storm.json) processes; $(status lost) lost"
	stop_daemon
}

use_the_daemon() {
	while [ ! -e finished ]; do
		echo "Tag=round-$((SECONDS / 100))" >soak.conf
		tracectl reload
		tracectl record --force --duration 2s -o soak.fxt
		tracectl snapshot --force --last 2s -o soak.fxt
		workload connections 300 &
		sleep 3
		kill -USR1 $!
		wait $!
		du -sB1 files >>disk-use || true
	done >/dev/null
}

section_soak() {
	local peaks=() user
	: >soak.conf
	start_daemon --config soak.conf --max-disk 64M
	workload fork-storm 600000 >storm.json &
	workload paced 100000 600000 1 &
	use_the_daemon &
	user=$!
	for _ in {1..10}; do peaks+=("$(peak_mib 60 beside_rings_kib)"); done
	touch finished
	wait $user
	row "soak: tenth minute against the second" "$(calc "${peaks[9]} / ${peaks[1]}" 2)" x '<=' 1.1 "MiB: ${peaks[*]}"
	row "  most disk in use" "$(calc "$(sort -n disk-use | tail -n 1 | cut -f 1) / 1048576" 2)" MiB '<=' 64
	row "  lost" "$(status lost)" events '==' 0 "of $(status events), with $(jq .forks storm.json) processes"
	row "  descriptors" "$(find /proc/"$daemon"/fd -type l | wc -l)" ''
	stop_daemon
}
