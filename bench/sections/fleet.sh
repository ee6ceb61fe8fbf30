# shellcheck shell=bash disable=SC2154 # bench/run sets $sections, and make_controller $SSH
# The fan-out to 100 hosts, beside a loop around ssh.

# shellcheck source=tests/fleet/hosts.sh
. "$sections/../../tests/fleet/hosts.sh"

readonly FLEET_HOSTS=100 HOSTS_FOR_A_DAEMON=25 FLEET_PARALLEL=32

timed() {
	local start=$EPOCHREALTIME
	"$@" >/dev/null
	seconds=$(calc "$EPOCHREALTIME - $start" 1)
}

# The hosts share a boot clock, which shows when each truly began.
start_spread_ms() {
	local file
	for file in "$1"/*.fxt*; do tracectl info --json "$file" | jq .start_ns; done | sort -n |
		awk 'NR == 1 { least = $1 } END { printf "%.2f", ($1 - least) / 1e6 }'
}

# shellcheck disable=SC2016 # for the inner shell
loop_around_ssh() { xargs -a hosts -P $FLEET_PARALLEL -I{} sh -c "$SSH"' -n {} "$1" >"loop/{}.fxt" 2>/dev/null' - "$1"; }
on_fleet() { command time -f %M -o peak tracectl fleet "$@" --hosts @hosts --ssh "$SSH" --parallel $FLEET_PARALLEL 2>fleet.log; }

section_fleet() (
	local number seconds peer
	# The hosts have a /var/tmp of their own.
	scratch=$(mktemp -d -p /tmp)
	trap 'remove_hosts; kill $(jobs -p) 2>/dev/null || true; wait; rm -rf "$scratch"' EXIT
	cd "$scratch" || exit
	make_controller
	for ((number = 0; number < FLEET_HOSTS; number++)); do
		if ((number % HOSTS_FOR_A_DAEMON == 0)); then
			export TRACERD_SOCKET=$PWD/control-$number
			tracerd --config /dev/null --socket "$TRACERD_SOCKET" --dir files-$number --log-level warning &
		fi
		HOST_ENVIRONMENT=TRACERD_SOCKET=$TRACERD_SOCKET add_host host-$number
		echo host-$number >>hosts
	done
	mkdir loop

	timed loop_around_ssh 'tracectl status'
	peer=$seconds
	timed on_fleet status
	row "fleet status, $FLEET_HOSTS hosts" "$seconds" s "$(calc "$seconds / $peer" 2)x xargs and ssh, $peer s"

	timed loop_around_ssh 'tracectl record -d 10 -o -'
	peer=$seconds
	timed on_fleet record -d 10 -o recorded
	row "fleet record of 10 s" "$seconds" s "$(calc "$seconds / $peer" 2)x xargs and ssh, $peer s"
	row "  from the first host's start to the last's" "$(start_spread_ms recorded)" ms "xargs and ssh: $(start_spread_ms loop) ms"
	row "  hosts that were armed in time" "$(jq '[.hosts[] | select(.source == "recording")] | length' recorded/manifest.json)" '' '>=' $FLEET_HOSTS
	row "  clock uncertainty, the worst" "$(jq '[.hosts[].clock_uncertainty_ns] | max / 1e4 | round / 100' recorded/manifest.json)" ms
	row "  the largest process on the controller" "$(calc "$(cat peak) / 1024" 1)" MiB

	timed on_fleet snapshot --last 10s -o cut
	row "fleet snapshot of 10 s" "$seconds" s "$(du -sh cut | cut -f 1)"
	timed command time -f %M -o peak tracectl report --by host cut
	row "  report --by host" "$seconds" s "$(jq '[.hosts[].events] | add' cut/manifest.json) events, $(calc "$(cat peak) / 1024" 1) MiB"
)
