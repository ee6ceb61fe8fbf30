# shellcheck shell=bash
# What differs on arm64: make check-guest MACHINE=arm64.

set_up() {
	in_guest || skip "knows its machine, so it runs only in the guest"
	[ "$(uname -m)" = aarch64 ] || skip "needs MACHINE=arm64"
}

test_the_topology_is_what_qemu_was_asked_for() {
	tracectl record --duration 100ms -o trace.fxt
	# Arm's Neoverse N1, r4p1.
	equal processor "$(info trace.fxt '.topology | [.architecture, .vendor, .family, .model, .stepping, .model_name]')" \
		"[\"aarch64\",\"0x41\",8,$((0xd0c)),1,null]"
	# 2 sockets, each a NUMA node, of 2 cores of 2 threads. arm64 has no dies.
	equal CPUs "$(info trace.fxt '.topology.cpus[] | del(.llc)')" \
		"$(jq -nc 'range(8) | (. / 4 | floor) as $socket |
			{cpu: ., socket: $socket, numa_node: $socket, die: null, core: (. % 4 / 2 | floor), thread: (. % 2)}')"
	# QEMU describes no caches, so which are shared is each kernel's guess.
	equal "last-level caches" "$(info trace.fxt '.topology.cpus[].llc')" \
		"$(lscpu --parse=cpu,cache | awk -F '[,:]' '!/^#/ { if (!($NF in first)) first[$NF] = $1; print first[$NF] }')"
}
