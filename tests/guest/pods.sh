# shellcheck shell=bash
# Pods as the package sees them, with cgroups and logs that are made as the kubelet makes them.

# shellcheck source=tests/guest/unit.sh
. "$TESTS_DIR/guest/unit.sh"

readonly METRICS=/run/tracerd/metrics/tracerd.prom
readonly UID_START=1b5c7d2e-41aa-4c3f-9e1d-6f7a8b9c0d1 ID_END=f2a1b4c5d6e7f8091a2b3c4d5e6f708192a3b4c5d6e7f8091a2b3c4d5e6f708

# start_container DIGIT
start_container() {
	local cgroup=kubepods/pod$UID_START$1/$1$ID_END
	mkdir -p "$CGROUPS/$cgroup"
	in_cgroup "$cgroup" workload spin 600000 1 || true &
	eventually grep -q . "$CGROUPS/$cgroup/cgroup.procs"
}

end_containers() { echo 1 | tee "$CGROUPS/kubepods/pod$UID_START"?/cgroup.kill >/dev/null; }

# name_container DIGIT NAMESPACE POD CONTAINER
name_container() { ln -s "/var/log/pods/$2_$3_$UID_START$1/$4/0.log" "/var/log/containers/$3_$2_$4-$1$ID_END.log"; }

is_running() { [ "$(tracectl report --json --last 500ms --container "$1" 2>/dev/null | jq '.total.run_ns > 0')" = true ]; }

test_pods_have_names_though_their_folders_are_closed() {
	local start since
	trap 'end_containers; chmod 755 /var/log/pods; tear_down' EXIT
	install -d -m 750 /var/log/pods /var/log/containers
	printf '%s\n' MetricsFile=$METRICS MetricsEvery=1s >/etc/tracerd.conf
	start=$(now)
	systemctl start tracerd
	start_container 1
	eventually status_is '.pod_names_error != null'
	exits 1 tracectl doctor
	has out 'FAIL  pods        Pods and containers go without names'
	eventually journal_has 'cannot list /var/log/containers (Permission denied)'
	eventually grep -qF 'name="pod-1b5c7d2e:1f2a1b4c5d6e"' $METRICS

	# The kubelet makes a link only once its container runs.
	chmod 755 /var/log/containers
	start_container 2
	start_container 3
	name_container 1 shop web-7d4b9c8f6d-x2k9p nginx
	name_container 2 shop web-7d4b9c8f6d-b7q4z nginx
	name_container 3 jobs batch-0 crunch
	eventually is_running crunch
	status_is '.pod_names_error == null'
	eventually grep -qF 'name="shop/web-7d4b9c8f6d-x2k9p:nginx"' $METRICS
	since=$(now)
	tracectl fleet record --hosts a,b --ssh local-ssh -d 1s -o fleet >/dev/null
	end_containers
	rm /var/log/containers/*

	ask "$since" --namespace jobs
	answer '.victims[0].cgroup_name == "jobs/batch-0:crunch" and (.culprit_cgroups[0].cgroup_name | test("^shop/web-.*:nginx$"))'
	equal "a workload over the fleet" "$(tracectl report --json --by workload --container nginx fleet | jq -c '.workloads | map([.name, .hosts])')" '[["shop/web",2]]'
	tracectl pause
	for source in events summaries; do
		equal "namespaces since before the names came, from $source" \
			"$(tracectl report --json --by namespace --source $source --since "$start" --cgroup kubepods | jq -c '[.namespaces[].name] | sort')" '["jobs","shop"]'
	done
}
