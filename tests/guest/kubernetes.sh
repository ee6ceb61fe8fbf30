# shellcheck shell=bash
# The chart in a real cluster: make check-kubernetes.

# shellcheck source=tests/guest/unit.sh
. "$TESTS_DIR/guest/unit.sh"
# shellcheck source=tests/guest/cluster.sh
. "$TESTS_DIR/guest/cluster.sh"

in_tracerd() { kubectl exec --namespace tracing daemonset/tracerd -- "$@"; }
pods_in() { api "/api/v1/namespaces/$1/pods" | jq -r ".items | $2"; }
all_ready() { [ "$(pods_in "$1" 'map(select(.status.conditions[]? | .type == "Ready" and .status == "True")) | length')" = "$2" ]; }
ask_pod() { in_tracerd tracectl why --json "${window[@]}" "$@" >why.json && jq -r .summary why.json >>"$FIGURES"; }

show_cluster() {
	[ $? != 0 ] || return 0
	kubectl logs --namespace tracing daemonset/tracerd --tail 5
	kubectl get events --all-namespaces --field-selector type=Warning | tail -n 8
} >&2

# plant NAMESPACE DEPLOYMENT REPLICAS CONTAINER RESOURCES spins on CPU 1.
plant() {
	cat <<-END
		{"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "$1"}}
		{"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"namespace": "$1", "name": "$2"},
		 "spec": {"replicas": $3, "selector": {"matchLabels": {"app": "$2"}}, "template": {"metadata": {"labels": {"app": "$2"}},
		  "spec": {"terminationGracePeriodSeconds": 0, "containers": [{"name": "$4", "image": "localhost/workload:1",
		   "command": ["workload", "spin", "3600000", "1"], "resources": $5}]}}}}
	END
}

check_answers() {
	ask_pod --pod "shop/$web" "$@"
	answer ".host == \"$NODE\" and .verdict == \"waiting\" and .culprit_cgroups[0].cgroup_name == \"jobs/$noisy:crunch\""
	ask_pod --namespace limited --container api "$@"
	# The pod and its container have the same quota, and either may run out first.
	answer ".causes.throttled > 0.5 * .wait_ns and (.quotas[0].cgroup_name | rtrimstr(\":api\")) == \"limited/$limited\""
}

check_confinement() {
	local pid
	pid=$(pgrep -x tracerd)
	# CAP_PERFMON is 38, and CAP_BPF 39.
	equal confinement "$(awk '/^(CapEff|NoNewPrivs|Seccomp):/ { print $2 }' "/proc/$pid/status" | xargs)" '000000c000000000 1 2'
	has "/proc/$pid/mounts" 'overlay / overlay ro'
	equal "the kubelet's folder" "$(stat -c %a /var/log/pods)" 750
}

check_fleet() {
	tracectl fleet status --kubectl >>"$FIGURES"
	tracectl fleet record --kubectl --duration 2s --output recorded >/dev/null
	tracectl fleet snapshot --kubectl='kubectl --namespace tracing' --hosts $NODE --last 5s --output past >/dev/null
	equal sources "$(jq -r '.hosts[] | "\(.host) \(.state) \(.source)"' {recorded,past}/manifest.json | xargs)" "$NODE ok recording $NODE ok history"
	equal "a workload" "$(tracectl report --json --namespace shop --by workload recorded | jq -c '.workloads | map(.name)')" '["shop/web"]'
	equal "its pods" "$(tracectl report --json --namespace shop --by pod past | jq -c '.pods | map(.name) | sort')" \
		"$(pods_in shop 'map("shop/" + .metadata.name) | sort | tojson')"
	equal zombies "$(pgrep -c --parent "$(pgrep -x tracerd)" || true)" 0
	check_in_perfetto "recorded/$NODE.fxt.zst"
}

# The pod is replaced by one with the unwinder.
check_stacks() {
	local old
	old=$(pods_in tracing '.[0].metadata.name')
	helm upgrade tracerd "$BUILD_DIR/chart" --namespace tracing --reuse-values --disable-openapi-validation \
		--set stacks.enabled=true,settings.Stacks=Namespace=jobs
	in_time eval "[ \"\$(pods_in tracing '.[0].metadata.name // \"$old\"')\" != $old ] && all_ready tracing 1"
	kubectl scale --namespace jobs deployment/batch --replicas 1
	in_time all_ready jobs 1
	sleep 10
	in_tracerd tracectl profile --last 5s --namespace jobs --state running --format=folded >folded
	holds "the share of whole stacks in a pod" "$(share_within '_start;.*;main;.*spin_for') >= 90"
	equal "the parser" "$(awk '/^(Uid|CapEff|Seccomp):/ { print $2 }' "/proc/$(pgrep -nx tracerd-symbols)/status" | xargs)" '65534 0000000000000000 2'
}

has_metrics() { curl -fs "http://$(pods_in tracing '.[0].status.podIP'):9100/metrics" | grep -F "name=\"jobs/$noisy:crunch\""; }

test_the_chart_names_a_noisy_pod_and_a_limit() {
	local web noisy limited window old
	trap show_cluster EXIT
	start_cluster
	echo "$(kubelet --version), $(containerd --version | cut -d ' ' -f 1,3), Helm $(helm version --short); ready after $SECONDS s" >>"$FIGURES"
	helm install tracerd "$BUILD_DIR/chart" --namespace tracing --create-namespace --disable-openapi-validation --values - <<-END
		settings: {MaxDisk: 100M, RotateEvery: 10s, Tag: [test]}
		triggers: {limit: {Namespace: limited, Container: api, WaitOver: 50ms, Before: 1s, After: 1s}}
		metrics: {enabled: true, image: "localhost/exporter:1"}
		timeZone: Asia/Tokyo
	END
	in_time all_ready tracing 1
	check_confinement

	{
		plant limited api 1 api '{"requests": {"cpu": "50m"}, "limits": {"cpu": "50m"}}'
		plant shop web 2 nginx '{"requests": {"cpu": "10m"}}'
		plant jobs batch 1 crunch '{"requests": {"cpu": "100m"}}'
	} | kubectl create --validate=false --filename -
	in_time all_ready limited 1 && in_time all_ready shop 2 && in_time all_ready jobs 1
	web=$(pods_in shop '.[0].metadata.name') noisy=$(pods_in jobs '.[0].metadata.name') limited=$(pods_in limited '.[0].metadata.name')
	window=(--since "$(now)")
	sleep 10
	window+=(--until "$(now)")
	check_answers
	in_tracerd tracectl why --pod "shop/$web" "${window[@]}" >>"$FIGURES"
	in_tracerd tracectl doctor
	equal incidents "$(in_tracerd tracectl list --incidents --json | jq -c '.incidents | map([.trigger, .cause])')" '[["limit","throttled"]]'
	in_time has_metrics
	check_fleet

	# The answers outlast those pods, and tracerd's own.
	for name in limited/api shop/web jobs/batch; do kubectl scale --namespace ${name%/*} deployment/${name#*/} --replicas 0; done
	old=$(pods_in tracing '.[0].metadata.name')
	equal restarts "$(pods_in tracing '[.[0].status.containerStatuses[].restartCount] | add')" 0
	kubectl delete pod --namespace tracing "$old"
	in_time all_ready tracing 1
	equal "pods that are left" "$(api /api/v1/pods | jq '.items | length') $(pgrep -c workload || true)" '1 0'
	check_answers --source events
	check_answers --source summaries
	check_stacks
}
