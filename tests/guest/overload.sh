# shellcheck shell=bash
# The service on a host that has more work than CPUs.

# shellcheck source=tests/guest/unit.sh
. "$TESTS_DIR/guest/unit.sh"

readonly AUTOGROUP=/proc/sys/kernel/sched_autogroup_enabled

# Each cgroup that hands a controller down, and which.
controllers() { find $CGROUPS -name cgroup.subtree_control -exec grep -H . {} + | sort; }
has_cpu_controller() { grep -qw cpu $CGROUPS/system.slice/cgroup.subtree_control; }
run_ns() { cut -d' ' -f 1 "/proc/$(systemctl show --value -p MainPID "$1")/schedstat"; }
stop_load() { systemctl stop 'load-*'; }

# start_load NAME PROPERTY WORKLOAD...
start_load() { systemd-run -q --collect --unit "load-$1" -p "$2" "$(command -v workload)" "${@:3}"; }
start_on_go() { systemd-run -q --collect --unit "load-$1" -p "$2" sh -c ": <$PWD/go; exec $(command -v workload) $3"; }

test_starting_it_leaves_the_schedule_alone() {
	local before batch normal
	# Where this is on, each service has an equal share anyway.
	# shellcheck disable=SC2064 # the value from before
	trap "echo $(<$AUTOGROUP) >$AUTOGROUP; stop_load; tear_down" EXIT
	echo 0 >$AUTOGROUP
	! has_cpu_controller || fail "the cpu controller is on already, so this would show nothing"
	start_load normal Nice=0 spin 120000 1
	start_load batch Nice=19 spin 120000 1
	before=$(controllers)
	systemctl start tracerd
	equal controllers "$(controllers)" "$before"

	batch=$(run_ns load-batch) normal=$(run_ns load-normal)
	sleep 4
	batch=$(($(run_ns load-batch) - batch)) normal=$(($(run_ns load-normal) - normal))
	echo "A Nice=19 service beside a normal one, while tracing: $((100 * batch / (batch + normal)))% of their CPU" >>"$FIGURES"
	# The kernel's weights are 15 and 1,024. With a cgroup each, they would be equal.
	holds "the batch job's share" "$batch * 5 < $normal"
}

# check_overload WHAT PROPERTY gives each CPU four busy services, one of which makes events.
check_overload() {
	local cpu hog goal
	# They all begin at once, since little else gets done meanwhile.
	mkfifo go
	for cpu in 0 1; do
		for hog in 1 2 3; do start_on_go "hog-$hog-$cpu" "$2" "spin 120000 $cpu"; done
		start_on_go "paced-$cpu" "$2" "paced 5000 120000 $cpu"
	done
	# A ring holds 4,096 events, so each has to be drained in time, again and again.
	goal=$(($(tracectl status --json | jq .events) + 4 * 4096))
	exec 3<>go
	until sleep 4 && tracectl status --json >status.json && [ "$(jq .events status.json)" -gt $goal ]; do :; done
	systemctl stop 'load-hog-*' 'load-paced-*'
	exec 3>&-
	rm go
	equal "lost, $1" "$(jq .lost status.json)" 0
}

test_it_keeps_up_under_overload() {
	trap 'stop_load; systemctl revert tracerd job; tear_down' EXIT
	# With so small a ring, an emulated CPU's share is too little for summaries as well. live/history.sh
	# has those under overload.
	printf '%s\n' RingSize=64K SummaryMaxAge=0 >/etc/tracerd.conf
	systemctl start tracerd
	check_overload "without the cpu controller" Nice=0
	! has_cpu_controller || fail "the cpu controller came on"

	systemd-run -q --unit load-weighted -p CPUWeight=100 sleep 1h
	has_cpu_controller
	check_overload "with the cpu controller" CPUWeight=100

	# As the manual's drop-in does.
	systemctl set-property --runtime tracerd CPUWeight=10000
	# These tests are a service too, and would hardly get a turn.
	systemctl set-property --runtime job CPUWeight=10000
	check_overload "with heavy services and the drop-in" CPUWeight=5000
}
