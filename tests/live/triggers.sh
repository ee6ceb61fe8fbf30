# shellcheck shell=bash disable=SC2154 # start_daemon sets $daemon
# Incidents.

set_up() { require_tracing; }

# trigger LINE... is for the victim of the workload stall.
trigger() { printf '%s\n' '[Trigger stall]' Comm=victim WaitOver=20ms "$@" >tracerd.conf; }
incidents() { tracectl list --incidents --json "${@:2}" | jq -c ".incidents | $1"; }

test_a_long_wait_is_saved_and_announced_once() {
	local file
	trigger Before=1s After=500ms '[Trigger other]' Comm=nobody WaitOver=1ms
	start_daemon --config tracerd.conf --tag fleet
	sleep 1
	workload stall 40 3 1 >facts
	eventually status_is '.incidents == 1'
	equal list "$(incidents 'map([.trigger, .victim_tid, .cause, .culprit_tid, .wait_ns >= 4e7])')" \
		"[[\"stall\",$(fact victim),\"own\",$(fact blocker),true]]"
	file=$(incidents '.[0].path' | tr -d '"')
	equal log "$(grep -c "Trigger stall: victim ($(fact victim)) .* (own) behind blocker ($(fact blocker)) .* Saved in $file" daemon.log)" 1
	tracectl list --incidents >out
	has out "victim ($(fact victim))"

	equal file "$(info "$file" "[.complete, .metadata.tags, .duration_ns - $(incidents '.[0].wait_ns') - 1]")" '[true,["fleet","incident"],1500000000]'
	equal "the wait, from the file" "$(tracectl waits --json --comm victim --over 20ms "$file" | jq -sc '.[0] | [.time, .wait_ns]')" \
		"$(incidents '.[0] | [.time, .wait_ns]')"
	check_in_perfetto "$file"
	tracectl pause
	status_is '(.attached | not) and .incidents == 1'
	equal "the rotating files" "$(info files '[.lost, .gap_count, .files]')" '[0,0,1]'
}

test_the_daily_cap_outlasts_a_reload_and_a_stop_saves_what_is_waiting() {
	trigger Cooldown=0 DailyCap=3 After=1h
	start_daemon --config tracerd.conf
	workload stall 30 2 1 >/dev/null
	tracectl reload
	workload stall 30 3 1 >/dev/null
	stop_daemon
	equal incidents "$(incidents length --dir files) $(grep -c 'Saved in' daemon.log)" '3 3'
	has daemon.log 'has reached its DailyCap='
	equal errors "$(grep Cannot daemon.log)" ''
	# They overlap, and that counts once.
	for source in files/incidents "$(find files/incidents -type f | sort -r)"; do
		# shellcheck disable=SC2086 # several files
		equal waits "$(tracectl waits --json --comm victim --over 20ms $source | wc -l)" 5
	done
}

# victim_waits PID is true while the blocker spins and its child, the victim, is runnable.
victim_waits() { [ "$(ps -o state=,comm= -p "$1" --ppid "$1" | xargs)" = 'R blocker R victim' ]; }

test_a_wait_that_spans_a_reload_counts() {
	printf '[Trigger]\nComm=victim\nWaitOver=600ms\nAfter=0\n' >tracerd.conf
	start_daemon --config tracerd.conf
	taskset -pc 0 $BASHPID
	workload stall 800 1 1 >/dev/null &
	eventually victim_waits $!
	tracectl reload
	eventually status_is '.incidents == 1'
}

test_reloads_do_not_put_an_incident_off() {
	trigger Before=0 After=1s
	start_daemon --config tracerd.conf
	while sleep 0.3; do tracectl reload >/dev/null; done &
	workload stall 30 1 1 >/dev/null
	eventually status_is '.incidents == 1'
}

test_triggers_and_metrics_share_an_analysis() {
	trigger Before=0 After=0
	start_daemon --config tracerd.conf --metrics-file tracerd.prom --metrics-every 100ms
	workload stall 30 1 1 >/dev/null
	eventually status_is '.incidents == 1'
	eventually grep -qE '^tracerd_.*wait.*_count.* [1-9]' tracerd.prom
	equal "threads that analyse" "$(cat /proc/"$daemon"/task/*/comm | grep -c analyse)" 1
}

test_incidents_keep_to_their_share_of_the_disk() {
	trigger Cooldown=0 Before=10s After=0
	start_daemon --config tracerd.conf --max-disk 1M --incident-disk 256K
	workload paced 20000 60000 0 &
	sleep 2
	workload stall 30 12 1 >/dev/null
	eventually status_is '.incidents == 12'
	eventually test ! -e files/tracerd-0000000001-*
	stop_daemon
	equal saved "$(grep -c 'Saved in' daemon.log)" 12
	holds "disk use" "$(du -sB1 files | cut -f 1) <= 1048576 && $(du -sB1 files/incidents | cut -f 1) <= 262144"
	holds "the latest are kept" "$(incidents length --dir files) >= 2 && $(incidents length --dir files) < 12"

	# They age even when no trigger is left.
	touch -d '8 days ago' files/incidents/*
	start_daemon
	eventually test ! -e files/incidents/tracerd-0000000012-*
}

test_an_incident_that_would_not_fit_keeps_less_around_its_wait() {
	local file
	trigger Before=2s After=0
	start_daemon --config tracerd.conf --incident-disk 256K
	workload paced 100000 60000 0 &
	sleep 2
	workload stall 30 1 1 >/dev/null
	eventually status_is '.incidents == 1'
	file=$(incidents '.[0].path' | tr -d '"')
	equal file "$(info "$file" '[.complete, .size <= 131072, .size > 32768, .duration_ns < 2e9]')" '[true,true,true,true]'
	equal "the wait, from the file" "$(tracectl waits --json --comm victim --over 20ms "$file" | jq -sc '.[0] | [.time, .wait_ns]')" \
		"$(incidents '.[0] | [.time, .wait_ns]')"
}

test_a_stall_is_saved_with_its_root() {
	printf '%s\n' '[Trigger held]' 'Comm=worker-*' StallOver=100ms Before=1s After=0 >tracerd.conf
	start_daemon --config tracerd.conf --metrics-file tracerd.prom --metrics-every 200ms
	workload held-mutex 300 0 >facts
	eventually status_is '.incidents == 1'
	equal list "$(incidents "map([.kind, .cause, .culprit_tid, (.stalled_ns - $(fact held_ns) | fabs) < 2e7])")" "[[\"blocked\",\"futex\",$(fact pid),true]]"
	grep -E "Trigger held: worker-. .* was blocked for .* \\(futex\\) behind holder \\($(fact pid)\\)" daemon.log
	equal "from the file" "$(tracectl why --json --comm 'worker-*' files/incidents | jq -c '[.verdict, .stalls[0].root.name]')" '["blocked","holder"]'
	holds "the three workers' blocked time, in the metrics" \
		"$(awk '/^tracerd_cgroup_blocked_seconds_total.*reason="futex"/ { sum += $NF } END { printf "%.0f", sum * 1e9 }' tracerd.prom) > 3 * ($(fact held_ns) - 20000000)"
}

test_a_stall_that_does_not_end_fires_once() {
	printf '%s\n' '[Trigger held]' Comm=worker-1 StallOver=100ms Cooldown=0 After=0 >tracerd.conf
	start_daemon --config tracerd.conf
	workload held-mutex 60000 2 &
	eventually status_is '.incidents == 1'
	sleep 2.5
	equal list "$(incidents 'map([.trigger, .kind, .cause])')" '[["held","blocked","futex"]]'
	has daemon.log 'was blocked for over '
}

test_the_daily_count_outlasts_a_restart() {
	trigger Cooldown=0 DailyCap=3 After=0
	start_daemon --config tracerd.conf
	workload stall 30 2 1 >/dev/null
	stop_daemon
	start_daemon --config tracerd.conf
	workload stall 30 3 1 >/dev/null
	stop_daemon
	equal incidents "$(incidents length --dir files)" 3
}
