# shellcheck shell=bash
# Makes the files that tests/interfaces keeps for a format version. It is run once for each, with
#   make check-guest KERNELS=6.12 GUEST_TESTS=guest/fixture.sh:NAME GUEST_KEEP=FOLDER

# shellcheck source=tests/guest/unit.sh
. "$TESTS_DIR/guest/unit.sh"

# record_every_kind FOLDER SETTING...
record_every_kind() {
	local uid=0b5c7d2e-41aa-4c3f-9e1d-6f7a8b9c0d1e
	local pod=/sys/fs/cgroup/kubepods/pod$uid
	mkdir -p $pod "/var/log/pods/shop_web-0_$uid"
	echo +cpu | tee /sys/fs/cgroup/{.,kubepods}/cgroup.subtree_control >/dev/null
	echo '20000 100000' >$pod/cpu.max
	printf '%s\n' Continuous=no Categories=irq,demo RingSize=64K Owner=storage Tag=fixture Property=rack=12 "${@:2}" >/etc/tracerd.conf
	systemctl start tracerd
	systemd-run -q --unit batch "$(command -v workload)" spin 60000 1
	tracectl resume

	# shellcheck disable=SC2016 # for the inner shell
	taskset -c 1 sh -c 'echo $$ >"$1/cgroup.procs" && exec workload spin 500 1' - $pod
	systemctl stop batch
	tracectl rotate
	instrumented kinds
	tracectl mark 'deploy started'
	workload move-waiter 0 1
	workload states 1
	workload held-mutex 250 0
	workload overflow 1500 1 "$(property MainPID)" 1
	tracectl pause
	cp -r $FILES "$IN_GUEST/$1"
}

test_make_packed_files_and_summaries() {
	record_every_kind packed Compress=packed RotateEvery=3s
	tracectl snapshot -o "$IN_GUEST/packed.fxt"
}

test_make_fxt_files_and_a_fleet() {
	record_every_kind files
	tracectl resume
	tracectl fleet record --hosts a,b --ssh local-ssh -d 100ms -o "$IN_GUEST/fleet"
}
