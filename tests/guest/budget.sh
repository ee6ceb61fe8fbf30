# shellcheck shell=bash
# Deadline and real-time threads that have run out of budget.

# shellcheck source=tests/guest/unit.sh
. "$TESTS_DIR/guest/unit.sh"

# check_throttled WHAT LEAST-NS [LEAST-SHARE]
check_throttled() {
	jq -r --arg what "$1" '"\($what): \(.summary)"' why.json >>"$FIGURES"
	answer ".causes.throttled > $2 and .causes.throttled > ${3-0.85} * .wait_ns and .quotas == []"
}

# under_deadline SCRIPT gives it 1 ms in every 50, for two seconds. It may not fork.
under_deadline() {
	local since pid
	bash -c "$1" &
	pid=$!
	eventually grep -q "$PWD" /proc/$pid/cmdline
	chrt --deadline --sched-runtime 1000000 --sched-period 50000000 --pid 0 $pid
	sleep 0.2
	since=$(now)
	sleep 2
	ask "$since" --tid $pid
	chrt --other --pid 0 $pid
	kill $pid
	tracectl snapshot --force --since "$since" -o trace.fxt >/dev/null
}

test_deadline_tasks_and_real_time_throttling() {
	local since tid
	systemctl start tracerd
	under_deadline ": $PWD; while :; do :; done"
	check_throttled "A deadline task that spins" 1.5e9
	answer '.verdict == "waiting" and (.summary | contains("deadline budget"))'

	# A window that lies within one wait has only the state at its start to go by.
	read -r tid since < <(tracectl waits --json --over 40ms --tid "$(jq '.victims[0].tid' why.json)" trace.fxt | jq -rs '.[2] | "\(.tid) \(.time)"')
	why --around "$(date -d "$since" +%s.%N | awk '{ printf "@%.6f", $1 + 0.02 }')" --window 10ms --tid "$tid"
	answer '.causes.throttled == .wait_ns and .wait_ns > 8e6'

	# This one goes to sleep without budget, and so no switch shows why it waits once it is woken.
	mkfifo silent
	under_deadline "exec 3<>$PWD/silent; while :; do read -rt 0.0001 -u 3; done"
	check_throttled "A deadline task that naps" 1e9
	check_in_perfetto trace.fxt

	# By default the others get a twentieth of each second.
	workload spin 5000 1 >/dev/null &
	since=$(now)
	chrt --fifo 10 workload spin 3500 1 >facts
	ask "$since" --tid "$(fact tid)"
	# It also waits as an ordinary thread, until chrt has done its work.
	check_throttled "A real-time thread beside a neighbour" 5e7 0.6
}
