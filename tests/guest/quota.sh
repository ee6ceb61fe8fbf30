# shellcheck shell=bash
# Cgroups as victims and culprits, and their quotas.

# shellcheck source=tests/guest/unit.sh
. "$TESTS_DIR/guest/unit.sh"
readonly POD_UID=0b5c7d2e-41aa-4c3f-9e1d-6f7a8b9c0d1e
readonly POD=kubepods/pod$POD_UID CONTAINER=3f2a1b4c5d6e7f8091a2b3c4d5e6f708192a3b4c5d6e7f8091a2b3c4d5e6f708

throttled_us() { awk '$1 == "throttled_usec" { print $2 }' "$CGROUPS/$1/cpu.stat"; }

# throttle WHAT CGROUP COMMAND... leaves why.json, for the cgroup, whose quota the command must hit.
throttle() {
	local since expected got
	since=$(date +@%s.%N) expected=$(throttled_us "$2")
	"${@:3}" >facts
	expected=$(($(throttled_us "$2") - expected))
	tracectl why --json --since "$since" --cgroup "${SELECTED:-$2}" >why.json
	got=$(jq '.causes.throttled / 1000 | floor' why.json)
	echo "Throttled, $1: $got us, and $expected by cpu.stat" >>"$FIGURES"
	holds "$1" "$expected > 500000 && $got > $expected * 85 / 100 && $got < $expected * 115 / 100"
	# Outside those times it gets its fair share: a half beside one neighbour, and a quarter with a sibling too.
	answer ".causes.neighbour < ${TIMES_RUN:-2} * .run_ns"
	answer '.throttling_known and .worst_waits[0].cause == "throttled" and .worst_waits[0].culprit == null'
	answer ".verdict == \"waiting\" and .quotas[0].cgroup == \"/$2\" and .stalls[0].quota.cgroup == \"/$2\""
}

# The sibling lives only as long as it does, since cpu.stat counts the time of either.
beside_a_sibling() {
	in_cgroup quota/a sh -c ": >go; exec workload spin 3000 1"
	kill "$(<$CGROUPS/quota/b/cgroup.procs)"
}

test_quotas_and_neighbours() {
	local since held
	mkdir -p $CGROUPS/quota/{a,b} "$CGROUPS/$POD/$CONTAINER" "/var/log/pods/shop_web-0_$POD_UID"
	echo +cpu | tee $CGROUPS/{.,quota,kubepods}/cgroup.subtree_control >/dev/null
	printf '[Trigger slow]\nPod=web-0\nWaitOver=50ms\nBefore=200ms\nAfter=200ms\n' >/etc/tracerd.conf
	systemctl start tracerd
	echo '20000 100000' | tee $CGROUPS/quota/cpu.max "$CGROUPS/$POD/cpu.max" >/dev/null
	throttle alone "$POD" in_cgroup "$POD/$CONTAINER" workload spin 2000 1
	answer '.victims[0].cgroup_name == "shop/web-0:3f2a1b4c5d6e" and .quotas[0].cgroup_name == "shop/web-0"'

	systemd-run -q --unit hog "$(command -v workload)" spin 600000 1
	trap 'systemctl stop hog; tear_down' EXIT
	sleep 1
	throttle "with a neighbour" "$POD" in_cgroup "$POD/$CONTAINER" workload spin 2000 1
	# The one that is queued when its sibling uses up the quota is throttled just as long.
	mkfifo go
	in_cgroup quota/b sh -c ': <go; exec workload spin 600000 1' || true &
	SELECTED=/quota/a TIMES_RUN=4 throttle "from above, with a sibling and a neighbour" quota beside_a_sibling

	# The limit is removed while it holds a thread back, so that no hook has seen the throttling end.
	echo '1000 1000000' >"$CGROUPS/$POD/cpu.max"
	mkfifo started
	sh -c 'echo $$ >started; sleep 0.5; exec workload spin 600000 1' &
	read -r held <started
	echo "$held" >"$CGROUPS/$POD/$CONTAINER/cgroup.procs"
	sleep 2
	echo "$held" >"$CGROUPS/cgroup.procs"
	kill "$held"
	echo max >"$CGROUPS/$POD/cpu.max"
	since=$(date +@%s.%N)
	in_cgroup "$POD/$CONTAINER" workload spin 1500 1 >facts
	rmdir "$CGROUPS/$POD/$CONTAINER" "/var/log/pods/shop_web-0_$POD_UID"
	tracectl why --json --since "$since" --pod shop/web-0 >why.json
	answer '.causes.throttled == 0 and .causes.neighbour > 0.8 * .wait_ns and .culprit_cgroups[0].cgroup_name == "hog.service"'
	tracectl report --json --since "$since" --unit hog >why.json
	answer '.blame[0] | [.victim.cgroup_name, .cause, .culprit.cgroup_name] == ["hog.service", "neighbour", "shop/web-0:3f2a1b4c5d6e"]'

	# The summaries still know them once the events are gone.
	tracectl pause
	rm $FILES/tracerd-*
	tracectl why --json --since "$since" --pod shop/web-0 >why.json
	answer '.summarized_ns > 0 and .causes.neighbour > 0 and .culprit_cgroups[0].cgroup_name == "hog.service"'

	journalctl -o json MESSAGE_ID=7c1e5a0b93d64f2e8b47d1a6c35f90e2 >entries
	equal journal "$(jq -c '[.TRACERD_TRIGGER, .TRACERD_VICTIM_CGROUP, .TRACERD_CAUSE]' entries)" "[\"slow\",\"/$POD/$CONTAINER\",\"throttled\"]"
	check_in_perfetto "$(jq -r .TRACERD_FILE entries)"
}

test_migrations_by_distance() {
	# The threads of a core are neighbours, and each socket is a node of six CPUs with one cache.
	echo 1 >/sys/devices/system/cpu/cpu6/online
	# shellcheck disable=SC2016 # for the inner shell
	taskset -c 0 tracectl record -o trace.fxt -- sh -c 'echo $$; for cpu in 1 0 2 6 0; do taskset -pc $cpu $$ >/dev/null; done' >tid 2>/dev/null
	equal migrations "$(tracectl report --json --tid "$(cat tid)" trace.fxt | jq -c '.threads[0].migrations_by_distance')" \
		'{"within_core":2,"within_cache":1,"within_node":0,"across_nodes":2,"unknown":0}'
}
