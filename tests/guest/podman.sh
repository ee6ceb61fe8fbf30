# shellcheck shell=bash
# The image under Podman, and Podman's containers as it sees them.

# shellcheck source=tests/guest/unit.sh
. "$TESTS_DIR/guest/unit.sh"

readonly IMAGE=$BUILD_DIR/packages/tracerd-image.tar

# Sets image.
load_image() {
	[ -f "$IMAGE" ] || skip "needs the packages from 'make debs', and umoci"
	# These kernels have overlayfs only as a module.
	printf '%s\n' '[storage]' 'driver = "vfs"' 'runroot = "/run/containers"' 'graphroot = "/var/lib/containers"' >/etc/containers/storage.conf
	image=$(podman load --quiet --input "$IMAGE" | sed 's/.*: //')
}

has_a_file() { compgen -G 'files/*.part' >/dev/null; }

test_the_image_records_the_host() {
	local image since
	load_image
	echo "The image has $(($(stat -c %s "$IMAGE") >> 10))K" >>"$FIGURES"
	mkdir files
	podman run --name tracerd --network none --uts host --read-only --cap-drop all --cap-add BPF,PERFMON \
		--security-opt seccomp=unconfined --volume "$PWD/files:/var/lib/tracerd" "$image" &
	eventually has_a_file
	since=$(now)
	workload siblings 500 1 >facts
	podman exec tracerd tracectl why --json --since "$since" --tid "$(fact victim.tid)" >why.json
	answer ".host == \"guest\" and .victims[0].cgroup_name == \"job.service\" and .culprits[0].tid == $(fact sibling.tid)"
	kill $!
	wait $!
	equal "its files" "$(info files '[.complete, .lost]')" '[true,0]'
}

# Slow, and so a part of 'make check-kernels'.
test_containers_in_a_pod_and_in_a_service() {
	local image since spin pod
	load_image
	spin=(--network none --volume "$BUILD_DIR/tests:/tests:ro" --entrypoint /tests/workload "$image" spin)
	trap 'systemctl kill -s KILL web; tear_down' EXIT
	systemctl start tracerd
	# Without an infra container, whose image would need the network, the pod's slice must be named.
	pod=$(podman pod create --infra=false)
	systemd-run -q --unit web -p Delegate=yes podman run --cidfile "$PWD/web" --cgroups split "${spin[@]}" 600000 1
	eventually pgrep -f '^/tests/workload'
	since=$(now)
	podman run --pod "$pod" --cgroup-parent "machine-libpod_pod_$pod.slice" --cidfile member "${spin[@]}" 1500 1
	ask "$since" --container "$(<member)"
	answer "(.victims[0].cgroup | contains(\"libpod_pod_\")) and .victims[0].cgroup_name == \"podman:$(head -c 12 member)\""
	answer "any(.culprit_cgroups[]; .cgroup_name == \"web.service/podman:$(head -c 12 web)\")"
}
