# shellcheck shell=bash
# The Helm chart, as far as it can be judged without a cluster. guest/kubernetes.sh has the rest.

readonly CHART=$TESTS_DIR/../integrations/helm/tracerd

set_up() {
	PATH=$(conda-programs):$PATH
	require_tools helm jq
	export HOME=$PWD KUBECONFIG=$PWD/none
}

# render TEMPLATE OPTION... prints it as JSON, by way of a chart that only converts its values.
render() {
	mkdir -p converter/templates
	printf '%s\n' 'apiVersion: v2' 'name: converter' 'version: 1.0.0' >converter/Chart.yaml
	echo '{{ toJson .Values }}' >converter/templates/values.yaml
	helm template tracerd "$CHART" --show-only "templates/$1.yaml" "${@:2}" | helm template converter --values - | tail -n 1
}

test_lint() {
	helm lint --strict "$CHART"
	helm lint --strict "$CHART" --set metrics.enabled=true,metrics.podMonitor.enabled=true,stacks.enabled=true
	equal version "tracerd $(helm show chart "$CHART" | sed -n 's/^appVersion: \(.*\)/\1/p')" "$(tracerd --version)"
}

test_the_pod_is_confined() {
	render daemonset --set metrics.enabled=true | jq .spec.template.spec >pod.json
	equal "shared with the node" "$(jq -c '[.hostPID, .hostNetwork, .hostIPC, [.volumes[].hostPath.path // empty]]' pod.json)" \
		'[null,null,null,["/var/lib/tracerd","/var/log/containers"]]'
	equal privileges "$(jq -c '.containers | map(.securityContext | [.capabilities, .allowPrivilegeEscalation, .readOnlyRootFilesystem])' pod.json)" \
		'[[{"add":["BPF","PERFMON"],"drop":["ALL"]},false,true],[{"drop":["ALL"]},false,true]]'
	equal "with stacks" "$(render daemonset --set stacks.enabled=true | jq -c '.spec.template.spec | [.hostPID, .containers[].securityContext.capabilities.add]')" \
		'[true,["BPF","PERFMON"],["SYS_PTRACE","DAC_READ_SEARCH","CHECKPOINT_RESTORE","SETUID","SETGID"]]'
	equal "the node's own exporter" "$(render daemonset --set metrics.hostDirectory=/srv/textfiles |
		jq -c '.spec.template.spec | [(.containers | length), .volumes[-1].hostPath.path]')" '[1,"/srv/textfiles"]'
}

test_values_become_the_same_settings_as_flags() {
	cat >values.yaml <<-'END'
		settings: {MaxDisk: 20G, Continuous: no, MetricsCgroups: 1000, Categories: "sched,irq",
		           Owner: 'Zoë''s "A" team # \', Tag: [prod, 20000000, 1.5], Property: [rack=12]}
		triggers: {shop: {Namespace: [shop, "pay*"], Container: nginx, StallOver: 200ms}}
	END
	printf '%s\n' '[Trigger shop]' Container=nginx Namespace=shop 'Namespace=pay*' StallOver=200ms >triggers.conf
	render configmap --values values.yaml | jq -r '.data["tracerd.conf"]' >rendered.conf
	diff <(tracerd --check-config --config rendered.conf | grep -v '^#') <(tracerd --check-config --config triggers.conf \
		--max-disk 20G --continuous no --metrics-cgroups 1000 --categories sched,irq --owner "Zoë's \"A\" team # \\" \
		--tag prod --tag 20000000 --tag 1.5 --property rack=12 | grep -v '^#')
}

test_wrong_values_are_named() {
	local case
	for case in setings.MaxDisk=1G:setings settings.Dir=/srv:hostPaths settings.Stacks=all:'needs stacks.enabled' metrics.podMonitor.enabled=true:'needs metrics.enabled'; do
		exits 1 helm template tracerd "$CHART" --set "${case%:*}"
		has err "${case#*:}"
	done
}
