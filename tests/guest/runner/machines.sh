# shellcheck shell=bash disable=SC2034 # for boot.sh
# The emulated machines. Each function sets qemu, kernel_options and time_limit, in seconds.

# numa_nodes COUNT CPUS-IN-EACH
numa_nodes() {
	local node
	qemu+=(-m $(($1 * 512)))
	for ((node = 0; node < $1; node++)); do
		qemu+=(-object "memory-backend-ram,id=m$node,size=512M"
			-numa "node,memdev=m$node,cpus=$((node * $2))-$(((node + 1) * $2 - 1))")
	done
}

# An emulated CPU does not speculate, and isolating page tables would empty its TLB at each call.
x86_machine() {
	qemu=(qemu-system-x86_64 -M q35 -cpu Nehalem "$@")
	kernel_options='console=ttyS0 reboot=triple mitigations=off' time_limit=900
}

# Of the 12 CPUs, 8 come up, so that some are possible and not online.
machine_large() {
	x86_machine -smp 12,sockets=2,cores=3,threads=2
	numa_nodes 2 6
	kernel_options+=' maxcpus=8'
}

# Many emulated CPUs take a minute or more to come back from a suspend.
machine_small() { x86_machine -smp 2 -m 1024; }

# With that many emulated CPUs, the usual firmware makes the boot two minutes longer.
machine_wide() {
	x86_machine -bios qboot.rom -smp 128,sockets=4,cores=16,threads=2
	numa_nodes 4 32
	time_limit=1800
}

machine_arm64() {
	qemu=(qemu-system-aarch64 -M 'virt,gic-version=3' -cpu neoverse-n1 -smp '8,sockets=2,cores=2,threads=2')
	numa_nodes 2 4
	kernel_options=console=ttyAMA0 time_limit=1200
}

machine_v1() {
	machine_small
	kernel_options+=' systemd.unified_cgroup_hierarchy=0 systemd.legacy_systemd_cgroup_controller=1'
}

machine_hybrid() {
	machine_small
	kernel_options+=' systemd.unified_cgroup_hierarchy=0'
}

machine_isolated() {
	machine_small
	kernel_options+=' nohz_full=1 lockdown=integrity'
}

# One emulating thread is too slow for Kubernetes, and Linux 6.1 bears two.
machine_node() {
	x86_machine -smp 2 -m 4096
	threads=multi time_limit=3000
}
