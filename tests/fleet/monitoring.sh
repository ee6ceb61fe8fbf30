# shellcheck shell=bash disable=SC2154 # start_daemon sets $daemon
# The metrics and the alert rules, with Prometheus and node_exporter.

# shellcheck source=tests/fleet/hosts.sh
. "$TESTS_DIR/fleet/hosts.sh"

readonly RULES=$TESTS_DIR/../integrations/alerts.yml

set_up() {
	require_tracing
	require_tools promtool
	mkdir text
}

metric() { awk -v start="$1" 'index($0, start) == 1 { sum += $NF } END { printf "%.9f\n", sum }' "${2:-text/tracerd.prom}"; }
is_true() { awk "BEGIN { exit !($1) }"; }
is_newer() { [ -e text/tracerd.prom ] && is_true "$(metric tracerd_metrics_timestamp_seconds) > $1"; }
await_metrics() { eventually is_newer "$EPOCHREALTIME + 0.1"; }
api() { inside_controller curl -sf -G "http://127.0.0.1:9090/api/v1/$1" "${@:2}"; }
alert() { api alerts | jq -er ".data.alerts[] | select(.labels.alertname == \"$1\" and .state == \"firing\").annotations.description" >alert.txt; }
query() { api query --data-urlencode "query=$1" | jq -r '.data.result[0].value[1]'; }

test_the_rules_pass_their_tests() {
	promtool check rules --lint-fatal "$RULES"
	promtool test rules "$TESTS_DIR/fleet/alerts-test.yml"
}

test_an_alert_leads_to_its_culprit() {
	local command
	require_tools prometheus prometheus-node-exporter curl
	printf '%s\n' '[Trigger]' Comm=victim WaitOver=100ms After=0 >tracerd.conf
	start_daemon --config tracerd.conf --metrics-file text/tracerd.prom --metrics-every 200ms
	make_controller
	cat >prometheus.yml <<-END
		global: {scrape_interval: 500ms, evaluation_interval: 500ms}
		rule_files: [$RULES]
		scrape_configs: [{job_name: node, static_configs: [{targets: ['127.0.0.1:9100']}]}]
	END
	nsenter -t "$controller" --net setpriv --reuid "$NOBODY" --regid "$NOBODY" --clear-groups prometheus-node-exporter \
		--web.listen-address 127.0.0.1:9100 --collector.disable-defaults --collector.textfile \
		--collector.textfile.directory "$PWD/text" 2>exporter.log &
	nsenter -t "$controller" --net prometheus --config.file prometheus.yml --storage.tsdb.path data \
		--web.listen-address 127.0.0.1:9090 2>prometheus.log &
	eventually api rules >/dev/null

	workload stall 600 1 1 >facts
	eventually alert TracerdIncident
	eventually alert TracerdLongWait
	equal "the scrape" "$(query node_textfile_scrape_error) $(query tracerd_incidents_total) $(query tracerd_recording)" '0 1 1'
	command=$(grep -o 'tracectl snapshot.*' alert.txt)
	sh -c "$command -o trace.fxt"
	why --comm victim
	answer "$(first_culprit "$(fact blocker)") and .wait_max_ns >= 6e8"
	command=$(grep -o 'tracectl why.*' alert.txt)
	sh -c "$command --json" >why.json
	answer "any(.worst_waits[]; .wait_ns > 5e8 and .culprit.tid == $(fact blocker))"
}

test_the_figures_are_those_of_the_files() {
	local bound cause
	start_daemon --metrics-file text/tracerd.prom --metrics-every 100ms
	workload stall 40 3 1 >facts
	workload ping-pong 20000 1 1 >/dev/null
	await_metrics
	stop_daemon
	promtool check metrics <text/tracerd.prom
	equal "its mode, and what else is there" "$(stat -c %a text/*)" 644

	# The files begin a moment sooner, and end up to one interval later.
	tracectl report --json files >report.json
	tracectl waits --json files | jq -r 'select(.partial | not).wait_ns' >lengths
	within() { is_true "$2 <= $3 + $4 + ${5-0} && $2 >= $3 * 0.9 - $4" || fail "$1: $2 against $3"; }
	grep -v '"other"' text/tracerd.prom >named.prom
	within waits "$(metric tracerd_cgroup_wait_seconds_count named.prom)" "$(wc -l <lengths)" 0
	for bound in 0.0001 0.03 0.1; do
		grep "le=\"$bound\"" text/tracerd.prom >bucket.prom
		within "waits over $bound" "$(metric tracerd_cgroup_wait_seconds_count) - $(metric tracerd bucket.prom)" \
			"$(awk -v bound=$bound '$1 > bound * 1e9' lengths | wc -l)" "$([ $bound = 0.0001 ] && echo 50 || echo 1)"
	done
	# A counter cannot take back a wait that a later event shows to be in doubt, as the report does.
	for cause in own idle; do
		grep "cause=\"$cause\"" text/tracerd.prom >cause.prom
		within "$cause" "$(metric tracerd cause.prom)" "$(jq ".total.causes.$cause / 1e9" report.json)" 0.02 \
			"$(jq '[.total.unknown_ns / 1e9, 0.2] | min' report.json)"
	done
	within "busy time" "$(metric tracerd_cpu_busy_seconds_total)" "$(jq '[.cpus[].busy_ns] | add / 1e9' report.json)" 0.1
	within events "$(metric tracerd_events_total)" "$(info files .events)" 0
	is_true "$(metric tracerd_process_resident_memory_bytes) > 1e6 && $(metric tracerd_history_seconds) > 0.5"
}

test_reloads_turn_them_on_move_them_and_turn_them_off() {
	echo Continuous=no >tracerd.conf
	start_daemon --config tracerd.conf --metrics-every 100ms --metrics-cgroups 0
	echo "MetricsFile=$PWD/absent/tracerd.prom" >>tracerd.conf
	tracectl reload
	eventually status_is '.warnings | any(test("Cannot write the metrics to .*absent.*No such file"))'

	echo "MetricsFile=$PWD/text/tracerd.prom" >>tracerd.conf
	tracectl reload
	await_metrics
	eventually status_is '.attached and .warnings == []'
	equal "cgroups, and complaints" "$(grep -o 'cgroup="[^"]*"' text/tracerd.prom | sort -u) $(grep -c 'Cannot write the metrics' daemon.log)" 'cgroup="other" 1'
	has text/tracerd.prom 'tracerd_recording 0'

	echo MetricsFile= >>tracerd.conf
	tracectl reload
	equal "files left" "$(ls text)" ''
	status_is '.attached | not'
	stop_daemon
}
