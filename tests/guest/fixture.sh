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

# QEMU has neither steal time nor cpufreq, so the shim and a copy of a CPU's folder stand in for them.
pretend_steal_time_and_cpufreq() {
	local cpu=/sys/devices/system/cpu/cpu1
	mkdir -p /run/cpu1/{cpufreq,node0} /run/systemd/system/tracerd.service.d
	cp -r $cpu/{topology,cache} /run/cpu1 2>/dev/null || [ -s /run/cpu1/topology/core_id ]
	echo 1234000 >/run/cpu1/cpufreq/scaling_cur_freq
	printf '%s\n' '[Service]' "BindReadOnlyPaths=/run/cpu1:$cpu" \
		"Environment=KERNEL_SHIM=steal LD_PRELOAD=$BUILD_DIR/tests/kernel-shim.so" >/run/systemd/system/tracerd.service.d/fixture.conf
	systemctl daemon-reload
}

# record_additions FOLDER COMPRESSION EXTENSION records what release 0.2 has added to the stream, and an incident.
record_additions() {
	local uid=0b5c7d2e-41aa-4c3f-9e1d-6f7a8b9c0d1e id=f2a1b4c5d6e7f8091a2b3c4d5e6f708192a3b4c5d6e7f8091a2b3c4d5e6f7081
	mkdir -p $CGROUPS/kubepods/pod$uid/$id /var/log/containers
	ln -sf "/var/log/pods/shop_web-0_$uid/nginx/0.log" /var/log/containers/web-0_shop_nginx-$id.log
	printf '%s\n' Categories=irq Continuous=no "Compress=$2" 'Stacks=Comm=chains,Comm=flusher,Comm=worker-3' \
		'[Trigger held]' Comm=worker-3 StallOver=200ms Before=100ms After=0 >/etc/tracerd.conf
	systemctl start tracerd-symbols.socket tracerd
	tracectl resume

	# A file that is joined from both sides of this says from when it lacks interrupts.
	sed -i /^Categories=/d /etc/tracerd.conf
	tracectl reload
	sleep 0.2
	tracectl convert --last 1min -o "$IN_GUEST/joined.$3"

	# This also gives the daemon time to find the name of the container.
	in_cgroup kubepods/pod$uid/$id chains divide 8
	in_cgroup kubepods/pod$uid/$id chains lock 400
	eventually status_is '.incidents == 1'
	workload sleeps 15 1
	chrt --deadline --sched-runtime 5000000 --sched-period 50000000 0 bash -c 'for ((i = 0; i < 500; i++)); do :; done'
	tracectl rotate
	tracectl pause
	cp -r $FILES "$IN_GUEST/$1"
}

test_make_the_files_of_release_0_2() {
	local instance=/sys/kernel/tracing/instances/fixture name since
	pretend_steal_time_and_cpufreq
	record_additions fxt zstd fxt.zst
	systemctl stop tracerd
	rm -r ${FILES:?}/{*,.summaries,.trigger-counts.json}
	since=$(now)
	record_additions packed packed packed

	# A fleet gets summaries for the time whose events are gone.
	find $FILES -name '*.packed' | sort | head -n -1 | xargs rm
	tracectl fleet snapshot --hosts a,b --ssh local-ssh --since "$since" -o "$IN_GUEST/fleet"

	# Another tracer's text, without flags and of only one CPU, so that its header says both.
	mkdir $instance
	echo 2 >$instance/tracing_cpumask
	echo noirq-info >$instance/trace_options
	echo sched:sched_{switch,waking,wakeup} >$instance/set_event
	workload ping-pong 20 0 1
	echo 0 >$instance/tracing_on
	cat $instance/trace >ftrace.txt
	rmdir $instance
	for name in imported.{fxt.zst,packed}; do tracectl convert ftrace.txt -o "$IN_GUEST/$name"; done
}
