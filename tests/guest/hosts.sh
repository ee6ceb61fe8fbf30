# shellcheck shell=bash
# Hosts that are set up in unusual ways: make check-kernels.

# shellcheck source=tests/guest/unit.sh
. "$TESTS_DIR/guest/unit.sh"

# start_service UNIT PROPERTY MILLISECONDS [OPTION...] spins on CPU 1.
start_service() { systemd-run -q --collect --unit "$1" -p "$2" "${@:4}" "$(command -v workload)" spin "$3" 1; }
behind() { answer ".causes.neighbour > 0.7 * .wait_ns and .culprit_cgroups[0].cgroup_name == \"$1\""; }

test_cgroup_v1() {
	local since
	[ -e $CGROUPS/cpu/cpu.shares ] || fail "this guest has no cgroup v1"
	systemctl start tracerd
	exits 0 tracectl doctor
	has out 'This host uses cgroup v1'

	# No unit has a cgroup of the cpu controller yet.
	start_service hog Nice=0 600000 --slice batch
	trap 'systemctl stop hog; tear_down' EXIT
	since=$(now)
	start_service web Nice=0 1500 --wait
	ask "$since" --unit web
	behind hog.service

	# With a quota, web has one, while hog is only in its slice's.
	since=$(now)
	start_service web CPUQuota=10% 2000 --wait
	has "/proc/$(systemctl show --value -p MainPID hog)/cgroup" 'cpu,cpuacct:/batch.slice'
	ask "$since" --unit web
	answer '.causes.throttled > 0.6 * .wait_ns and .quotas[0].cgroup_name == "web.service" and .culprit_cgroups[0].cgroup_name == "hog.service"'

	# As with cgexec: only the cpu controller sets it apart, and the quota is its parent's.
	mkdir -p $CGROUPS/cpu/jobs/one
	echo 10000 >$CGROUPS/cpu/jobs/cpu.cfs_quota_us
	since=$(now)
	in_cgroup cpu/jobs/one workload spin 2000 1
	ask "$since" --cgroup /jobs/one
	answer '.causes.throttled > 0.6 * .wait_ns and .quotas[0].cgroup == "/jobs"'
}

# A script for a container, which makes the cgroup that its own systemd would.
readonly AS_NGINX="mount -t cgroup2 none /mnt && mkdir -p /mnt/system.slice/nginx.service && \
cd /mnt/system.slice/nginx.service && echo 0 >cgroup.procs && exec $BUILD_DIR/tests/workload spin 600000 1"

has_spinners() { [ "$(pgrep -cf "^$BUILD_DIR/tests/workload spin")" = "$1" ]; }

test_lxc_and_nspawn() {
	local since
	systemctl start tracerd
	trap 'systemctl kill -s KILL nginx systemd-nspawn@db; lxc-stop --kill -n web1; tear_down' EXIT
	start_service nginx Nice=0 600000
	mkdir -p /var/lib/machines/db/{usr,mnt} /run/systemd/system/systemd-nspawn@db.service.d
	ln -s usr/{bin,lib,lib64} /var/lib/machines/db
	printf '%s\n' '[Service]' Type=simple WatchdogSec=0 ExecStart= \
		"ExecStart=systemd-nspawn --keep-unit --register=no --machine=db --bind-ro=/usr --bind-ro=$BUILD_DIR sh -c '$AS_NGINX'" \
		>/run/systemd/system/systemd-nspawn@db.service.d/test.conf
	systemctl daemon-reload
	systemctl start systemd-nspawn@db
	mkdir -p web1/{usr,proc,dev,mnt}
	ln -s usr/{bin,lib,lib64} web1
	printf 'lxc.%s\n' "rootfs.path = dir:$PWD/web1" 'net.0.type = empty' 'apparmor.profile = unchanged' \
		'console.path = none' 'mount.auto = proc' 'mount.entry = /usr usr none bind,ro' \
		"mount.entry = $BUILD_DIR ${BUILD_DIR#/} none bind,ro,create=dir" >lxc.conf
	lxc-start --foreground -n web1 -f lxc.conf -- /bin/sh -c "$AS_NGINX" &
	eventually has_spinners 3
	since=$(now)
	sleep 2
	equal units "$(tracectl report --json --since "$since" --unit nginx --by unit | jq -c '[.units[].name] | sort')" \
		'["lxc:web1/nginx.service","nginx.service","nspawn:db/nginx.service"]'
	for name in web1 db; do
		ask "$since" --container $name --unit nginx
		answer "(.victims | length) == 1 and (.victims[0].cgroup_name | endswith(\":$name/nginx.service\"))"
	done
}

# Two threads share CPU 1, and the kernel's own account of one is the truth.
check_siblings() {
	local since
	since=$(now)
	workload siblings 1500 1 >facts
	ask "$since" --tid "$(fact victim.tid)"
	answer "$(first_culprit "$(fact sibling.tid)") and .lost == 0"
	answer "(.wait_ns / $(fact victim.wait_ns) | . > 0.9 and . < 1.1)"
}

test_nohz_full_and_lockdown() {
	systemctl start tracerd
	exits 0 tracectl doctor
	has out 'without a tick (nohz_full): 1.'
	has out 'lockdown mode is integrity'
	check_siblings

	systemctl stop tracerd
	echo confidentiality >/sys/kernel/security/lockdown
	exits 1 tracerd --socket control --dir files
	exits 1 tracectl doctor
	has out 'FAIL  lockdown'
}

test_sched_ext() {
	systemctl start tracerd
	tracectl doctor >out
	! grep -q sched_ext out || fail "doctor names a scheduler that is not there"
	# On a kernel without it, that is all.
	[ -d /sys/kernel/sched_ext ] || return 0
	bpftool struct_ops register "$BUILD_DIR/sched-ext.o"
	trap 'bpftool struct_ops unregister name fifo; tear_down' EXIT
	exits 0 tracectl doctor
	has out "sched_ext scheduler 'fifo"
	check_siblings
	equal "the scheduler's state" "$(</sys/kernel/sched_ext/state)" enabled
	echo "Under sched_ext: $(jq -r .summary why.json)" >>"$FIGURES"
}

test_a_sleeping_lock_in_the_ring_buffer_is_refused() {
	exits 1 tracerd --socket control --dir files
	has err 'has a lock that may sleep'
}
